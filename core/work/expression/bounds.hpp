#pragma once

#include <functional>
#include <ktune/value.hpp>
#include <optional>
#include <span>
#include <string_view>

namespace ktune::detail {

/// The least and the greatest that a number may be.
struct Bounds {
  double low = 0;
  double high = 0;
  bool is_whole = true;
};

/// Nothing unless all are finite numbers.
std::optional<Bounds> bounds_of(std::span<const Value> values);

/// Gives a name's bounds, or nothing if it could be anything.
using BoundsOfName = std::function<std::optional<Bounds>(std::string_view name)>;

namespace expr {

struct Syntax;

/// False only if no values within the bounds make the expression true.
bool may_hold(const Syntax& syntax, const BoundsOfName& names);

}  // namespace expr
}  // namespace ktune::detail
