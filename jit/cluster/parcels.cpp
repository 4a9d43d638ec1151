#include <ktune/detail/parcel.hpp>

#include "base/fields.hpp"
#include "jit/launch/function_state.hpp"
#include "jit/session_state.hpp"

namespace ktune::detail {

struct PackedBinary {
  std::string target;
  Binary binary;
};
KTUNE_FIELDS(PackedBinary, v.target, v.binary)

struct PackedParcel {
  enum class Failure : std::uint8_t { none, input, compile, device, cache, other };

  Failure failure = Failure::none;
  std::string message;
  std::string log;
  std::vector<Record> records;
  std::map<std::string, PackedBinary> binaries;
  Values own_values;
};
KTUNE_FIELDS(PackedParcel, v.failure, v.message, v.log, v.records, v.binaries, v.own_values)

namespace {

PackedParcel gather_parcel(Resolver& resolver, const DefinitionPtr& definition,
                           const DeviceInfo& device) {
  std::vector<Values> needed;
  Program program(resolver, definition, Destination(device), Purpose::launch,
                  {[&](const Build& build) { needed.push_back(build.macros); }});
  program.warm();
  PackedParcel parcel{.own_values = program.definition()->own_values};
  parcel.records = program.records();
  for (Record& record : parcel.records)
    record.has_winner = record.has_winner && resolver.settings().use_records;
  // Warming may have put more into a binary than it first had.
  for (const Values& macros : needed) {
    const Obtained obtained = program.obtain(macros, Purpose::launch);
    parcel.binaries[encode(macros)] = {obtained.target->id, *obtained.binary};
  }
  return parcel;
}

void throw_packed_failure(const PackedParcel& parcel) {
  using enum PackedParcel::Failure;
  switch (parcel.failure) {
    case none:
      return;
    case input:
      throw InputError(parcel.message);
    case compile:
      throw CompileError(parcel.message, parcel.log);
    case device:
      throw DeviceError(parcel.message);
    case cache:
      throw CacheError(parcel.message);
    default:
      throw Error(parcel.message);
  }
}

}  // namespace

std::string parcel_key(const Kernel& kernel, const Device& device) {
  const Definition& definition = *Access::state(kernel);
  return hash_values(encode_draft(definition, false), definition.variant, device.info().targets)
      .hex();
}

std::string pack_parcel(const Session& session, const Kernel& kernel, const Device& device) {
  using Failure = PackedParcel::Failure;
  try {
    return encode(gather_parcel(resolver_of(session), Access::state(kernel), device.info()));
  } catch (const CompileError& error) {
    const std::string whole = error.what();
    const std::size_t log_bytes = error.log().empty() ? 0 : error.log().size() + 1;
    return encode(
        PackedParcel{Failure::compile, whole.substr(0, whole.size() - log_bytes), error.log()});
  } catch (const InputError& error) {
    return encode(PackedParcel{Failure::input, error.what()});
  } catch (const DeviceError& error) {
    return encode(PackedParcel{Failure::device, error.what()});
  } catch (const CacheError& error) {
    return encode(PackedParcel{Failure::cache, error.what()});
  } catch (const std::exception& error) {
    return encode(PackedParcel{Failure::other, error.what()});
  }
}

Function open_parcel(const Session& session, const Kernel& kernel, const Device& device,
                     std::string_view parcel) {
  auto packed = decode<PackedParcel>(parcel);
  throw_packed_failure(packed);
  auto opened =
      std::make_shared<Parcel>(Parcel{std::move(packed.records), {}, std::move(packed.own_values)});
  for (auto& [macros, each] : packed.binaries) {
    opened->binaries[macros] = {.binary = std::make_shared<const Binary>(std::move(each.binary)),
                                .target = &resolver_of(session).toolchain().target(each.target)};
  }
  return Access::make<Function>(
      Access::state(session)->load(Access::state(kernel), device, std::move(opened)));
}

}  // namespace ktune::detail
