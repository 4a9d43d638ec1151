#include "jit/broadcast.hpp"

#include <ktune/detail/broadcast.hpp>

#include "base/fields.hpp"
#include "jit/launch/function_state.hpp"
#include "jit/session_state.hpp"

namespace ktune::detail {

struct PackedBinary {
  std::string target;
  Binary binary;
};
KTUNE_FIELDS(PackedBinary, v.target, v.binary)

struct PackedBroadcast {
  enum class Failure : std::uint8_t { none, input, compile, device, cache, other };

  Failure failure = Failure::none;
  std::string message;
  std::string log;
  std::vector<Record> records;
  std::map<std::string, PackedBinary> binaries;
  Values own_values;
};
KTUNE_FIELDS(PackedBroadcast, v.failure, v.message, v.log, v.records, v.binaries, v.own_values)

namespace {

PackedBroadcast gather_broadcast(Services& services, const DefinitionPtr& definition,
                                 const DeviceInfo& device) {
  std::vector<Values> needed;
  KernelBuilds builds(services.resolver, services.toolchain, definition, Destination(device),
                      Purpose::launch,
                      {[&](const Build& build) { needed.push_back(build.macros); }});
  warm(builds, services.store);
  PackedBroadcast broadcast{.own_values = builds.definition()->own_values};
  broadcast.records = stored_records(services.store, builds);
  for (Record& record : broadcast.records)
    record.has_winner = record.has_winner && services.settings.use_records;
  // Warming may have put more into a binary than it first had.
  for (const Values& macros : needed) {
    const ObtainedBinary obtained = builds.obtain(macros, Purpose::launch);
    broadcast.binaries[encode(macros)] = {obtained.target->id, *obtained.binary};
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

}  // namespace

std::string broadcast_key(const Kernel& kernel, const Device& device) {
  const Definition& definition = *Access::state(kernel);
  return hash_values(encode_spec(definition, false), definition.variant, device.info().targets)
      .hex();
}

std::string pack_broadcast(const Session& session, const Kernel& kernel, const Device& device) {
  using Failure = PackedBroadcast::Failure;
  try {
    return encode(gather_broadcast(services_of(session), Access::state(kernel), device.info()));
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

Function open_broadcast(const Session& session, const Kernel& kernel, const Device& device,
                        std::string_view broadcast) {
  auto packed = decode<PackedBroadcast>(broadcast);
  throw_packed_failure(packed);
  auto opened = std::make_shared<Broadcast>(
      Broadcast{std::move(packed.records), {{}, std::move(packed.own_values)}});
  for (auto& [macros, each] : packed.binaries) {
    opened->builds.binaries[macros] = {
        .binary = std::make_shared<const Binary>(std::move(each.binary)),
        .target = &services_of(session).toolchain.target(each.target)};
  }
  return Access::make<Function>(
      Access::state(session)->load(Access::state(kernel), device, std::move(opened)));
}

}  // namespace ktune::detail
