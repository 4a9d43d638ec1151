#include "compile/ownership.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace ktune::detail {

bool made_for(const Definition& definition, const CompileInputs& inputs) {
  const auto listed = definition.compiler_options.find(backend_of(inputs.target));
  const CompilerOptions options =
      listed == definition.compiler_options.end() ? CompilerOptions() : listed->second;
  if (!inputs.compiler.empty() && !contains(definition.options.compiler, inputs.compiler))
    return false;
  Values fixed = options.macros;
  fixed.merge(Values(definition.options.defines));
  for (auto& [name, value] : fixed) value = value.text();

  Values macros = inputs.macros;
  std::erase_if(macros, [&](const auto& macro) {
    return is_built_in_parameter(macro.first) ||
           (definition.options.dialect == Dialect::kernel_tuner &&
            contains(grid_macros, macro.first));
  });
  for (const auto* choices : {&definition.options.variants, &definition.options.tune}) {
    for (const Choice& choice : *choices) macros.erase(choice.name);
  }
  const std::vector<Choice>& tune = definition.options.tune;
  const auto tuned = std::ranges::find(tune, compiler_options_name, &Choice::name);
  if (tuned == tune.end()) return macros == fixed && inputs.flags == options.flags;
  return std::ranges::any_of(tuned->values, [&](const Value& text) {
    CompilerOptions all = fold_options({text.text()}, definition.place);
    for (auto& [name, value] : all.macros) value = value.text();
    all.macros.merge(Values(fixed));
    all.flags.insert(all.flags.begin(), options.flags.begin(), options.flags.end());
    return macros == all.macros && inputs.flags == all.flags;
  });
}

bool made_for(const Definition& definition, const Record& record) {
  if (record.source_digest != definition.sources->digest.hex()) return false;
  if (!definition.name.empty() && definition.name != record.kernel) return false;
  const std::string backend = backend_of(record.target);
  if (definition.mentions.computed_include || !contains_backend(backend)) return true;
  if (definition.step) {
    std::vector<std::string> jobs;
    for (const DefinitionPtr& kernel : definition.kernels) {
      if (kernel->mentions.computed_include) return true;
      Definition own = *kernel;
      for (auto& [name, value] : own.variant)
        value = record.variant.contains(name) ? record.variant.at(name) : value;
      jobs.push_back(job_of(own, backend_named(backend), {}));
    }
    return job_of_step(definition, jobs) == record.job;
  }
  Definition variant = definition;
  variant.variant = record.variant;
  for (const Choice& held : definition.options.tune) variant.variant.erase(held.name);
  if (variant.entry.empty()) variant.entry = record.kernel;
  return job_of(variant, backend_named(backend), {}) == record.job;
}

}  // namespace ktune::detail
