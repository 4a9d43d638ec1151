#include "tuner/strategy/costs.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/strategy/cholesky.hpp"

namespace ktune::detail {

Costs::Costs(const Features& features, std::span<const Prior> priors) : features_(features) {
  for (std::size_t feature = 0; feature < features.size(); ++feature) {
    if (!features.is_identity(feature)) used_.push_back(feature);
  }
  for (const Prior& prior : priors) {
    groups_.emplace_back();
    constexpr std::size_t most_of_a_prior = 256;
    for (std::size_t i = 0; i < prior.size(); i += prior.size() / most_of_a_prior + 1)
      add(prior[i]);
  }
  groups_.emplace_back();
  fit();
}

void Costs::add(const Tried& trial) {
  // A failure may have ended early.
  if (!trial.time || !(trial.cost > 0) || !std::isfinite(trial.cost)) return;
  groups_.back().configs.push_back(trial.index);
  groups_.back().logarithms.push_back(std::log(trial.cost));
}

void Costs::fit() {
  constexpr double shrinkage = 0.3;
  // A compile that the machine held up, or that a cache served, says little.
  constexpr double widest_deviation = 2.5;
  const std::size_t width = used_.size();
  SquareMatrix products(width);
  std::vector<double> sums(width);
  for (const Group& group : groups_) {
    const std::size_t count = group.configs.size();
    if (count < 2) continue;
    std::vector<double> sorted = group.logarithms;
    std::ranges::sort(sorted);
    std::vector<double> means(width);
    for (std::size_t i = 0; i < width; ++i) {
      for (const std::size_t config : group.configs) means[i] += features_.of(config, used_[i]);
      means[i] /= static_cast<double>(count);
    }
    std::vector<double> row(width);
    for (std::size_t trial = 0; trial < count; ++trial) {
      const double deviation = std::clamp(group.logarithms[trial] - sorted[count / 2],
                                          -widest_deviation, widest_deviation);
      for (std::size_t i = 0; i < width; ++i) {
        row[i] = features_.of(group.configs[trial], used_[i]) - means[i];
        sums[i] += row[i] * deviation;
        for (std::size_t j = 0; j <= i; ++j) products[i][j] += row[i] * row[j];
      }
    }
  }
  for (std::size_t i = 0; i < width; ++i) products[i][i] += shrinkage;
  if (width != 0) {
    const Cholesky factor(std::move(products));
    slopes_ = factor.solve_transposed(factor.solve(std::move(sums)));
  }
  fitted_ = groups_.back().configs.size();
}

double Costs::of(std::size_t index) {
  if (groups_.back().configs.size() > fitted_ + fitted_ / 8) fit();
  double logarithm = 0;
  for (std::size_t i = 0; i < slopes_.size(); ++i)
    logarithm += slopes_[i] * (features_.of(index, used_[i]) - 0.5);
  return std::exp(logarithm);
}

}  // namespace ktune::detail
