#pragma once

// What the makers of jobs share.

#include <fmt/core.h>

#include <algorithm>

#include "tuner/job/job.hpp"

namespace ktune::detail {

/// Runs `action`, and puts the argument's place and name before any InputError.
template <class Action>
auto about(const JobArgument& argument, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    const std::string_view cause = error.what();
    if (cause.starts_with(argument.place)) throw;
    throw InputError(fmt::format("{}: the argument {}: {}", argument.place, argument.name, cause));
  } catch (const std::bad_alloc&) {
    throw DeviceError(fmt::format("{}: the argument {}: the host has no memory for its contents",
                                  argument.place, argument.name));
  }
}

/// All but its contents.
JobArgument describe_argument(const Definition& definition, const Signature& signature,
                              const FlatParameter& parameter);

/// Whether it is a long array, a union or a bit-field of which a manifest need not give the whole.
bool is_given_in_parts(std::span<const FlatParameter> parameters, std::size_t index);

/// The bytes of a number, or of an array of which each item is that. Throws an InputError if the
/// type cannot hold it.
std::string value_bytes(const Value& value, Type type);

/// Whether the manifest gives the right result of some argument.
inline bool has_expect(const Definition& definition) {
  return std::ranges::any_of(definition.options.args, [](const ArgumentOptions& each) {
    return !each.expect.empty() || !each.expect_formula.empty();
  });
}

/// The length of an argument that has a `count_formula`, for the configuration that needs most.
std::uint64_t most_bytes(const Job& job, const JobArgument& argument, const ShapedConfigs& configs);

}  // namespace ktune::detail
