#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// A flat parameter that tells a named size, because its value is scale * size + offset.
struct SizeSource {
  std::size_t parameter = 0;
  std::size_t size = 0;  ///< In Rules::sizes.
  std::int64_t scale = 1;
  std::int64_t offset = 0;

  bool is_bare() const { return scale == 1 && offset == 0; }
  /// Empty if no size gives that value.
  std::optional<std::int64_t> size_for(std::int64_t value) const {
    if (is_bare()) return value;
    if (__builtin_sub_overflow(value, offset, &value) || value == INT64_MIN || value % scale != 0 ||
        value / scale < 0) {
      return std::nullopt;
    }
    return value / scale;
  }
  /// Empty if it overflows.
  std::optional<std::int64_t> value_for(std::int64_t extent) const {
    if (__builtin_mul_overflow(extent, scale, &extent) ||
        __builtin_add_overflow(extent, offset, &extent)) {
      return std::nullopt;
    }
    return extent;
  }
};

/// Every parameter whose value follows one size in that way, in their order.
std::vector<SizeSource> parameters_of_sizes(const Definition& definition,
                                            const Signature& signature);

/// Those that a launch learns its sizes from, where a later one overrides an earlier one. A formula
/// is among them only if neither the range nor a parameter is that size itself.
std::vector<SizeSource> size_sources(const Definition& definition, const Signature& signature);

}  // namespace ktune::detail
