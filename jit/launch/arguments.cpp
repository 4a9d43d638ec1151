#include "jit/launch/arguments.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/access.hpp"
#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;

bool is_whole(const Type& type) {
  return (is_integer(type.scalar) || type.scalar == Scalar::boolean) &&
         type.size == size_of(type.scalar);
}

bool fits(std::int64_t value, const Type& type) {
  if (type.scalar == Scalar::boolean) return value == 0 || value == 1;
  const bool is_signed = static_cast<int>(type.scalar) % 2 == static_cast<int>(Scalar::int8) % 2;
  if (type.size == sizeof value) return is_signed || value >= 0;
  const std::int64_t span = std::int64_t{1} << (8 * type.size);
  return is_signed ? value >= -span / 2 && value < span / 2 : value >= 0 && value < span;
}

/// Host code has no half types of its own, and holds them as 16-bit integers.
bool stands_for_half(const Type& given, const Type& wanted) {
  return given.scalar == Scalar::uint16 &&
         (wanted.scalar == Scalar::float16 || wanted.scalar == Scalar::bfloat16);
}

bool same_value(const Type& given, const Type& wanted) {
  return wanted.size == 0 || (given.size == wanted.size &&
                              (given.scalar == Scalar::other || wanted.scalar == Scalar::other ||
                               stands_for_half(given, wanted)));
}

bool same_elements(const Type& given, const Type& wanted) {
  if (given.size == 0 || wanted.size == 0 || stands_for_half(given, wanted)) return true;
  if (given.scalar == Scalar::other) return given.size == wanted.size;
  if (wanted.scalar == Scalar::other) return wanted.size % given.size == 0;
  // Lanes may be taken apart or together, but a vector of three may be padded to four.
  const bool are_vectors =
      given.size > size_of(given.scalar) && wanted.size > size_of(wanted.scalar);
  if (are_vectors && given.size % wanted.size != 0 && wanted.size % given.size != 0) return false;
  return given.scalar == wanted.scalar || (given.size == 1 && size_of(wanted.scalar) == 1);
}

/// A kernel in another precision is called as it is written: with doubles. Gives the value that it
/// gets, if the parameter is a narrower number.
std::optional<double> convert_real(double value, const Type& wanted, std::uint64_t& converted) {
  if (wanted == Type{Scalar::float32, sizeof(float)}) {
    const auto single = static_cast<float>(value);
    converted = std::bit_cast<std::uint32_t>(single);
    return single;
  }
  if (wanted != Type{Scalar::float16, sizeof(_Float16)}) return std::nullopt;
  const auto half = static_cast<_Float16>(value);
  converted = std::bit_cast<std::uint16_t>(half);
  return static_cast<double>(half);
}

std::string describe(const Argument& argument) {
  if (argument.kind == Kind::local) return "a local array";
  return argument.kind == Kind::value ? detail::describe(argument.type)
                                      : "a buffer of " + detail::describe(argument.type);
}

}  // namespace

const void* adapt_argument(const Definition& definition, const Build& build, std::size_t index,
                           const Argument& argument, const Device& device,
                           std::uint64_t& converted) {
  const Parameter& parameter = build.kernel->signature.parameters[index];
  const Type& wanted = build.types[index];
  const auto fail = [&](const std::string& given) {
    const bool renamed = parameter.kind == Kind::value && wanted.scalar != Scalar::other &&
                         parameter.spelling.find(detail::describe(wanted)) == std::string::npos;
    return InputError(fmt::format("{}: argument {}, \"{}\", has type {}{}, but was given {}",
                                  definition.label(), index + 1, parameter.name, parameter.spelling,
                                  renamed ? " (" + detail::describe(wanted) + ")" : "", given));
  };
  if (argument.kind != (parameter.kind == Kind::handle ? Kind::buffer : parameter.kind))
    throw fail(describe(argument));
  if (parameter.kind == Kind::value) {
    if (!definition.options.precisions.empty() && argument.type == type_of<double>()) {
      double given = 0;
      std::memcpy(&given, argument.data, sizeof given);
      if (const std::optional<double> got = convert_real(given, wanted, converted)) {
        if ((*got == 0) == (given == 0) && std::isinf(*got) == std::isinf(given)) return &converted;
        throw fail(fmt::format("{}, which would become {}. Scale it, or declare the parameter dbl",
                               given, *got));
      }
    }
    if (!is_whole(argument.type) || !is_whole(wanted)) {
      if (argument.type != wanted && !same_value(argument.type, wanted))
        throw fail(describe(argument));
      return argument.data;
    }
    if (argument.type == wanted) return argument.data;
    const std::optional<std::int64_t> value = integer_in(argument);
    if (!value || !fits(*value, wanted)) {
      throw fail(fmt::format("{}, which does not fit",
                             value ? std::to_string(*value) : "a number beyond 2^63"));
    }
    converted = static_cast<std::uint64_t>(*value);
    return &converted;
  }
  if (parameter.kind == Kind::buffer && !same_elements(argument.type, wanted))
    throw fail(describe(argument));
  if (argument.owner != nullptr && !share_context(*argument.owner, device)) {
    throw fail(fmt::format("a buffer on {}, and this function is on {}{}", argument.owner->id(),
                           device.id(),
                           argument.owner->id() == device.id() ? " in another context" : ""));
  }
  if (argument.bytes == Argument::unknown_length && argument.type.size != 0 &&
      argument.data != nullptr &&
      Access::state(device)->backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY)) {
    throw fail(fmt::format("a pointer, and {} takes only its own memory handles", device.id()));
  }
  return &argument.data;
}

void throw_wrong_count(const Definition& definition, const Signature& signature,
                       std::size_t count) {
  std::vector<std::string> parameters;
  parameters.reserve(signature.parameters.size());
  for (const Parameter& parameter : signature.parameters)
    parameters.push_back(parameter.spelling + ' ' + parameter.name);
  throw InputError(fmt::format("{} takes {} arguments ({}), but was given {}", definition.label(),
                               parameters.size(), join(parameters), count));
}

}  // namespace ktune::detail
