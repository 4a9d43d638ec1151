#pragma once

#include <string>
#include <vector>

#include "jit/step/step_tracer.hpp"

namespace ktune::detail {

/// Stands in for the function of a manifest's step: it launches each table in turn. An argument
/// comes from the caller, by a name such as "produce.x" or "x", or else from the step's buffers or
/// the table's `args`.
class ManifestBody {
 public:
  explicit ManifestBody(const StepTracer& tracer);

  /// Throws an InputError for a name that means nothing to the step.
  void check_names(const StepArguments& arguments) const;
  void launch(StepCall& call, const StepArguments& arguments) const;

 private:
  /// Where one flat parameter of a kernel may come from.
  struct Origin {
    std::string qualified;  ///< "produce.x"
    bool takes_bare_name = false;
    int buffer = -1;  ///< Of the step.
  };

  /// What one call has to go by.
  struct Given {
    StepCall& call;
    const StepArguments& arguments;
    Problem problem;
    Values sizes;
    std::vector<std::optional<Argument>> buffers;
  };

  Argument buffer_for(Given& given, std::size_t buffer, const FlatParameter& parameter) const;
  void launch(Given& given, std::uint32_t kernel) const;

  const StepTracer& tracer_;
  const Definition& step_;
  std::vector<std::vector<Origin>> origins_;  ///< By kernel.
  std::vector<std::string> names_;            ///< All that a caller may give.
};

/// Sets a scalar to what a formula gave. Throws an InputError if its type cannot hold that.
void set_number(const ArgumentTrees& trees, FlatArguments& arguments, std::size_t index,
                const Value& value);

}  // namespace ktune::detail
