#pragma once

// From CompileInputs to a binary, by whichever of the back end's compilers takes the source.

#include <mutex>

#include "compile/binary.hpp"
#include "compile/system_files.hpp"

namespace ktune::detail {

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

/// The source uses what only the target's specific form can have.
class NeedsSpecificTarget : public CompileError {
 public:
  using CompileError::CompileError;
};

/// Another rank cannot give the binary that this process would.
class NeedsRankZero : public Error {
 public:
  NeedsRankZero() : Error("the source must be compiled by rank 0") {}
};

/// Which compiler took each source of late, so that its other variants go straight there.
/// Thread-safe.
class CompilerChoices {
 public:
  /// Whether it was the second.
  std::optional<bool> find(const Digest& source);
  void remember(const Digest& source, bool is_second);

 private:
  std::mutex mutex_;
  std::map<Digest, bool> choices_;
};

/// Where and how a source is compiled.
struct CompileContext {
  Toolchain& toolchain;      ///< Whose workers do it, which may be another rank's.
  Toolchain& own_toolchain;  ///< This process's. The binary is stored under its compilers.
  CompilerChoices* choices = nullptr;
  SystemFiles* files = nullptr;   ///< Hashes embedded files.
  std::size_t jobs = 1;           ///< How many compiles may run at once.
  std::function<void()> waiting;  ///< Called now and then while a worker is busy.
  bool reads_launches = false;    ///< Those of the definition's entry.
};

/// Whether a failure to compile there is the source's fault.
bool is_native(const Definition& definition, const Backend& backend);
/// The first line of a CompileError.
std::string failure_summary(const Definition& definition, const Target& target);

/// Reads the signatures that a source has with these macros. With no target, it is read as for the
/// usual one of its language's own back end.
std::vector<Signature> inspect_only(Toolchain& toolchain, const Definition& definition,
                                    const Values& tuned, const Target* target);

/// Reads how the source's own host code launches the definition's entry.
Inspection inspect_launches(Toolchain& toolchain, const Definition& definition,
                            const Target& target);

/// The usual target of the back end whose language the source is in, if that has a compiler here.
const Target* usual_target_for(Toolchain& toolchain, const Definition& definition);

/// Reads and compiles in workers, or only reads if the inputs ask for values. Throws CompileError
/// if the source is at fault or the compiler crashed or hung.
Binary compile(const CompileContext& context, const Definition& definition,
               const CompileInputs& inputs, const Target& target);

/// What compile would say of how it read the source, in a binary with no code or kernels.
Binary read_only(Toolchain& toolchain, const Definition& definition, const CompileInputs& inputs,
                 const Target& target);

}  // namespace ktune::detail
