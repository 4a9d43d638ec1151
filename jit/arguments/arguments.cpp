#include "jit/arguments/arguments.hpp"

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

std::string in_words(const Argument& argument) {
  if (argument.kind == Kind::local) return "a local array";
  if (argument.kind == Kind::fields) return "a structure's fields";
  if (argument.kind == Kind::handle)
    return argument.bytes == 0 ? "a sampler" : fmt::format("a {}D image", argument.bytes);
  return argument.kind == Kind::value ? detail::describe(argument.type)
                                      : "a buffer of " + detail::describe(argument.type);
}

/// Whether the parameter's type is not plainly another than the handle's. A typedef may be any.
bool suits_handle(const std::string& spelling, const Argument& handle) {
  const auto names = [&](std::string_view type) {
    return spelling.find(type) != std::string::npos;
  };
  if (!names("sampler_t") && !names("image1d_") && !names("image2d_") && !names("image3d_"))
    return true;
  return names(handle.bytes == 0 ? "sampler_t" : fmt::format("image{}d_t", handle.bytes));
}

/// A driver crashes on a handle of the wrong kind. Gives what was given in its place, or nothing.
std::string fault_of_handle(const Parameter& parameter, const Argument& argument,
                            const Device* device) {
  // The application's own cl_mem or cl_sampler cannot be told from a buffer, and is trusted.
  if (argument.kind == Kind::buffer && argument.owner != nullptr)
    return "a buffer; it takes a ktune::Image or ktune::Sampler";
  if (argument.kind == Kind::buffer) return argument.data == nullptr ? "a null pointer" : "";
  if (argument.kind != Kind::handle || !suits_handle(parameter.spelling, argument))
    return in_words(argument);
  const bool is_here =
      argument.owner == nullptr || device == nullptr || share_context(*argument.owner, *device);
  return is_here ? "" : fmt::format("one from another context, on {}", argument.owner->id());
}

}  // namespace

const void* adapt_argument(bool other_precisions, Kind kind, Type wanted, const Argument& argument,
                           const Device* device, std::uint64_t& converted, std::string& fault) {
  const auto fail = [&](std::string given) {
    fault = std::move(given);
    return nullptr;
  };
  if (argument.kind != kind || (kind == Kind::value && argument.data == nullptr))
    return fail(in_words(argument));
  if (kind == Kind::value) {
    if (other_precisions && argument.type == type_of<double>()) {
      double given = 0;
      std::memcpy(&given, argument.data, sizeof given);
      if (const std::optional<double> got = convert_real(given, wanted, converted)) {
        if ((*got == 0) == (given == 0) && std::isinf(*got) == std::isinf(given)) return &converted;
        return fail(fmt::format("{}, which would become {}. Scale it, or declare the parameter dbl",
                                given, *got));
      }
    }
    if (argument.type == wanted) return argument.data;
    if (!is_whole(argument.type) || !is_whole(wanted))
      return same_value(argument.type, wanted) ? argument.data : fail(in_words(argument));
    const std::optional<std::int64_t> value = integer_in(argument);
    if (!value || !fits(*value, wanted))
      return fail(fmt::format("{}, which does not fit",
                              value ? std::to_string(*value) : "a number beyond 2^63"));
    converted = static_cast<std::uint64_t>(*value);
    return &converted;
  }
  if (kind == Kind::buffer && !same_elements(argument.type, wanted))
    return fail(in_words(argument));
  if (device == nullptr) return static_cast<const void*>(&argument.data);
  if (argument.owner != nullptr && !share_context(*argument.owner, *device)) {
    return fail(fmt::format("a buffer on {}, and this function is on {}{}", argument.owner->id(),
                            device->id(),
                            argument.owner->id() == device->id() ? " in another context" : ""));
  }
  if (argument.bytes == Argument::unknown_length && argument.type.size != 0 &&
      argument.data != nullptr && Access::state(*device)->backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY))
    return fail(fmt::format("a pointer, and {} takes only its own memory handles", device->id()));
  return static_cast<const void*>(&argument.data);
}

const void* adapt_parameter(const Definition& definition, const Parameter& parameter,
                            std::size_t index, Type wanted, const Argument& argument,
                            const Device* device, std::uint64_t& converted) {
  const bool is_handle = parameter.kind == Kind::handle;
  std::string fault = is_handle ? fault_of_handle(parameter, argument, device) : "";
  if (is_handle && argument.kind == Kind::handle && fault.empty())
    return static_cast<const void*>(&argument.data);
  if (const void* value = !fault.empty()
                              ? nullptr
                              : adapt_argument(!definition.options.precisions.empty(),
                                               is_handle ? Kind::buffer : parameter.kind, wanted,
                                               argument, device, converted, fault))
    return value;
  const bool renamed = parameter.kind == Kind::value && wanted.scalar != Scalar::other &&
                       parameter.spelling.find(detail::describe(wanted)) == std::string::npos;
  throw InputError(fmt::format("{}: argument {}, \"{}\", has type {}{}, but was given {}",
                               definition.label(), index + 1, parameter.name, parameter.spelling,
                               renamed ? " (" + detail::describe(wanted) + ")" : "", fault));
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
