#pragma once

#include <thread>

#include "compile/compilation.hpp"
#include "core/runtime/device/translation.hpp"

namespace ktune::detail {

inline bool has_second_compiler(const Target& target) {
  return target.backend != nullptr && target.backend->table().compiler_names[1] != nullptr;
}

/// Reads a source as one compiler sees it, and builds it with that one.
class CompileAttempt {
 public:
  struct Plan {
    bool is_second = false;
    bool may_stop = false;  ///< Reading ends at a missing header, which another compiler may have.
    bool reads_ahead = false;  ///< The compiler may start on the headers during the reading.
  };

  CompileAttempt(const CompileContext& context, const Definition& definition,
                 const CompileInputs& inputs, const Target& target, Plan plan)
      : context_(context),
        definition_(definition),
        inputs_(inputs),
        target_(target),
        plan_(plan),
        sources_(*definition.sources),
        is_translated_(target.backend != nullptr &&
                       needs_translation(inputs.language, target.backend->table())) {}

  void read();
  /// After read.
  Binary build();
  /// Adds what every binary says of how it was made.
  Binary finished(Binary binary) const;

  bool is_second() const { return plan_.is_second; }
  /// If not after a failed read, the compiler refused the options.
  bool has_environment() const { return request_.environment.is_described; }
  const Inspection& inspection() const { return inspection_; }
  std::size_t error_count() const { return error_count_; }

 private:
  Binary build_uncached(const char* reason);
  CompilerSettings compiler() const;
  CompilerEnvironment environment();
  void inspect(std::vector<std::string> folders);
  bool is_worth_reading_ahead() const;
  void read_ahead();
  bool follow_computed_includes();
  bool has_conflicting_aliases() const;
  bool is_entry(const Signature& kernel) const;
  template <class Call>
  std::invoke_result_t<Call> in_plugin(const Call& call);
  std::string way_to_whole_programs() const;
  Compile request_to_compile();
  /// Makes its source plain C++. Returns Lowering::failure.
  std::string lower(Compile& request);
  Binary call_compiler();
  void note_embedded_files(Binary& binary) const;

  const CompileContext& context_;
  const Definition& definition_;
  const CompileInputs& inputs_;
  const Target& target_;
  Plan plan_;
  Sources sources_;
  bool is_translated_;
  Inspect request_;
  Inspection inspection_;
  // Of the last failure:
  std::size_t error_count_ = 0;
  bool lacks_header_ = false;
  std::jthread reading_ahead_;
};

}  // namespace ktune::detail
