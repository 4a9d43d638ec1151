#include "tuner/record/sizes.hpp"

#include <algorithm>
#include <cmath>

namespace ktune::detail {

double log_ratio(double a, double b) {
  return std::abs(std::log(std::max(a, 1.0) / std::max(b, 1.0)));
}

std::vector<double> log_ratios(const Size& a, const Size& b) {
  std::vector<double> ratios;
  ratios.reserve(3 + a.named.size());
  for (std::size_t axis = 0; axis < 3; ++axis)
    ratios.push_back(
        log_ratio(static_cast<double>(a.range[axis]), static_cast<double>(b.range[axis])));
  for (const auto& [name, value] : a.named) {
    if (const auto other = b.named.find(name); other != b.named.end())
      ratios.push_back(log_ratio(value.real(), other->second.real()));
  }
  return ratios;
}

}  // namespace ktune::detail
