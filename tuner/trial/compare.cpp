#include "tuner/trial/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/source/language.hpp"
#include "tuner/elements.hpp"

namespace ktune::detail {
namespace {

/// Holds every 64-bit integer exactly.
using Wide = long double;

/// An array of any scalar type, read as numbers.
class Numbers {
 public:
  Numbers(Scalar scalar, std::string_view bytes)
      : bytes_(bytes),
        width_(std::max(1U, size_of(scalar))),
        read_(with_type(scalar, []<class T>(T) {
          return +[](const char* at) {
            T element;
            std::memcpy(&element, at, sizeof element);
            if constexpr (std::is_arithmetic_v<T>) {
              return static_cast<Wide>(element);
            } else {
              return static_cast<Wide>(static_cast<double>(element));
            }
          };
        })) {}

  std::size_t size() const { return bytes_.size() / width_; }
  Wide operator[](std::size_t index) const { return read_(&bytes_[index * width_]); }
  bool same_bits(const Numbers& other, std::size_t index) const {
    return std::memcmp(&bytes_[index * width_], &other.bytes_[index * width_], width_) == 0;
  }

 private:
  std::string_view bytes_;
  std::size_t width_;
  Wide (*read_)(const char*);
};

double default_rtol(Scalar scalar) {
  switch (scalar) {
    case Scalar::float16:
      return 1e-2;
    case Scalar::bfloat16:
      return 5e-2;
    case Scalar::float32:
      return 1e-4;
    case Scalar::float64:
    case Scalar::long_double:
      return 1e-10;
    default:
      return 0;
  }
}

/// The median size of a sample. Unlike a mean, no sentinel value can make it large.
Wide typical_magnitude(const Numbers& numbers) {
  constexpr std::size_t most = 1001;
  std::vector<Wide> sample;
  for (std::size_t i = 0; i < numbers.size(); i += (numbers.size() / most) | 1) {
    if (std::isfinite(numbers[i])) sample.push_back(std::abs(numbers[i]));
  }
  std::ranges::sort(sample);
  return sample.empty() ? 0 : sample[(sample.size() - 1) / 2];
}

std::string differs(std::string_view what, Wide got, Wide want) {
  return fmt::format("{} is {:.9g}, and should be {:.9g}", what, got, want);
}

template <class Array>
std::string compare_each(const Array& got, const Array& want, const Tolerance& tolerance,
                         const char* noun) {
  if (got.size() != want.size()) {
    return fmt::format(
        "it has {} elements, and the reference has {}; if the length depends on the "
        "configuration, set `compare` to sum, min or max",
        got.size(), want.size());
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    if constexpr (std::is_same_v<Array, Numbers>) {
      if (got.same_bits(want, i)) continue;
    }
    if (!tolerance.allows(got[i], want[i]))
      return differs(fmt::format("{} {}", noun, i), got[i], want[i]);
  }
  return {};
}

std::vector<Wide> sorted(const Numbers& numbers) {
  std::vector<Wide> copy(numbers.size());
  for (std::size_t i = 0; i < copy.size(); ++i) copy[i] = numbers[i];
  std::ranges::sort(copy, [](Wide a, Wide b) { return std::isnan(b) ? !std::isnan(a) : a < b; });
  return copy;
}

Wide reduce(const Numbers& numbers, Compare how) {
  Wide result = how == Compare::sum || numbers.size() == 0 ? 0 : numbers[0];
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Wide element = numbers[i];
    if (std::isnan(element)) return element;
    result = how == Compare::sum   ? result + element
             : how == Compare::min ? std::min(result, element)
                                   : std::max(result, element);
  }
  return result;
}

}  // namespace

Tolerance::Tolerance(const Check& check, std::string_view reference)
    : relative(check.rtol.value_or(default_rtol(check.scalar))),
      // Terms that cancel leave an error in proportion to the terms, not to their small result.
      absolute(check.atol ? *check.atol : relative * typical_magnitude({check.scalar, reference})) {
}

bool Tolerance::allows(Wide got, Wide want) const {
  if (!std::isfinite(got) || !std::isfinite(want))
    return got == want || (std::isnan(got) && std::isnan(want));
  return std::abs(got - want) <= absolute + relative * std::abs(want);
}

std::string mismatch(const Check& check, std::string_view results, std::string_view reference) {
  if (check.compare == Compare::none || results == reference) return {};
  const Numbers got(check.scalar, results);
  const Numbers want(check.scalar, reference);
  const Tolerance tolerance(check, reference);
  if (check.compare == Compare::each) {
    return compare_each(got, want, tolerance, check.scalar == Scalar::other ? "byte" : "element");
  }
  if (check.compare == Compare::unordered) {
    return compare_each(sorted(got), sorted(want), tolerance, "in rising order, element");
  }
  const Wide mine = reduce(got, check.compare);
  const Wide theirs = reduce(want, check.compare);
  if (tolerance.allows(mine, theirs)) return {};
  return differs(check.compare == Compare::sum   ? "the sum"
                 : check.compare == Compare::min ? "the least"
                                                 : "the greatest",
                 mine, theirs);
}

bool changed_only_to_nan(Scalar scalar, std::string_view before, std::string_view after) {
  if (!is_floating(scalar)) return false;
  const Numbers old(scalar, before);
  const Numbers now(scalar, after);
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (!now.same_bits(old, i) && !std::isnan(now[i])) return false;
  }
  return true;
}

}  // namespace ktune::detail
