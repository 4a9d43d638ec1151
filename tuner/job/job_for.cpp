#include <fmt/core.h>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {

std::string reason_it_cannot_run(const Definition& definition) {
  if (definition.capture) return {};
  const Rules& rules = definition.rules;
  const bool has_shape =
      !rules.range.empty() || !rules.grid.empty() || is_plain(definition.language);
  std::vector<std::string> missing;
  if (!has_shape) missing.emplace_back("`range`");
  if (definition.options.sizes.empty() && !rules.sizes.empty()) missing.emplace_back("`sizes`");
  if (!missing.empty() && definition.options.args.empty()) missing.emplace_back("`args`");
  if (missing.empty()) return {};
  return fmt::format(
      "it needs {} in a [kernel.{}] table of ktune.toml; `ktune init --print` drafts one",
      join(missing, " and "), definition.name);
}

Job job_for(const DefinitionPtr& definition, const Signature& signature, const Problem& problem,
            const ShapedConfigs& configs, const DeviceInfo& device, Filling filling) {
  return definition->capture
             ? job_from_capture(definition, signature, problem, configs, *definition->capture)
             : job_from_manifest(definition, signature, problem, configs, device, filling);
}

std::uint64_t shared_bytes_for(const Definition& definition) {
  return definition.capture ? definition.capture->shared_bytes : 0;
}

}  // namespace ktune::detail
