#pragma once

// Arrays whose element type is known only at run time.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <ktune/signature.hpp>
#include <ktune/value.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::detail {

struct Bfloat16 {
  std::uint16_t bits = 0;

  Bfloat16() = default;
  /// Rounds to the nearest, and to even on a tie.
  explicit Bfloat16(double value) {
    const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    const std::uint32_t rounded = single + 0x7FFF + ((single >> 16) & 1);
    bits = static_cast<std::uint16_t>(std::isnan(value) ? 0x7FC0 : rounded >> 16);
  }
  explicit operator double() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// Calls `visit` with a zero of the scalar's C++ type. Structures count as bytes.
template <class Visit>
decltype(auto) with_type(Scalar scalar, Visit&& visit) {
  switch (scalar) {
    case Scalar::int8:
      return visit(std::int8_t{});
    case Scalar::int16:
      return visit(std::int16_t{});
    case Scalar::uint16:
      return visit(std::uint16_t{});
    case Scalar::int32:
      return visit(std::int32_t{});
    case Scalar::uint32:
      return visit(std::uint32_t{});
    case Scalar::int64:
      return visit(std::int64_t{});
    case Scalar::uint64:
      return visit(std::uint64_t{});
    case Scalar::float16:
      return visit(_Float16{});
    case Scalar::bfloat16:
      return visit(Bfloat16{});
    case Scalar::float32:
      return visit(float{});
    case Scalar::float64:
      return visit(double{});
    case Scalar::long_double:
      return visit(0.0L);
    default:
      return visit(std::uint8_t{});
  }
}

template <class T>
long double widened(T element) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<long double>(element);
  } else {
    return static_cast<double>(element);
  }
}

long double read_number(const char* at, Scalar scalar);
/// An integer type must be able to hold it.
void write_number(char* at, Scalar scalar, long double number);
long double rounded_to(long double number, Scalar scalar);
/// The least and the greatest value of an integer type or bool.
std::pair<long double, long double> limits_of(Scalar scalar);

/// One number or pointer within a type.
struct Leaf {
  std::string path;  ///< ".rows", or ".v[2]"
  std::uint32_t offset = 0;
  Scalar scalar =
      Scalar::other;  ///< `other` for a pointer, a union and whatever else is no number.
  bool is_pointer = false;
};
/// In order. An array gives only its first elements, so that there are a few hundred at most.
std::vector<Leaf> leaves_of(const Signature& signature, std::uint32_t layout);
/// The type that all of them have, or `other`.
Scalar common_scalar(const std::vector<Leaf>& leaves);

/// A value as the bytes of a scalar. Throws InputError if that type cannot hold it.
std::string to_bytes(const Value& value, Scalar scalar);

/// The reverse. An integer beyond 63 bits is an InputError.
Value from_bytes(std::string_view bytes, Scalar scalar);

void fill_constant(std::span<char> bytes, Scalar scalar, const Value& value);
/// Uniform from `least` to `most`, which integers may reach. The same for a seed everywhere.
void fill_random(std::span<char> bytes, Scalar scalar, const Value& least, const Value& most,
                 std::uint64_t seed);

/// A small generator whose sequence, unlike the standard distributions', is fixed.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;  // SplitMix64
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }
  /// From 0 up to but not including 1.
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

}  // namespace ktune::detail
