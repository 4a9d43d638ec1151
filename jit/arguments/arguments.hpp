#pragma once

#include <cstdint>
#include <cstring>
#include <ktune/function.hpp>
#include <optional>
#include <utility>

#include "compile/kernel_builds.hpp"
#include "tuner/job/size_sources.hpp"

namespace ktune::detail {

/// Checks that a kernel which takes this kind and type would read what the caller meant. An integer
/// of another type is put in `converted` if it fits, and so is a double if the kernel has
/// `other_precisions`. Returns where the value is, or else null, with what was given in `fault`.
/// Without a device, any one's buffers pass.
const void* adapt_argument(bool other_precisions, Parameter::Kind kind, Type wanted,
                           const Argument& argument, const Device* device, std::uint64_t& converted,
                           std::string& fault);

/// The same for the parameter number `index` from 0, which may also be an image or a sampler.
/// Throws an InputError that names it.
const void* adapt_parameter(const Definition& definition, const Parameter& parameter,
                            std::size_t index, Type wanted, const Argument& argument,
                            const Device* device, std::uint64_t& converted);

[[noreturn]] void throw_wrong_count(const Definition& definition, const Signature& signature,
                                    std::size_t count);

/// The argument's value if it is an integer that fits.
inline std::optional<std::int64_t> integer_in(const Argument& argument) {
  const auto as = [&]<class T>(T value) {
    std::memcpy(&value, argument.data, sizeof value);
    return std::in_range<std::int64_t>(value) ? std::optional(static_cast<std::int64_t>(value))
                                              : std::nullopt;
  };
  if (argument.kind != Parameter::Kind::value) return std::nullopt;
  switch (argument.type.scalar) {
    case Scalar::boolean:
    case Scalar::uint8:
      return as(std::uint8_t{});
    case Scalar::int8:
      return as(std::int8_t{});
    case Scalar::int16:
      return as(std::int16_t{});
    case Scalar::uint16:
      return as(std::uint16_t{});
    case Scalar::int32:
      return as(std::int32_t{});
    case Scalar::uint32:
      return as(std::uint32_t{});
    case Scalar::int64:
      return as(std::int64_t{});
    case Scalar::uint64:
      return as(std::uint64_t{});
    default:
      return std::nullopt;
  }
}

inline std::optional<std::int64_t> size_in(Arguments flat, const SizeSource& source) {
  const std::optional<std::int64_t> value = integer_in(flat[source.parameter]);
  return value ? source.size_for(*value) : std::nullopt;
}

}  // namespace ktune::detail
