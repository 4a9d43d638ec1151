#pragma once

#include <string>
#include <vector>

#include "cache/compile/recipe.hpp"

namespace ktune::detail {

/// A compiled source, with all that is needed to use it without a compiler or libclang.
struct Binary {
  std::string code;
  std::string log;
  std::vector<CompiledKernel> kernels;
  /// By absolute path. A zero digest stands for a file that must stay absent.
  std::vector<HashedFile> system_files;
  std::vector<Alias> aliases;  ///< What its computed includes spelled.
  Digest resolved;             ///< Of the sources with the files that those led to.
  std::vector<BlockSize> specialized;
  /// The source is not native to this back end, and `log` says why it could not take it.
  bool refused = false;
  // Not stored:
  std::string uncacheable;  ///< Why, if it is.

  /// The kernel that `entry` names. Throws an InputError if there is none that can be launched.
  const CompiledKernel& kernel(const Definition& definition, const std::string& entry) const;
};
KTUNE_FIELDS(Binary, v.code, v.log, v.kernels, v.system_files, v.aliases, v.resolved, v.specialized,
             v.refused)

/// The compiler crashed or ran out of time, which says nothing certain about the source.
class CompilerLost : public CompileError {
 public:
  CompilerLost(const std::string& summary, const std::string& cause, bool timed_out)
      : CompileError(summary,
                     timed_out ? cause + "; KTUNE_COMPILE_TIMEOUT sets that limit" : cause),
        timed_out_(timed_out) {}
  bool timed_out() const { return timed_out_; }

 private:
  bool timed_out_;
};

/// The macros that a source in the language finds defined there.
std::string predefines_for(Language language, const Target& target);
/// Whether a failure to compile there is the source's fault.
bool is_native(const Definition& definition, const Backend& backend);
/// The first line of a CompileError.
std::string failure_summary(const Definition& definition, const Target& target);

/// Reads the signatures that a source has with these macros, for no target in particular.
std::vector<Signature> inspect_only(Toolchain& toolchain, const Definition& definition,
                                    const Values& tuned, const std::string& predefines);

/// Inspects and compiles in workers. Throws CompileError if the source is at fault or the compiler
/// crashed or hung. `waiting` is called now and then meanwhile.
Binary compile(Toolchain& toolchain, const Definition& definition, const Recipe& recipe,
               const Target& target, const std::function<void()>& waiting);

}  // namespace ktune::detail
