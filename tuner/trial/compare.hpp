#pragma once

#include <ktune/kernel.hpp>
#include <ktune/signature.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace ktune::detail {

/// How one buffer's results are checked.
struct Check {
  Scalar scalar = Scalar::other;
  Compare compare = Compare::each;
  std::optional<double> rtol;  ///< Default: by type, and 0 for integers.
  std::optional<double> atol;  ///< Default: rtol times the reference's typical magnitude.
};

/// An element passes if |got - want| <= absolute + relative * |want|.
struct Tolerance {
  long double relative = 0;
  long double absolute = 0;

  Tolerance(const Check& check, std::string_view reference);
  bool allows(long double got, long double want) const;
};

/// How the results differ from the reference, or empty.
std::string mismatch(const Check& check, std::string_view results, std::string_view reference);

/// Whether the elements that differ from `before` are all NaN.
bool changed_only_to_nan(Scalar scalar, std::string_view before, std::string_view after);

}  // namespace ktune::detail
