#include "jit/broadcast.hpp"

#include <ktune/detail/broadcast.hpp>

#include "base/fields.hpp"
#include "core/work/kernel/step.hpp"
#include "jit/launch/function_state.hpp"
#include "jit/session_state.hpp"
#include "jit/step/step_state.hpp"
#include "jit/step/step_warming.hpp"

namespace ktune::detail {

struct PackedBinary {
  std::string target;
  Binary binary;
};
KTUNE_FIELDS(PackedBinary, v.target, v.binary)

struct PackedKernel {
  std::map<std::string, PackedBinary> binaries;
  Values own_values;
};
KTUNE_FIELDS(PackedKernel, v.binaries, v.own_values)

struct PackedBroadcast {
  enum class Failure : std::uint8_t { none, input, compile, device, cache, other };

  Failure failure = Failure::none;
  std::string message;
  std::string log;
  std::vector<Record> records;
  std::vector<PackedKernel> kernels;  ///< One, or each of a step's.
};
KTUNE_FIELDS(PackedBroadcast, v.failure, v.message, v.log, v.records, v.kernels)

namespace {

PackedBroadcast gather_broadcast(Services& services, const DefinitionPtr& definition,
                                 const DeviceInfo& device) {
  const std::vector<DefinitionPtr> kernels = kernels_in(definition);
  std::vector<std::vector<Values>> needed(kernels.size());
  std::deque<KernelBuilds> builds;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    builds.emplace_back(services.resolver, services.toolchain, kernels[i], Destination(device),
                        Purpose::launch,
                        KernelBuilds::Hooks{[&own = needed[i]](const Build& build) {
                          own.push_back(build.macros);
                        }});
  }
  PackedBroadcast broadcast;
  if (definition->step) {
    warm_step(definition, builds, services.store);
    const std::vector<const KernelBuilds*> pointers = pointers_to(builds);
    broadcast.records =
        stored_step_records(services.store, *with_source_defaults(definition, pointers), pointers);
  } else {
    warm(builds.front(), services.store);
    broadcast.records = stored_records(services.store, builds.front());
  }
  for (Record& record : broadcast.records)
    record.has_winner = record.has_winner && services.settings.use_records;
  // Warming may have put more into a binary than it first had.
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    PackedKernel& packed = broadcast.kernels.emplace_back();
    packed.own_values = builds[i].definition()->own_values;
    for (const Values& macros : needed[i]) {
      const ObtainedBinary obtained = builds[i].obtain(macros, Purpose::launch);
      packed.binaries[encode(macros)] = {obtained.target->id, *obtained.binary};
    }
  }
  return broadcast;
}

void throw_packed_failure(const PackedBroadcast& broadcast) {
  using enum PackedBroadcast::Failure;
  switch (broadcast.failure) {
    case none:
      return;
    case input:
      throw InputError(broadcast.message);
    case compile:
      throw CompileError(broadcast.message, broadcast.log);
    case device:
      throw DeviceError(broadcast.message);
    case cache:
      throw CacheError(broadcast.message);
    default:
      throw Error(broadcast.message);
  }
}

std::string key_of(const Definition& definition, const Device& device) {
  return hash_values(encode_spec(definition, false), definition.variant, device.info().targets)
      .hex();
}

std::string pack_gathered(const Session& session, const DefinitionPtr& definition,
                          const Device& device) {
  using Failure = PackedBroadcast::Failure;
  try {
    return encode(gather_broadcast(services_of(session), definition, device.info()));
  } catch (const CompileError& error) {
    const std::string whole = error.what();
    const std::size_t log_bytes = error.log().empty() ? 0 : error.log().size() + 1;
    return encode(
        PackedBroadcast{Failure::compile, whole.substr(0, whole.size() - log_bytes), error.log()});
  } catch (const InputError& error) {
    return encode(PackedBroadcast{Failure::input, error.what()});
  } catch (const DeviceError& error) {
    return encode(PackedBroadcast{Failure::device, error.what()});
  } catch (const CacheError& error) {
    return encode(PackedBroadcast{Failure::cache, error.what()});
  } catch (const std::exception& error) {
    return encode(PackedBroadcast{Failure::other, error.what()});
  }
}

std::shared_ptr<FunctionState> load_packed(const Session& session, const DefinitionPtr& kernel,
                                           const Device& device, PackedKernel& packed,
                                           std::vector<Record> records) {
  auto opened = std::make_shared<Broadcast>(
      Broadcast{std::move(records), {{}, std::move(packed.own_values)}});
  for (auto& [macros, each] : packed.binaries) {
    opened->builds.binaries[macros] = {
        .binary = std::make_shared<const Binary>(std::move(each.binary)),
        .target = &services_of(session).toolchain.target(each.target)};
  }
  return Access::state(session)->load(kernel, device, std::move(opened));
}

}  // namespace

std::string broadcast_key(const Kernel& kernel, const Device& device) {
  return key_of(*Access::state(kernel), device);
}

std::string broadcast_key(const Step& step, const Device& device) {
  return key_of(*Access::state(step), device);
}

std::string pack_broadcast(const Session& session, const Kernel& kernel, const Device& device) {
  return pack_gathered(session, Access::state(kernel), device);
}

std::string pack_broadcast(const Session& session, const Step& step, const Device& device) {
  return pack_gathered(session, Access::state(step), device);
}

Function open_broadcast(const Session& session, const Kernel& kernel, const Device& device,
                        std::string_view broadcast) {
  auto packed = decode<PackedBroadcast>(broadcast);
  throw_packed_failure(packed);
  return Access::make<Function>(load_packed(session, Access::state(kernel), device,
                                            packed.kernels.at(0), std::move(packed.records)));
}

StepFunction open_broadcast(const Session& session, const Step& step, const Device& device,
                            std::string_view broadcast) {
  auto packed = decode<PackedBroadcast>(broadcast);
  throw_packed_failure(packed);
  const DefinitionPtr& definition = Access::state(step);
  std::vector<std::shared_ptr<FunctionState>> functions;
  for (const DefinitionPtr& kernel : definition->kernels)
    functions.push_back(
        load_packed(session, kernel, device, packed.kernels.at(functions.size()), {}));
  return Access::make<StepFunction>(Access::state(session)->load_step(
      definition, std::move(functions), std::move(packed.records)));
}

}  // namespace ktune::detail
