// Works recipes out, by the rules that NVIDIA documents for tensor maps and textures.
#include <fmt/core.h>

#include <bit>

#include "core/work/kernel/recipe.hpp"
#include "core/work/source/language.hpp"
#include "core/work/space/shape.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t map_granule = 16;
constexpr std::uint64_t longest_extent = std::uint64_t{1} << 32;
constexpr std::uint64_t longest_stride = (std::uint64_t{1} << 40) - 1;
constexpr std::uint64_t longest_box = 256;
constexpr std::uint64_t longest_step = 8;

class RecipeEvaluator {
 public:
  RecipeEvaluator(const Recipe& recipe, const Bindings& bindings)
      : recipe_(recipe), bindings_(bindings), result_(recipe.constants) {}

  DescriptorShape tensor_map(Type element) {
    if (element.size > 8 || !std::has_single_bit(element.size)) {
      recipe_.fail(
          element.size == 0
              ? "the type of its elements is not known. Give it a `type`"
              : fmt::format("its elements have {} bytes, and not 1, 2, 4 or 8. Give it a `type`",
                            element.size));
    }
    // A short vector or structure is moved as the bits that it is.
    result_.scalar = element.size == size_of(element.scalar) ? element.scalar : Scalar::other;
    if (result_.fills_nan && !is_real())
      recipe_.fail("`fills_nan` needs floating elements of 16 bits or more");
    set_extents(element.size);
    for (std::size_t axis = 0; axis < result_.axes; ++axis) {
      result_.box[axis] =
          static_cast<std::uint16_t>(at_most(recipe_.box[axis], longest_box, "box"));
      result_.step[axis] = static_cast<std::uint8_t>(
          recipe_.step.empty() ? 1 : at_most(recipe_.step[axis], longest_step, "step"));
      if (axis > 0 && result_.stride[axis] % map_granule != 0) {
        recipe_.fail(fmt::format(
            "its stride along axis {} is {} bytes, and must be a multiple of 16. Pad the rows, and "
            "give their `strides`",
            axis, result_.stride[axis]));
      }
    }
    if (result_.step[0] != 1) recipe_.fail("the first entry of its `step` must be 1");
    result_.swizzle = span_of(recipe_.swizzle, 32, "swizzle");
    result_.l2_promotion = span_of(recipe_.l2_promotion, 64, "l2_promotion");
    const std::uint64_t row = std::uint64_t{result_.box[0]} * element.size;
    if (row % map_granule != 0)
      recipe_.fail(fmt::format("a row of its box has {} bytes, and needs a multiple of 16", row));
    if (result_.swizzle != 0 && row > result_.swizzle) {
      recipe_.fail(fmt::format("a row of its box has {} bytes, more than its `swizzle` of {}", row,
                               result_.swizzle));
    }
    return result_;
  }

  DescriptorShape texture(Type element) {
    result_.scalar = element.scalar;
    const std::uint32_t channel_bytes = size_of(element.scalar);
    if (channel_bytes == 0 || channel_bytes > 4 || element.scalar == Scalar::bfloat16)
      recipe_.fail("it needs a `type` that is float, half, or an integer of up to 32 bits");
    if (const std::uint32_t lanes = element.size / channel_bytes; lanes > 1) {
      if ((lanes != 2 && lanes != 4) || (result_.channels != 1 && result_.channels != lanes))
        recipe_.fail(fmt::format("vectors of {} cannot be its pixels. Give it a `type`", lanes));
      result_.channels = static_cast<std::uint8_t>(lanes);
    }
    if (result_.fractions && (is_real() || channel_bytes > 2))
      recipe_.fail("`fractions` needs integers of 8 or 16 bits");
    if (result_.linear && !is_real() && !result_.fractions)
      recipe_.fail("`linear` needs floating elements, or `fractions = true`");
    set_extents(std::uint64_t{channel_bytes} * result_.channels);
    if (result_.axes == 2 && result_.stride[1] < result_.extent[0] * result_.stride[0])
      recipe_.fail("its `pitch` is less than its width");
    return result_;
  }

 private:
  bool is_real() const {
    return result_.scalar >= Scalar::float16 && result_.scalar <= Scalar::float64;
  }

  std::uint64_t at_most(const Expression& formula, std::uint64_t most, std::string_view key,
                        std::int64_t least = 1) const {
    const std::uint64_t value = bindings_.count(formula, least);
    if (value > most) {
      recipe_.fail(fmt::format("\"{}\" in its `{}` is {}, and may be at most {}", formula.text(),
                               key, value, most));
    }
    return value;
  }

  /// 0, or one of the three powers of two from `least` on.
  std::uint16_t span_of(const std::optional<Expression>& formula, std::uint64_t least,
                        std::string_view key) const {
    const std::uint64_t bytes = formula ? bindings_.count(*formula) : 0;
    if (bytes != 0 && bytes != least && bytes != 2 * least && bytes != 4 * least) {
      recipe_.fail(fmt::format("its `{}` must be 0, {}, {} or {} bytes, not {}", key, least,
                               2 * least, 4 * least, bytes));
    }
    return static_cast<std::uint16_t>(bytes);
  }

  void set_extents(std::uint64_t element_bytes) {
    result_.stride[0] = element_bytes;
    for (std::size_t axis = 0; axis < result_.axes; ++axis) {
      result_.extent[axis] = at_most(recipe_.shape[axis], longest_extent, "shape", 0);
      if (axis == 0) continue;
      const bool is_dense = recipe_.strides.empty();
      const std::uint64_t count =
          is_dense ? result_.extent[axis - 1] : bindings_.count(recipe_.strides[axis - 1]);
      if (__builtin_mul_overflow(count, result_.stride[is_dense ? axis - 1 : 0],
                                 &result_.stride[axis]) ||
          result_.stride[axis] > longest_stride)
        recipe_.fail(fmt::format("its stride along axis {} is 2^40 bytes or more", axis));
    }
  }

  const Recipe& recipe_;
  const Bindings& bindings_;
  DescriptorShape result_;
};

}  // namespace

DescriptorShape work_out(const Recipe& recipe, Type element, const Bindings& bindings) {
  RecipeEvaluator evaluator(recipe, bindings);
  return recipe.constants.kind == DescriptorShape::Kind::texture ? evaluator.texture(element)
                                                                 : evaluator.tensor_map(element);
}

}  // namespace ktune::detail
