#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tuner/strategy/cholesky.hpp"
#include "tuner/strategy/feature_table.hpp"
#include "tuner/strategy/history.hpp"

namespace ktune::detail {

/// A Gaussian process over configurations. The correlation of two configurations' scores falls with
/// a weighted sum of their features' distances, and the weights are learnt.
class Model {
 public:
  /// Far from all that is known, it expects the score that the share `hope` of the known ones beat.
  Model(const Features& features, double hope);

  /// Takes these scores in place of any earlier ones, and moves the weights `steps` steps towards
  /// the most probable ones. `hints` has, for each of some like problems, its scores of the same
  /// configurations.
  void fit(const Scored& scored, std::size_t steps, std::vector<std::vector<double>> hints = {});

  /// The share of each like problem's scores that it expects to find in this one's. What it says
  /// otherwise is of the rest.
  const std::vector<double>& trust() const { return trust_; }
  std::vector<double> means(std::span<const std::size_t> configs) const;

 private:
  friend class Forecast;

  /// From the configuration with these features to the first `groups` groups of the table.
  std::vector<Lanes> distances(const std::vector<float>& features, const FeatureTable& table,
                               std::size_t groups) const;
  std::vector<Lanes> correlations(const std::vector<float>& features,
                                  const FeatureTable& table) const;
  void solve(const std::vector<double>& scores);
  void weigh_hints(const std::vector<double>& scores);
  std::vector<double> gradient() const;
  double noise() const;

  const Features& features_;
  double hope_;
  // The logarithms of each feature's weight and, last, of the noise.
  std::vector<double> usual_;
  std::vector<double> logarithms_;
  std::vector<double> strides_;  ///< The last step of each, with its sign.
  std::vector<float> weights_;

  std::vector<std::vector<double>> hints_;
  std::vector<double> trust_;
  FeatureTable known_;
  SquareMatrix slopes_;            ///< Of their correlations, as their distances grow.
  Cholesky factor_;                ///< Of their correlations, with the noise.
  std::vector<double> surprises_;  ///< The scores less their mean, whitened by the factor.
  double mean_ = 0;
  double variance_ = 1;
};

}  // namespace ktune::detail
