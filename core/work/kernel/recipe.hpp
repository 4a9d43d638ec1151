#pragma once

// Descriptors of device memory, such as tensor maps, are made from recipes, because what they hold
// depends on the configuration, the size and the buffer's address.

#include <array>
#include <cstdint>
#include <functional>
#include <ktune/kernel.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/archive.hpp"
#include "core/work/expression/expression.hpp"

namespace ktune::detail {

class Bindings;

/// A recipe worked out: all of a descriptor but the address. Lists start with the innermost axis.
struct DescriptorShape {
  enum class Kind : std::uint8_t { tensor_map, texture };
  static constexpr std::size_t most_axes = 5;
  static constexpr std::size_t tensor_map_bytes = 128;
  static constexpr std::size_t tensor_map_alignment = 64;

  Kind kind = Kind::tensor_map;
  bool by_address = false;        ///< The kernel takes a pointer to the map, in device memory.
  Scalar scalar = Scalar::other;  ///< Of an element, or of a pixel's channels.
  std::uint8_t axes = 0;
  std::array<std::uint64_t, most_axes> extent{};
  /// In bytes. The first is the size of an element or a pixel.
  std::array<std::uint64_t, most_axes> stride{};
  // Of a tensor map:
  std::array<std::uint16_t, most_axes> box{};
  std::array<std::uint8_t, most_axes> step{};
  bool fills_nan = false;
  std::uint16_t swizzle = 0;
  std::uint16_t l2_promotion = 0;
  // Of a texture:
  std::uint8_t channels = 1;
  bool fractions = false;
  bool linear = false;
  bool normalized = false;
  SamplerOptions::Edge edge = SamplerOptions::Edge::clamp;

  /// How much of the buffer it reaches.
  std::uint64_t bytes() const;

  friend bool operator==(const DescriptorShape&, const DescriptorShape&) = default;
};
KTUNE_FIELDS(DescriptorShape, v.kind, v.by_address, v.scalar, v.axes, v.extent, v.stride, v.box,
             v.step, v.fills_nan, v.swizzle, v.l2_promotion, v.channels, v.fractions, v.linear,
             v.normalized, v.edge)

/// An argument's `tensor_map` or `texture`, with its formulas parsed.
struct Recipe {
  DescriptorShape constants;  ///< Its kind, and all else that needs no formula.
  std::string argument;
  std::string place;
  std::vector<Expression> shape;
  std::vector<Expression> strides;  ///< For a texture, its pitch.
  std::vector<Expression> box;
  std::vector<Expression> step;
  std::optional<Expression> swizzle;
  std::optional<Expression> l2_promotion;

  /// Every name that its formulas use, once.
  std::vector<std::string> names() const;
  /// Throws an InputError that names the place and the argument.
  [[noreturn]] void fail(std::string_view cause) const;
};

/// Empty if the argument is no descriptor. `place` serves if the argument has none.
std::optional<Recipe> parse_recipe(const ArgumentOptions& argument, const std::string& place,
                                   const std::function<Expression(const Formula&)>& parse);

/// The descriptor of a buffer of such elements. Throws an InputError for one that the hardware's
/// rules forbid, and otherwise allocates nothing.
DescriptorShape work_out(const Recipe& recipe, Type element, const Bindings& bindings);

}  // namespace ktune::detail
