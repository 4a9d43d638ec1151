#include "jit/launch/launcher.hpp"

#include <alloca.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/access.hpp"
#include "core/runtime/device/local_arrays.hpp"
#include "jit/arguments/arguments.hpp"
#include "jit/launch/problem.hpp"

namespace ktune::detail {

Launcher::Launcher(const KernelBuilds& builds, const Device& device, ModuleFamily& modules,
                   const Loader& loader, const ArgumentTrees& trees, const Lengths& lengths)
    : builds_(builds),
      definition_(*builds.definition()),
      device_(device),
      backend_(Access::state(device)->backend()),
      plugin_(Access::state(device)->plugin()),
      opaque_memory_(backend_.has(KTUNE_PLUGIN_OPAQUE_MEMORY)),
      modules_(modules),
      loader_(loader),
      trees_(trees),
      lengths_(lengths),
      counts_(trees),
      recipes_(trees, device) {}

Prepared Launcher::prepare(const ChosenConfig& chosen, const Problem& problem,
                           bool by_range) const {
  if (chosen.build->types.size() != builds_.first().types.size()) {
    throw InputError(fmt::format("{}: its number of parameters changes with the configuration",
                                 definition_.label()));
  }
  if (!trees_.is_flat() && chosen.build != &builds_.first() &&
      loader_[*chosen.build].fields != loader_[builds_.first()].fields) {
    throw InputError(fmt::format("{}: the fields of its parameters change with the configuration",
                                 definition_.label()));
  }
  Prepared prepared{chosen.build, &loader_[*chosen.build], chosen.config, to_launch(chosen.shape),
                    lengths_.least_bytes(chosen, problem)};
  if (!recipes_.empty()) prepared.serial = Recipes::new_serial();
  if (!by_range) return prepared;
  const Signature& signature = chosen.build->kernel->signature;
  prepared.local_bytes =
      signature.shared_for_block[0] * chosen.shape.block.total() + signature.shared_for_block[1];
  if (signature.uses_dynamic_shared && !definition_.rules.shared &&
      prepared.local_bytes > prepared.launch.shared_bytes) {
    check_shared(prepared, prepared.local_bytes);
    prepared.launch.shared_bytes = prepared.local_bytes;
  }
  return prepared;
}

void Launcher::check_shared(const Prepared& prepared, std::uint64_t bytes) const {
  const Shape shape{.shared_bytes = bytes};
  const Resources shared_only{.shared_bytes = prepared.build->resources.shared_bytes};
  if (const auto misfit = check_fit(shape, {}, shared_only, builds_.limits())) {
    throw InputError(
        fmt::format("{} cannot be launched: {}", definition_.label(), misfit->explain(shape)));
  }
}

std::pair<const void*, std::size_t> Launcher::adapt(const Prepared& prepared, std::size_t i,
                                                    const Argument& argument,
                                                    std::uint64_t& converted) const {
  const Build& build = *prepared.build;
  if (trees_.parameters()[i].has_recipe && argument.kind != Kind::value)
    return {&converted, 0};  // It is made later.

  const bool by_value = argument.kind == Kind::value;
  const bool exact = argument.kind == build.kernel->signature.parameters[i].kind &&
                     argument.type == build.types[i] && is_here(argument);
  const void* pointer = !exact ? adapt_parameter(definition_, build.kernel->signature.parameters[i],
                                                 i, build.types[i], argument, &device_, converted)
                        : by_value ? argument.data
                                   : static_cast<const void*>(&argument.data);
  if (argument.kind == Kind::local)
    return {nullptr,
            lengths_.has(i) ? argument.bytes : std::max(argument.bytes, prepared.local_bytes)};
  prepared.loaded->expectations[i].check(definition_, argument);
  return {pointer, !by_value               ? sizeof(void*)
                   : pointer == &converted ? build.types[i].size
                                           : argument.type.size};
}

void Launcher::add_descriptors(const Prepared& prepared, const Launch& shape, Arguments arguments,
                               const Problem* planned, ArgumentPacker& packer) const {
  const std::vector<DescriptorShape>* shapes = Recipes::recall(prepared.serial);
  if (shapes == nullptr) {
    Problem problem = planned != nullptr ? *planned : problem_of(definition_, shape);
    if (planned == nullptr) read_sizes(recipes_.size_sources(), arguments, problem);
    shapes = &recipes_.work_out(
        prepared.serial, {definition_, *prepared.config, problem, shape_of(prepared.launch)});
  }
  recipes_.pack(*shapes, arguments, shape.stream, packer);
}

[[gnu::always_inline]] inline void Launcher::start(const Prepared& prepared,
                                                   const ktune_launch& launch,
                                                   double* milliseconds) const {
  const Build& build = *prepared.build;
  backend_.check_usable_after_fork();
  ktune_error* error = nullptr;
  try {
    error = modules_.launch(build.module, prepared.loaded->variables, launch.stream, [&] {
      return milliseconds == nullptr ? plugin_.launch(build.function, &launch)
                                     : plugin_.time_launch(build.function, &launch, milliseconds);
    });
  } catch (const InputError& refusal) {
    throw InputError(fmt::format("{}: {}", definition_.label(), refusal.what()));
  }
  if (error != nullptr) [[unlikely]]
    raise(error, fmt::format("{} on {}", definition_.label(), device_.id()));
}

void Launcher::submit(const Prepared& prepared, const Launch& shape, Arguments arguments,
                      double* milliseconds, const Problem* planned) const {
  const std::size_t count = prepared.build->types.size();
  auto* pointers = static_cast<const void**>(alloca(count * sizeof(void*)));
  auto* sizes = static_cast<std::size_t*>(alloca(count * sizeof(std::size_t)));
  auto* converted = static_cast<std::uint64_t*>(alloca(count * sizeof(std::uint64_t)));
  const UsualArgument* usual = prepared.loaded->usual.data();
  ArgumentPacker packer(pointers, sizes);
  bool has_local_arrays = false;
  for (std::size_t i = 0; i < count; ++i) {
    const Argument& argument = arguments[i];
    if (!usual[i].is(argument) || !is_here(argument)) [[unlikely]] {
      std::tie(pointers[i], sizes[i]) = adapt(prepared, i, argument, converted[i]);
      has_local_arrays = has_local_arrays || argument.kind == Kind::local;
    } else {
      packer.set_parameter(i, argument);
    }
  }
  if (!lengths_.empty()) lengths_.enforce(prepared.least_bytes, *prepared.config, arguments, sizes);

  ktune_launch launch = prepared.launch;
  if (launch.grid[0] == 0 || launch.grid[1] == 0 || launch.grid[2] == 0) return;
  if (!counts_.empty()) counts_.check(*prepared.build, shape, arguments, planned);
  if (!recipes_.empty()) {
    packer.use_room(static_cast<std::byte*>(alloca(recipes_.room_bytes())));
    add_descriptors(prepared, shape, arguments, planned, packer);
  }
  if (shape.shared_bytes > launch.shared_bytes) {
    check_shared(prepared, shape.shared_bytes);
    launch.shared_bytes = shape.shared_bytes;
  }
  launch.stream = shape.stream;
  launch.argument_count = static_cast<std::uint32_t>(count);
  launch.arguments = const_cast<void* const*>(pointers);
  launch.argument_sizes = sizes;
  if (has_local_arrays) {
    place_local_arrays(plugin_, launch, converted);
    check_shared(prepared, launch.shared_bytes);
  }
  start(prepared, launch, milliseconds);
}

}  // namespace ktune::detail
