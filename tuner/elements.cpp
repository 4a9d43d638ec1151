#include "tuner/elements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cstring>
#include <ktune/error.hpp>
#include <limits>
#include <utility>

#include "core/work/source/language.hpp"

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

void add_leaves(const Signature& signature, std::uint32_t index, const Leaf& whole,
                std::vector<Leaf>& leaves) {
  constexpr std::size_t enough = 256;
  if (index >= signature.layouts.size()) return;
  const Layout& layout = signature.layouts[index];
  const auto item = [&](std::uint32_t i, Scalar scalar, std::uint32_t size) {
    return Leaf{fmt::format("{}[{}]", whole.path, i), whole.offset + i * size, scalar};
  };
  const Scalar scalar = layout.type.scalar;
  if (layout.kind == Layout::Kind::structure) {
    for (const Layout::Field& field : layout.fields) {
      const Leaf part{field.name.empty() ? whole.path : whole.path + '.' + field.name,
                      whole.offset + field.offset};
      if (field.bits == 0) {
        add_leaves(signature, field.layout, part, leaves);
      } else {
        leaves.push_back(part);
      }
    }
  } else if (layout.kind == Layout::Kind::array) {
    const std::uint32_t size = signature.layouts.at(layout.element).type.size;
    for (std::uint32_t i = 0; i < std::min<std::size_t>(layout.count, enough); ++i) {
      if (i == 0 || leaves.size() < enough)
        add_leaves(signature, layout.element, item(i, Scalar::other, size), leaves);
    }
  } else if (layout.kind != Layout::Kind::number || !layout.format.empty()) {
    leaves.push_back(
        {whole.path, whole.offset, Scalar::other, layout.kind == Layout::Kind::pointer});
  } else if (layout.count <= 1) {
    leaves.push_back({whole.path, whole.offset, scalar});
  } else {
    for (std::uint32_t i = 0; i < layout.count; ++i)
      leaves.push_back(item(i, scalar, size_of(scalar)));
  }
}

}  // namespace

long double read_number(const char* at, Scalar scalar) {
  return with_type(scalar, [&]<class T>(T element) {
    std::memcpy(&element, at, sizeof element);
    return widened(element);
  });
}

void write_number(char* at, Scalar scalar, long double number) {
  with_type(scalar, [&]<class T>(T) {
    using Through = std::conditional_t<std::is_arithmetic_v<T>, T, double>;
    generate<T>({at, sizeof(T)}, [&] { return static_cast<T>(static_cast<Through>(number)); });
  });
}

long double rounded_to(long double number, Scalar scalar) {
  std::array<char, sizeof number> bytes{};
  write_number(bytes.data(), scalar, number);
  return read_number(bytes.data(), scalar);
}

std::pair<long double, long double> limits_of(Scalar scalar) {
  if (scalar == Scalar::boolean) return {0, 1};
  return with_type(scalar, []<class T>(T) -> std::pair<long double, long double> {
    if constexpr (std::is_integral_v<T>) {
      return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    } else {
      return {-INFINITY, INFINITY};
    }
  });
}

std::vector<Leaf> leaves_of(const Signature& signature, std::uint32_t layout) {
  std::vector<Leaf> leaves;
  add_leaves(signature, layout, {}, leaves);
  return leaves;
}

Scalar common_scalar(const std::vector<Leaf>& leaves) {
  const auto differ = [](const Leaf& a, const Leaf& b) { return a.scalar != b.scalar; };
  return leaves.empty() || std::ranges::adjacent_find(leaves, differ) != leaves.end()
             ? Scalar::other
             : leaves.front().scalar;
}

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
