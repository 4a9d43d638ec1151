#include "jit/launch/loader.hpp"

namespace ktune::detail {

void Loader::load(const Definition& definition, Build& build) {
  const Signature& signature = build.kernel->signature;
  build.module = &modules_.load(build.obtained.binary->code);
  build.function = build.module->function(build.kernel->symbol);
  build.resources = build.module->resources(build.function);
  LoadedKernel loaded{modules_.uses_of(*build.module, build.kernel->symbol, signature)};
  loaded.expectations.reserve(signature.parameters.size());
  const auto compiled_size = device_.plugin().get_parameter_size;
  for (const Parameter& parameter : signature.parameters) {
    const auto index = static_cast<std::uint32_t>(build.types.size());
    const std::size_t size = parameter.kind == Parameter::Kind::value && compiled_size != nullptr
                                 ? compiled_size(build.function, index)
                                 : 0;
    // Some binaries tell this only once they are loaded, and the compiler is right.
    const bool agree = size == 0 || size == parameter.type.size;
    build.types.push_back(agree ? parameter.type
                                : Type{Scalar::other, static_cast<std::uint32_t>(size)});
    loaded.expectations.emplace_back(definition, signature, index,
                                     !device_.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY));
    loaded.usual.push_back(loaded.expectations.back().usual(build.types.back()));
  }
  for (const FlatParameter& parameter : flat_parameters(signature)) {
    if (parameter.place.holder >= 0) loaded.fields.push_back(parameter.place);
  }
  const LayerInfo* layer = build.obtained.layer;
  if (layer == nullptr || layer->kind() == LayerInfo::Kind::cache)
    loaded.hold = store_.hold(build.obtained.key);
  const std::scoped_lock lock(mutex_);
  kernels_.try_emplace(build.kernel, std::move(loaded));
}

const LoadedKernel& Loader::operator[](const Build& build) const {
  const std::scoped_lock lock(mutex_);
  return kernels_.at(build.kernel);
}

}  // namespace ktune::detail
