#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ktune/error.hpp>
#include <string>
#include <type_traits>

namespace ktune {

/// A count in one to three dimensions, from any integer types. It is 1 beyond `dimensions`.
template <class Tag>
struct Extent {
  std::uint64_t x = 1;
  std::uint64_t y = 1;
  std::uint64_t z = 1;
  std::uint32_t dimensions = 1;

  constexpr Extent() = default;
  template <std::integral X>
  constexpr explicit Extent(X nx) : x(count(nx)) {}
  template <std::integral X, std::integral Y>
  constexpr Extent(X nx, Y ny) : x(count(nx)), y(count(ny)), dimensions(2) {}
  template <std::integral X, std::integral Y, std::integral Z>
  constexpr Extent(X nx, Y ny, Z nz) : x(count(nx)), y(count(ny)), z(count(nz)), dimensions(3) {}

  constexpr std::uint64_t operator[](std::size_t axis) const {
    return axis == 0 ? x : axis == 1 ? y : z;
  }
  constexpr std::uint64_t& operator[](std::size_t axis) {
    return axis == 0 ? x : axis == 1 ? y : z;
  }
  constexpr std::uint64_t total() const { return x * y * z; }

  friend constexpr bool operator==(const Extent& a, const Extent& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }

 private:
  template <std::integral T>
  static constexpr std::uint64_t count(T value) {
    if constexpr (std::is_signed_v<T>) {
      if (value < 0) {
        throw InputError("a range, grid or block cannot be negative: " + std::to_string(value));
      }
    }
    return static_cast<std::uint64_t>(value);
  }
};

/// Work items. A launch rounds them up to whole blocks, unless the kernel is exact.
using Range = Extent<struct RangeTag>;
/// Blocks in a launch.
using Grid = Extent<struct GridTag>;
/// Threads in a block.
using Block = Extent<struct BlockTag>;

/// "1024x768"
template <class Tag>
std::string to_string(const Extent<Tag>& extent) {
  std::string text = std::to_string(extent.x);
  for (std::size_t axis = 1; axis < extent.dimensions; ++axis) {
    text += 'x';
    text += std::to_string(extent[axis]);
  }
  return text;
}

}  // namespace ktune
