#include <fmt/core.h>

#include <array>
#include <ktune/error.hpp>
#include <ktune/precision.hpp>

#include "base/text.hpp"

namespace ktune {
namespace {

constexpr std::array<std::string_view, 5> precision_names{"half", "single", "double", "long_double",
                                                          "fast"};

}  // namespace

std::string_view to_string(Precision precision) {
  return precision_names.at(static_cast<std::size_t>(precision));
}

Precision parse_precision(std::string_view text) {
  const std::string name = detail::replace_all(
      detail::replace_all(detail::lower_case(detail::trim(text)), " ", "_"), "-", "_");
  const auto* found = std::ranges::find(precision_names, name);
  if (found != precision_names.end())
    return static_cast<Precision>(found - precision_names.begin());
  throw InputError(fmt::format(
      "\"{}\" is not a precision: those are half, single, double, long_double and fast", text));
}

}  // namespace ktune
