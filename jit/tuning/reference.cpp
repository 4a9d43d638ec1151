#include "jit/tuning/reference.hpp"

#include "core/manifest/manifest.hpp"

namespace ktune::detail {

DefinitionPtr reference_of(const Definition& definition, const Values& config) {
  const KernelOptions& options = definition.options;
  const auto manifest =
      definition.origin.empty() ? nullptr : nearest_manifest(definition.origin.parent_path());
  for (std::size_t i = 0; manifest && i < manifest->kernels.size(); ++i) {
    if (manifest->kernels[i].name != options.reference) continue;
    Draft draft = manifest->kernels[i].read();
    draft.define(definition.variant);
    return define(std::move(draft));
  }
  Draft draft = definition;
  draft.name = draft.entry = options.reference;
  draft.options = {.language = options.language,
                   .include = options.include,
                   .defines = options.defines,
                   .options = options.options,
                   .variants = options.variants,
                   .sizes = options.sizes,
                   .range = options.range,
                   .place = options.place,
                   .dialect = options.dialect,
                   .compiler = options.compiler};
  for (const auto& [name, value] : config) {
    if (!is_built_in_parameter(name)) draft.options.defines[name] = value;
  }
  return define(std::move(draft));
}

}  // namespace ktune::detail
