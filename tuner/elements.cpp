#include "tuner/elements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cstring>
#include <ktune/error.hpp>
#include <utility>

#include "core/source/language.hpp"

namespace ktune::detail {
namespace {

template <class T>
T convert(const Value& value, Scalar scalar) {
  if constexpr (std::is_integral_v<T>) {
    const std::int64_t whole = value.integer();
    if (!std::in_range<T>(whole) || (scalar == Scalar::boolean && whole > 1)) {
      throw InputError(fmt::format("{} does not fit in {}", whole, describe({scalar, sizeof(T)})));
    }
    return static_cast<T>(whole);
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T, class Next>
void generate(std::span<char> bytes, Next next) {
  // x86's long double ends in padding, which must not make equal contents hash differently.
  constexpr std::size_t used =
      std::is_same_v<T, long double> && LDBL_MANT_DIG == 64 ? 10 : sizeof(T);
  for (std::size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) {
    const T element = next();
    std::memcpy(&bytes[at], &element, used);
    std::fill_n(bytes.data() + at + used, sizeof(T) - used, 0);
  }
}

}  // namespace

std::string to_bytes(const Value& value, Scalar scalar) {
  std::string bytes(size_of(scalar), '\0');
  fill_constant(bytes, scalar, value);
  return bytes;
}

Value from_bytes(std::string_view bytes, Scalar scalar) {
  return with_type(scalar, [&]<class T>(T element) -> Value {
    bytes.copy(reinterpret_cast<char*>(&element), sizeof element);
    if constexpr (std::is_integral_v<T>) {
      if (!std::in_range<std::int64_t>(element)) throw InputError("its value is too large");
      return element;
    } else {
      return static_cast<double>(element);
    }
  });
}

void fill_constant(std::span<char> bytes, Scalar scalar, const Value& value) {
  with_type(scalar, [&]<class T>(T) {
    generate<T>(bytes, [element = convert<T>(value, scalar)] { return element; });
  });
}

void fill_random(std::span<char> bytes, Scalar scalar, const Value& least, const Value& most,
                 std::uint64_t seed) {
  if (!(least.real() <= most.real())) {
    throw InputError(fmt::format("min {} is above max {}", least.text(), most.text()));
  }
  Random random(seed);
  with_type(scalar, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      const auto low = static_cast<std::uint64_t>(std::int64_t{0} + convert<T>(least, scalar));
      const auto span =
          static_cast<std::uint64_t>(std::int64_t{0} + convert<T>(most, scalar)) - low + 1;
      generate<T>(bytes, [&] {
        return static_cast<T>(low + (span == 0 ? random.next() : random.next() % span));
      });
    } else {
      const double low = least.real();
      const double span = most.real() - low;
      generate<T>(bytes, [&] { return static_cast<T>(low + span * random.fraction()); });
    }
  });
}

}  // namespace ktune::detail
