#include "tuner/trial/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/work/source/language.hpp"
#include "tuner/elements.hpp"

namespace ktune::detail {
namespace {

/// Holds every 64-bit integer exactly.
using Wide = long double;

constexpr std::size_t sample_size = 1001;

/// An array of any scalar type, read as numbers.
class Numbers {
 public:
  Numbers(Scalar scalar, std::string_view bytes)
      : bytes_(bytes), scalar_(scalar), width_(std::max(1U, size_of(scalar))) {}

  std::size_t size() const { return bytes_.size() / width_; }
  Wide operator[](std::size_t index) const { return read_number(&bytes_[index * width_], scalar_); }
  bool same_bits(const Numbers& other, std::size_t index) const {
    return index < other.size() &&
           std::memcmp(&bytes_[index * width_], &other.bytes_[index * width_], width_) == 0;
  }
  /// The first index from `from` on whose bits the other lacks, or else size().
  std::size_t next_change(const Numbers& other, std::size_t from) const {
    constexpr std::size_t run = 256;
    const std::size_t shared = std::min(size(), other.size());
    while (from < shared && same_bits(other, from)) {
      const bool skips = from % run == 0 && from + run <= shared &&
                         bytes_.substr(from * width_, run * width_) ==
                             other.bytes_.substr(from * width_, run * width_);
      from += skips ? run : 1;
    }
    return std::min(from, size());
  }

 private:
  std::string_view bytes_;
  Scalar scalar_;
  std::size_t width_;
};

struct Accuracy {
  double rtol = 0;
  double of_probes = 0;
  double rounding = 0;  ///< Two to four units in the last place.
};

Accuracy accuracy_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::float16:
      return {1e-2, 3e-2, 0x1p-9};
    case Scalar::bfloat16:
      return {5e-2, 1e-1, 0x1p-6};
    case Scalar::float32:
      return {1e-4, 1e-3, 0x1p-22};
    case Scalar::float64:
    case Scalar::long_double:
      return {1e-10, 1e-8, 0x1p-51};
    default:
      return {};
  }
}

/// The indices of some elements that the launch changed, or of any if it changed none.
std::vector<std::size_t> sample_changes(const Numbers& after, const Numbers& before) {
  const std::size_t stride = (after.size() / sample_size) | 1;
  std::vector<std::size_t> sample;
  for (std::size_t i = 0; i < after.size(); i += stride) {
    if (!after.same_bits(before, i)) sample.push_back(i);
  }
  if (sample.size() > sample_size / 20) return sample;
  sample.clear();
  for (std::size_t i = after.next_change(before, 0);
       i < after.size() && sample.size() < sample_size; i = after.next_change(before, i + 1))
    sample.push_back(i);
  if (!sample.empty()) return sample;
  for (std::size_t i = 0; i < after.size(); i += stride) sample.push_back(i);
  return sample;
}

/// The median magnitude. Unlike a mean, no sentinel value can make it large.
template <class Read>
Wide typical(const std::vector<std::size_t>& indices, const Read& read) {
  std::vector<Wide> sizes;
  for (const std::size_t i : indices) {
    if (const Wide value = read(i); std::isfinite(value) && value != 0)
      sizes.push_back(std::abs(value));
  }
  std::ranges::sort(sizes);
  return sizes.empty() ? 0 : sizes[(sizes.size() - 1) / 2];
}

bool is_close(Wide got, Wide want, Wide allowed, Check::Rigour rigour) {
  if (std::isfinite(got) && std::isfinite(want)) return std::abs(got - want) <= allowed;
  return got == want || (std::isnan(got) && std::isnan(want)) ||
         (rigour != Check::Rigour::full && !std::isfinite(want));
}

std::string differs(std::string_view what, Wide got, Wide want) {
  return fmt::format("{} is {:.9g}, and should be {:.9g}", what, got, want);
}

/// The numbers that some array of results is judged by, under a `compare` other than each.
struct Summary {
  Wide sum = 0;
  Wide changed_size = 0;  ///< The sum of the magnitudes of the changed elements,
  Wide change = 0;        ///< and of their changes.
  std::vector<Wide> changed;

  Summary(const Numbers& numbers, const Numbers& before, Compare how) {
    for (std::size_t i = 0; how == Compare::sum && i < numbers.size(); ++i) sum += numbers[i];
    for (std::size_t i = numbers.next_change(before, 0); i < numbers.size();
         i = numbers.next_change(before, i + 1)) {
      changed.push_back(numbers[i]);
      changed_size += std::abs(numbers[i]);
      change += std::abs(numbers[i] - (i < before.size() ? before[i] : 0));
    }
  }
};

template <class Array>
Wide extreme(const Array& numbers, Compare how) {
  Wide result = numbers.size() == 0 ? 0 : numbers[0];
  for (std::size_t i = 0; i < numbers.size() && !std::isnan(result); ++i) {
    const Wide element = numbers[i];
    if (std::isnan(element) || (how == Compare::min ? element < result : element > result))
      result = element;
  }
  return result;
}

std::vector<Wide> sorted(const Numbers& numbers) {
  std::vector<Wide> copy(numbers.size());
  for (std::size_t i = 0; i < copy.size(); ++i) copy[i] = numbers[i];
  std::ranges::sort(copy, [](Wide a, Wide b) { return std::isnan(b) ? !std::isnan(a) : a < b; });
  return copy;
}

}  // namespace

RightResults::RightResults(const Check& check, std::string wanted, std::string_view before)
    : check_(check), wanted_(std::move(wanted)), before_(before) {
  const Accuracy accuracy = accuracy_of(check.scalar);
  const bool is_probe = check.rigour != Check::Rigour::full;
  const bool is_rough = check.rigour == Check::Rigour::rough_probe && is_floating(check.scalar);
  const Wide relative = std::max(check.rtol.value_or(accuracy.rtol), is_rough   ? 0.1
                                                                     : is_probe ? accuracy.of_probes
                                                                                : 0);
  tolerance_ = {relative, check.atol.value_or(0)};
  if (check.compare == Compare::none || (relative == 0 && tolerance_.absolute == 0)) return;

  const Numbers want(check.scalar, wanted_);
  const Numbers old(check.scalar, before);
  const std::vector<std::size_t> sample = sample_changes(want, old);
  const Wide size = typical(sample, [&](std::size_t i) { return want[i]; });
  // Terms that cancel leave an error in proportion to the terms, not to their small result.
  if (!check.atol || is_probe) tolerance_.absolute += relative * size;
  if (!check.in_place || old.size() < want.size() || !is_floating(check.scalar)) return;

  // An increment inherits the rounding of the larger value, so it is held to a wider share.
  const Wide share = std::max(relative, std::min<Wide>(100 * relative, 0.05L));
  const Wide step = typical(sample, [&](std::size_t i) { return want[i] - old[i]; });
  const Tolerance of_increment{
      share, std::max(share * step, std::min<Wide>(check.atol.value_or(0), step / 4))};
  if (step > 0 && of_increment.absolute + share * step < tolerance_.absolute + relative * size)
    of_increment_ = of_increment;
}

Wide RightResults::allowance(Wide want, Wide change) const {
  const Wide usual = tolerance_.absolute + tolerance_.relative * std::abs(want);
  if (!of_increment_) return usual;
  return std::min(usual, of_increment_->absolute + of_increment_->relative * std::abs(change) +
                             accuracy_of(check_.scalar).rounding * std::abs(want));
}

Tolerance RightResults::sure_tolerance() const {
  if (!of_increment_) return tolerance_;
  return {std::min<Wide>(tolerance_.relative, accuracy_of(check_.scalar).rounding),
          std::min(tolerance_.absolute, of_increment_->absolute)};
}

std::optional<RightResults::Difference> RightResults::compare_each(std::string_view results) const {
  constexpr std::size_t elements_for_each_outlier = 200;
  const Numbers got(check_.scalar, results);
  const Numbers want(check_.scalar, wanted_);
  const Numbers old(check_.scalar, before_);
  std::optional<std::size_t> outliers;
  for (std::size_t i = got.next_change(want, 0); i < got.size(); i = got.next_change(want, i + 1)) {
    const Wide change = of_increment_ ? want[i] - old[i] : 0;
    if (is_close(got[i], want[i], allowance(want[i], change), check_.rigour)) continue;
    const bool is_untouched = got.same_bits(old, i);
    if (check_.rigour >= Check::Rigour::cancelling_probe && is_floating(check_.scalar) &&
        !is_untouched) {
      if (!outliers)
        outliers = Summary(want, old, Compare::each).changed.size() / elements_for_each_outlier;
      if ((*outliers)-- > 0) continue;
    }
    const std::string what =
        fmt::format("{} {}", check_.scalar == Scalar::other ? "byte" : "element", i);
    if (is_untouched)
      return Difference{fmt::format("{} is left as it was, and should be {:.9g}", what, want[i]), i,
                        true};
    if (want.same_bits(old, i))
      return Difference{fmt::format("{} is {:.9g}, and should be left as it was", what, got[i]), i};
    return Difference{differs(what, got[i], want[i]), i};
  }
  return std::nullopt;
}

std::optional<RightResults::Difference> RightResults::compare_reduced(
    std::string_view results) const {
  const Numbers got(check_.scalar, results);
  const Numbers want(check_.scalar, wanted_);
  const Numbers old(check_.scalar, before_);
  const Compare how = check_.compare;
  const auto judge = [&](const std::string& what, Wide mine, Wide theirs, Wide allowed) {
    return is_close(mine, theirs, allowed, check_.rigour)
               ? std::nullopt
               : std::optional(Difference{differs(what, mine, theirs)});
  };
  const auto judge_alone = [&](const std::string& what, Wide mine, Wide theirs) {
    return judge(what, mine, theirs, allowance(theirs, 0));
  };
  if (how == Compare::unordered) {
    const std::vector<Wide> mine = sorted(got);
    const std::vector<Wide> theirs = sorted(want);
    for (std::size_t i = 0; i < mine.size(); ++i) {
      if (!is_close(mine[i], theirs[i], allowance(theirs[i], 0), check_.rigour))
        return judge_alone(fmt::format("in rising order, element {}", i), mine[i], theirs[i]);
    }
    return std::nullopt;
  }
  const Summary mine(got, old, how);
  const Summary theirs(want, old, how);
  if (how == Compare::sum) {
    // What the launch left alone earns it no tolerance.
    const Wide size = theirs.changed.empty() ? theirs.sum
                      : of_increment_        ? theirs.changed_size
                                             : std::min(std::abs(theirs.sum), theirs.changed_size);
    return judge("the sum", mine.sum, theirs.sum, allowance(size, theirs.change));
  }
  const std::string what = how == Compare::min ? "the least" : "the greatest";
  if (auto difference = judge_alone(what, extreme(got, how), extreme(want, how))) return difference;
  // An element that nobody wrote may hide them all, unless it is a starting value for all.
  if (theirs.changed.empty() || extreme(old, Compare::min) == extreme(old, Compare::max))
    return std::nullopt;
  return judge_alone(what + " that it wrote", extreme(mine.changed, how),
                     extreme(theirs.changed, how));
}

std::optional<RightResults::Difference> RightResults::difference(std::string_view results) const {
  if (check_.compare == Compare::none || results == wanted_) return std::nullopt;
  const bool is_elementwise =
      check_.compare == Compare::each || check_.compare == Compare::unordered;
  if (is_elementwise && results.size() != wanted_.size()) {
    return Difference{
        fmt::format("it has {} elements, and the reference has {}; if the length depends on the "
                    "configuration, set `compare` to sum, min or max",
                    Numbers(check_.scalar, results).size(), Numbers(check_.scalar, wanted_).size()),
        0, true};
  }
  return check_.compare == Compare::each ? compare_each(results) : compare_reduced(results);
}

void RightResults::add_sample(std::string_view results, std::size_t index,
                              MismatchSample& mismatch) const {
  constexpr std::size_t elements = 64;
  const Numbers got(check_.scalar, results);
  const Numbers old(check_.scalar, before_);
  const auto add = [&](Wide value, Wide change) {
    mismatch.values.push_back(static_cast<double>(value));
    mismatch.tolerances.push_back(static_cast<double>(allowance(value, change)));
  };
  if (check_.compare == Compare::each) {
    // What follows the first difference is likeliest to differ too.
    const std::size_t stride = ((got.size() - index) / elements) | 1;
    for (std::size_t i = index; i < got.size(); i += stride)
      add(got[i], of_increment_ ? got[i] - old[i] : 0);
  } else if (check_.compare == Compare::min || check_.compare == Compare::max) {
    add(extreme(got, check_.compare), 0);
  } else {
    const Summary summary(got, old, Compare::sum);
    add(summary.sum, summary.change);
  }
}

bool RightResults::forgives_idleness() const {
  constexpr std::size_t few = 100;
  const Numbers want(check_.scalar, wanted_);
  const Numbers old(check_.scalar, before_);
  std::size_t seen = 0;
  std::size_t forgiven = 0;
  for (std::size_t i = 0; i < std::min(want.size(), old.size());
       i += (want.size() / sample_size) | 1, ++seen) {
    if (is_close(old[i], want[i], allowance(want[i], 0), Check::Rigour::full)) ++forgiven;
  }
  return forgiven * few > seen;
}

bool agree(const MismatchSample& a, const MismatchSample& b) {
  if (a.place.empty() || a.place != b.place || a.values.size() != b.values.size()) return false;
  for (std::size_t i = 0; i < std::min(a.values.size(), a.tolerances.size()); ++i) {
    if (!std::isfinite(a.values[i]) ||
        !is_close(b.values[i], a.values[i], a.tolerances[i], Check::Rigour::full))
      return false;
  }
  return true;
}

Change change_between(Scalar scalar, std::string_view before, std::string_view after) {
  const Numbers old(scalar, before);
  const Numbers now(scalar, after);
  Change change = Change::none;
  for (std::size_t i = now.next_change(old, 0); i < now.size() && change != Change::some;
       i = now.next_change(old, i + 1)) {
    const Wide value = now[i];
    change = std::max(change, std::isnan(value) ? Change::only_to_nan
                              : value == 0      ? Change::only_to_zero
                                                : Change::some);
  }
  return change;
}

}  // namespace ktune::detail
