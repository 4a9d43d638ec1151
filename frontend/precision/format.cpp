#include "frontend/precision/format.hpp"

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/Error.h>

#include <cmath>

#include "base/text.hpp"

namespace ktune::detail::frontend {
namespace {

using llvm::APFloat;

APFloat narrowed(double value, Precision precision,
                 llvm::RoundingMode mode = APFloat::rmNearestTiesToEven) {
  APFloat number(value);
  bool is_inexact = false;
  number.convert(precision == Precision::half ? APFloat::IEEEhalf() : APFloat::IEEEsingle(), mode,
                 &is_inexact);
  return number;
}

}  // namespace

std::optional<double> double_literal(std::string_view token) {
  if (token.empty() || (!is_digit(token.front()) && token.front() != '.') ||
      (!is_digit(token.back()) && token.back() != '.'))
    return std::nullopt;
  const bool is_hex = token.starts_with("0x") || token.starts_with("0X");
  if (token.find_first_of(is_hex ? "pP" : ".eE") == token.npos ||
      token.find_first_of("0123456789") == token.npos)
    return std::nullopt;
  APFloat number(APFloat::IEEEdouble());
  auto status = number.convertFromString(replace_all(std::string(token), "'", ""),
                                         APFloat::rmNearestTiesToEven);
  if (llvm::errorToBool(status.takeError())) return std::nullopt;
  return number.convertToDouble();
}

bool is_near(double rounded, double exact) {
  return !std::isfinite(exact) || std::abs(rounded - exact) <= std::abs(exact) / 32;
}

double NarrowFormat::nearest(double value) const {
  const APFloat number = narrowed(value, precision_);
  // Fast maths flushes subnormal numbers to zero.
  return precision_ == Precision::fast && number.isDenormal() ? 0 : number.convertToDouble();
}

double NarrowFormat::stand_in(double value) const {
  const double rounded = nearest(value);
  return std::abs(rounded) == 1 ? bound(value, value > rounded) : rounded;
}

double NarrowFormat::bound(double value, bool is_upward) const {
  APFloat number = narrowed(value, precision_,
                            is_upward ? APFloat::rmTowardPositive : APFloat::rmTowardNegative);
  const bool is_outward = is_upward == (value > 0);
  if (std::isinf(nearest(value))) {
    number = APFloat::getLargest(number.getSemantics(), value < 0);
    if (!is_outward) number.next(value > 0);
  } else if (precision_ == Precision::fast && number.isDenormal()) {
    if (!is_outward) return 0;
    number = APFloat::getSmallestNormalized(number.getSemantics(), value < 0);
  }
  return number.convertToDouble();
}

bool NarrowFormat::is_extreme(double value) const {
  const double epsilon = precision_ == Precision::half ? 0x1p-10 : 0x1p-23;
  const double large = precision_ == Precision::half ? 0x1p8 : 0x1p24;
  return value >= large || (value != 0 && value < epsilon) ||
         (value != 1 && std::abs(value - 1) < 32 * epsilon);
}

}  // namespace ktune::detail::frontend
