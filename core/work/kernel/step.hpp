#pragma once

// A step is defined as a kernel is, with parameters, constraints, sizes and buffers. In place of a
// source it has the kernels that it launches.

#include <ktune/step.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

struct StepSpec {
  std::vector<KernelSpec> kernels;  ///< Each once, as they are on their own.
  std::vector<std::uint32_t>
      order;  ///< What a manifest's step launches. Empty if a function says that.
  std::vector<std::string> names;  ///< Of the function's arguments.
  std::string version;
  StepBody body;                  ///< Not stored, so a captured step lacks it.
  std::uint64_t body_number = 0;  ///< Tells it from other functions in this process.

  bool has_function() const { return order.empty(); }
  /// Whether ktune may allocate one of a manifest's buffers itself.
  bool is_workspace(const ArgumentOptions& buffer) const {
    return !has_function() && !buffer.count.empty() && buffer.compare == Compare::none &&
           !buffer.fill_min && buffer.fill_file.empty();
  }
};

/// `options.args` are the step's buffers. `listing` is its manifest, if it has one.
KernelSpec step_spec(const std::string& name, KernelOptions options, StepSpec step,
                     const fs::path& listing = {});

/// Chooses variants, and defines other macros for all the kernels. A parameter that is among the
/// macros is no longer tuned.
void narrow_step(KernelSpec& step, const Values& macros, std::optional<Precision> precision = {});

/// The step once for each combination of its kernels' variants.
std::vector<DefinitionPtr> all_step_variants(const DefinitionPtr& step);

/// Sets the step's `kernels` and its `variant`. Each kernel that has a use for one of the step's
/// parameters tunes that as the step does.
void define_kernels(Definition& step);

/// A step's kernels, or else the kernel itself.
inline std::vector<DefinitionPtr> kernels_in(const DefinitionPtr& definition) {
  return definition->step ? definition->kernels : std::vector{definition};
}

/// Whether it is a manifest's step that launches this table.
bool has_kernel(const Definition& step, const Definition& table);

std::string encode_step(const StepSpec& step, bool with_text);
StepSpec decode_step(std::string_view bytes);

/// What a kernel's own parameters and arguments start with in a step: "produce.".
std::string prefix_of(const Definition& kernel);

/// What its variables start with, which is the same for all the kernels of one source.
std::string variable_prefix(const Definition& step, std::size_t kernel);

/// The values of the step's parameters that the kernel has.
Values shared_part(const Definition& kernel, const Values& shared);

/// A kernel's configuration within a step's.
Values kernel_config(const Definition& step, const Definition& kernel, const Values& config);

/// The rest of a kernel's configuration, as a step's has it.
Values own_part(const Definition& step, const Definition& kernel, const Values& config);

/// Without any kernel's own parameters.
Values shared_config(Values config);

}  // namespace ktune::detail
