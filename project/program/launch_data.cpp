#include "project/program/launch_data.hpp"

#include <fmt/core.h>

#include <ktune/detail/units.hpp>

#include "base/text.hpp"
#include "jit/arguments/buffer_finder.hpp"
#include "tuner/scope.hpp"

namespace ktune::detail {
namespace {

/// Why the kernel cannot have got these arguments, or empty.
std::string misfit_of_arguments(const Signature& signature, const LaunchSample& sample) {
  const std::vector<Parameter>& parameters = signature.parameters;
  if (parameters.size() != sample.arguments.size())
    return fmt::format("it has {} parameters there, and {} in the program", parameters.size(),
                       sample.arguments.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::size_t size =
        parameters[i].kind == Parameter::Kind::value ? parameters[i].type.size : sizeof(void*);
    if (size != sample.arguments[i].size())
      return fmt::format("its parameter {} has {} bytes there, and {} in the program",
                         parameters[i].name, size, sample.arguments[i].size());
  }
  return {};
}

/// It refers to the sample.
FlatArguments flat_arguments_of(const ArgumentTrees& trees, const LaunchSample& sample) {
  std::vector<Argument> given(sample.arguments.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Parameter& parameter = trees.signature().parameters[i];
    given[i].kind = parameter.kind;
    given[i].type = parameter.type;
    given[i].data = sample.arguments[i].data();
    if (parameter.kind != Parameter::Kind::buffer) continue;
    sample.arguments[i].copy(reinterpret_cast<char*>(&given[i].data), sizeof(void*));
    given[i].bytes = given[i].data == nullptr ? 0 : Argument::unknown_length;
  }
  FlatArguments flat = trees.blank();
  trees.flatten(given, flat.list.data(), flat.room.data());
  return flat;
}

std::uint64_t all_bytes_of(const StoredLaunch& launch) {
  std::uint64_t bytes = 0;
  for (const auto& [address, memory] : launch.allocations) bytes += memory.bytes;
  for (const auto& [name, memory] : launch.variables) bytes += memory.bytes;
  return bytes;
}

void add_stored_variables(const Signature& signature, const StoredLaunch& launch,
                          Capture& capture) {
  for (const DeviceVariable& variable : signature.variables) {
    // The compiler may have done without it.
    const auto stored = launch.variables.find(replace_all(variable.name, " ", ""));
    if (stored == launch.variables.end()) continue;
    const StoredMemory& memory = stored->second;
    if (!memory.is_kept()) throw Error(too_much_memory(all_bytes_of(launch)));
    if (const std::uint32_t size = signature.layouts[variable.layout].type.size;
        size != 0 && size != memory.bytes)
      throw OtherSource(fmt::format("the variable {} has {} bytes there, and {} in the program",
                                    variable.name, size, memory.bytes));
    capture.variables[variable.name] = memory.before();
    if (!variable.is_constant && variable.is_written)
      capture.expected_variables[variable.name] = memory.after();
  }
}

void follow_stored_pointers(BufferFinder& finder, const StoredLaunch& launch) {
  try {
    finder.follow();
  } catch (const LostPointer& lost) {
    const auto holds_it = [&](const auto& each) {
      return lost.address - each.first <= each.second.bytes;
    };
    if (std::ranges::any_of(launch.allocations, holds_it))
      throw Error(too_much_memory(all_bytes_of(launch)));
    throw Error(fmt::format("{} points into no allocation that the driver knows", lost.what()));
  }
}

void refuse_descriptors(const ArgumentTrees& trees) {
  for (const FlatParameter& parameter : trees.parameters()) {
    if (parameter.describes == FlatParameter::Describes::nothing) continue;
    throw Error(fmt::format(
        "{} is a {}, which hides its memory. A manifest can give its recipe", parameter.name,
        parameter.describes == FlatParameter::Describes::texture ? "texture or a surface"
                                                                 : "tensor map"));
  }
}

}  // namespace

std::string too_much_memory(std::uint64_t bytes) {
  return fmt::format("it reaches too much memory: {}, where KTUNE_CAPTURE_SIZE allows {}",
                     format_bytes(bytes), format_bytes(most_captured_bytes()));
}

Capture typed_capture(const Definition& definition, const Signature& signature,
                      const StoredLaunch& launch) {
  if (const std::string misfit = misfit_of_arguments(signature, launch); !misfit.empty())
    throw OtherSource(misfit);
  const ArgumentTrees trees(definition, signature, nullptr);
  refuse_descriptors(trees);
  BufferFinder::Contents contents;
  for (const auto& [address, memory] : launch.allocations)
    contents[address] = memory.is_kept() ? memory.before() : "";
  BufferFinder finder(contents);
  Capture capture{.backend = launch.backend, .model = launch.model};
  capture.arguments = finder.add_launch(0, trees, flat_arguments_of(trees, launch).list);
  add_stored_variables(signature, launch, capture);
  finder.add_variables(0, trees, {}, capture.variables);
  follow_stored_pointers(finder, launch);
  for (CapturedArgument& argument : capture.arguments) finder.settle(argument);
  finder.read_into(capture);

  for (auto& [address, bytes] : contents) {
    if (const StoredMemory& memory = launch.allocations.at(address); memory.has_changed())
      bytes = memory.after();
  }
  const auto expect = [&](const CapturedArgument& buffer, bool may_be_written) {
    if (buffer.storage < 0 || buffer.bytes == 0 || buffer.name.empty()) return;
    const auto start = reinterpret_cast<std::uintptr_t>(finder.origins()[buffer.storage].first);
    std::string results = BufferFinder::read(contents, start + buffer.offset, buffer.bytes);
    if (may_be_written ||
        results !=
            std::string_view(capture.storages[buffer.storage]).substr(buffer.offset, buffer.bytes))
      capture.expected[buffer.name] = std::move(results);
  };
  for (std::size_t i = 0; i < capture.arguments.size(); ++i) {
    const FlatParameter& parameter = trees.parameters()[i];
    if (!parameter.read_only)
      expect(capture.arguments[i], (parameter.uses & Parameter::writes) != 0);
  }
  for (const ReachedBuffer& buffer : capture.reached) expect(buffer.where, false);
  return capture;
}

std::vector<Values> quantities_in(const Definition& definition, const Signature& signature,
                                  std::span<const LaunchSample> samples,
                                  const LaunchSample& captured, const Range& range) {
  const ArgumentTrees trees(definition, signature, nullptr);
  const std::vector<Quantity> quantities = quantities_of(signature, true);
  std::vector<Values> all;
  for (const LaunchSample& sample : samples) {
    if (!misfit_of_arguments(signature, sample).empty()) continue;
    Range own = range;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto threads = [&](const LaunchSample& each) {
        return static_cast<Number>(each.grid[axis] * each.block[axis]);
      };
      own[axis] = static_cast<std::uint64_t>(static_cast<Number>(range[axis]) * threads(sample) /
                                             threads(captured));
    }
    const FlatArguments flat = flat_arguments_of(trees, sample);
    Values values;
    for (const Quantity& quantity : quantities) {
      constexpr Number widest_alignment = 256;
      const Number number = quantity.in(own, flat.list);
      if (std::isfinite(number))
        values[quantity.name] = quantity.value_of(quantity.kind == Quantity::Kind::addresses
                                                      ? std::fmod(number, widest_alignment)
                                                      : number);
    }
    add_once(all, values);
  }
  return all;
}

}  // namespace ktune::detail
