#include <algorithm>
#include <numeric>

#include "core/base/access.hpp"
#include "core/device/context.hpp"
#include "tuner/job/arguments.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;

/// Gives buffers that overlap one storage, and reads each storage from the device.
void copy_buffers(Job& job, const Device& device, Arguments arguments) {
  DeviceState& state = *Access::state(device);
  const bool opaque = state.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY);
  const auto address = [&](std::size_t i) {
    return reinterpret_cast<std::uintptr_t>(arguments[i].data);
  };
  std::vector<std::size_t> order(arguments.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, address);
  std::vector<std::uintptr_t> starts;
  for (const std::size_t i : order) {
    JobArgument& argument = job.arguments[i];
    if (argument.kind != Kind::buffer || arguments[i].data == nullptr) continue;
    if (starts.empty() || address(i) >= starts.back() + (opaque ? 1 : job.storages.back().size())) {
      starts.push_back(address(i));
      job.storages.emplace_back();
    }
    argument.storage = static_cast<std::int32_t>(starts.size() - 1);
    argument.offset = address(i) - starts.back();
    job.storages.back().resize(
        std::max(job.storages.back().size(), argument.offset + argument.bytes));
  }
  device.synchronize();
  for (std::size_t i = 0; i < starts.size(); ++i) {
    job.origins.emplace_back(reinterpret_cast<void*>(starts[i]), job.storages[i].size());
    if (job.storages[i].empty()) continue;
    check(state.plugin().read(state.context(), job.storages[i].data(), job.origins[i].first, 0,
                              job.storages[i].size()),
          device.id());
  }
}

}  // namespace

Job job_from_launch(const DefinitionPtr& definition, const Signature& signature,
                    const Problem& problem, const Candidates& candidates, const Device& device,
                    Arguments arguments) {
  Job job{definition, problem};
  const std::vector<int> listed = match_arguments(*definition, signature);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const Argument& given = arguments[i];
    JobArgument& argument = job.arguments.emplace_back(
        describe_argument(*definition, signature.parameters[i], listed[i]));
    // The caller's data stands in for the manifest's, but for lengths that follow the
    // configuration.
    argument.value_formula = nullptr;
    if (argument.count_formula != nullptr && argument.kind == Kind::buffer &&
        !depends_on_configuration(*definition, *argument.count_formula)) {
      argument.count_formula = nullptr;
    }
    if (argument.check.scalar == Scalar::other) argument.check.scalar = given.type.scalar;
    argument.bytes = given.bytes;
    if (argument.kind == Kind::value)
      argument.value.assign(static_cast<const char*>(given.data), given.type.size);
    if (argument.kind == Kind::buffer && given.data != nullptr &&
        given.bytes == Argument::unknown_length) {
      throw InputError(
          fmt::format("{}: tuning must know the length of {}; pass ktune::view(pointer, count)",
                      definition->label(), argument.name));
    }
  }
  copy_buffers(job, device, arguments);
  for (const JobArgument& argument : job.arguments) {
    if (argument.storage >= 0)
      job.data = hash_values(job.data, hash_bytes(job.storages[argument.storage]));
  }
  for (const JobArgument& argument : job.arguments) {
    if (argument.storage < 0 || argument.count_formula == nullptr) continue;
    std::string& storage = job.storages[argument.storage];
    storage.resize(
        std::max(storage.size(), argument.offset + most_bytes(job, argument, candidates)));
  }
  return job;
}

}  // namespace ktune::detail
