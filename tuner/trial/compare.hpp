#pragma once

#include <ktune/kernel.hpp>
#include <ktune/signature.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "cache/entries.hpp"

namespace ktune::detail {

/// How one buffer's or variable's results are checked.
struct Check {
  /// A probe seeks gross faults, on data that the author's tolerances were not set for.
  enum class Rigour : std::uint8_t {
    full,
    probe,             ///< More rounding passes, and anything where the reference is not finite.
    cancelling_probe,  ///< So do a few outliers, since terms of both signs may cancel.
    rough_probe        ///< Only gross errors count, since large data magnifies rounding.
  };

  Scalar scalar = Scalar::other;
  Compare compare = Compare::each;
  std::optional<double> rtol;  ///< Default: by type, and 0 for integers.
  std::optional<double> atol;  ///< Default: rtol times the typical magnitude of what was written.
  bool in_place = false;       ///< The kernel may read what it updates.
  Rigour rigour = Rigour::full;
};

/// It allows a difference of absolute + relative * |want|.
struct Tolerance {
  long double relative = 0;
  long double absolute = 0;
};

/// What a reference left in some memory, against which others' results are judged.
class RightResults {
 public:
  struct Difference {
    std::string text;
    std::size_t index = 0;
    bool is_untouched = false;  ///< The element is as it was before the launch.
  };

  /// `before` is what the memory held before the launch, and must outlive this.
  RightResults(const Check& check, std::string wanted, std::string_view before);

  const std::string& bytes() const { return wanted_; }
  /// An element that is within this passes.
  Tolerance sure_tolerance() const;
  std::optional<Difference> difference(std::string_view results) const;
  /// Adds a sample of wrong results, with the element at `index`.
  void add_sample(std::string_view results, std::size_t index, MismatchSample& mismatch) const;
  /// Whether a launch that did nothing would get more than a few elements right.
  bool forgives_idleness() const;

 private:
  long double allowance(long double want, long double change) const;
  std::optional<Difference> compare_each(std::string_view results) const;
  std::optional<Difference> compare_reduced(std::string_view results) const;

  Check check_;
  std::string wanted_;
  std::string_view before_;
  Tolerance tolerance_;
  /// Where the update is small beside the values: what is allowed of the increment.
  std::optional<Tolerance> of_increment_;
};

/// Whether two configurations that differ from the reference do so in the same way.
bool agree(const MismatchSample& a, const MismatchSample& b);

/// What a launch changed, from the least telling to the most.
enum class Change : std::uint8_t { none, only_to_nan, only_to_zero, some };
Change change_between(Scalar scalar, std::string_view before, std::string_view after);

}  // namespace ktune::detail
