#include "tuner/strategy/model.hpp"

#include <algorithm>
#include <cmath>

namespace ktune::detail {
namespace {

constexpr double usual_noise = 0.01;
constexpr double prior_spread = 1.0;
constexpr double longest_stride = 0.5;
constexpr double shortest_stride = 0.05;

}  // namespace

Model::Model(const Features& features) : features_(features), known_(features, {}) {
  for (std::size_t feature = 0; feature < features.size(); ++feature)
    usual_.push_back(std::log(features.usual_weight(feature)));
  usual_.push_back(std::log(usual_noise));
  logarithms_ = usual_;
  strides_.assign(usual_.size(), longest_stride);
}

double Model::noise() const { return std::exp(logarithms_.back()); }

std::vector<Lanes> Model::correlations(const std::vector<float>& point, const FeatureTable& table,
                                       std::size_t groups) const {
  std::vector<Lanes> result(groups);
  const std::size_t width = weights_.size();
  const float* weights = weights_.data();
  const float* own = point.data();
  for (std::size_t group = 0; group < groups; ++group) {
    const Lanes* others = table.group(group);
    Lanes distance{};
    for (std::size_t feature = 0; feature < width; ++feature)
      distance += weights[feature] * feature_distance(others[feature], own[feature]);
    // (1 + d/4)^-4, a rational quadratic kernel.
    Lanes power = 4 / (4 + distance);
    power *= power;
    result[group] = power * power;
  }
  return result;
}

void Model::solve(const std::vector<double>& scores) {
  weights_.resize(features_.size());
  for (std::size_t feature = 0; feature < weights_.size(); ++feature)
    weights_[feature] = static_cast<float>(std::exp(logarithms_[feature]));
  const std::size_t count = known_.size();
  correlations_ = Triangle(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<Lanes> row = correlations(known_.row(i), known_, i / lane_count + 1);
    for (std::size_t j = 0; j < i; ++j) correlations_[i][j] = row[j / lane_count][j % lane_count];
    correlations_[i][i] = 1 + noise();
  }
  factor_ = correlations_;
  factor_.factor();

  // Generalised least squares, in which a cluster of like points counts for little more than one.
  const std::vector<double> ones = factor_.solve(std::vector<double>(count, 1));
  surprises_ = factor_.solve(scores);
  mean_ = dot(ones.data(), surprises_.data(), count) / dot(ones.data(), ones.data(), count);
  for (std::size_t i = 0; i < count; ++i) surprises_[i] -= mean_ * ones[i];
  variance_ = dot(surprises_.data(), surprises_.data(), count) / static_cast<double>(count) + 1e-18;
}

/// Of the logarithm of the weights' posterior density.
std::vector<double> Model::gradient() const {
  const std::size_t width = weights_.size();
  const Triangle inverse = factor_.inverse();
  const std::vector<double> pull = factor_.solve_transposed(surprises_);
  std::vector<Lanes> sums(width);
  double by_noise = 0;
  for (std::size_t i = 0; i < known_.size(); ++i) {
    const auto by_cell = [&](std::size_t j) {
      return pull[i] * pull[j] / variance_ - inverse[i][j];
    };
    by_noise += by_cell(i) / 2;
    const std::vector<float> own = known_.row(i);
    for (std::size_t first = 0; first < i; first += lane_count) {
      Lanes by_distance{};
      for (std::size_t j = first; j < std::min(i, first + lane_count); ++j) {
        const auto correlation = static_cast<float>(correlations_[i][j]);
        by_distance[j - first] =
            -static_cast<float>(by_cell(j)) * correlation * std::sqrt(std::sqrt(correlation));
      }
      const Lanes* others = known_.group(first / lane_count);
      for (std::size_t feature = 0; feature < width; ++feature)
        sums[feature] += by_distance * feature_distance(others[feature], own[feature]);
    }
  }
  std::vector<double> slopes(width + 1);
  for (std::size_t feature = 0; feature < width; ++feature) {
    for (std::size_t lane = 0; lane < lane_count; ++lane)
      slopes[feature] += sums[feature][lane] * weights_[feature];
  }
  slopes.back() = by_noise * noise();
  for (std::size_t i = 0; i < slopes.size(); ++i)
    slopes[i] -= (logarithms_[i] - usual_[i]) / (prior_spread * prior_spread);
  return slopes;
}

void Model::fit(std::span<const std::size_t> points, const std::vector<double>& scores,
                std::size_t steps) {
  known_ = FeatureTable(features_, points);
  solve(scores);
  for (std::size_t step = 0; step < steps; ++step) {
    // Resilient propagation: a stride grows while its slope keeps its sign.
    const std::vector<double> slopes = gradient();
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      const double length = std::abs(strides_[i]) * (slopes[i] * strides_[i] > 0 ? 1.2 : 0.5);
      strides_[i] = std::copysign(std::clamp(length, shortest_stride, longest_stride), slopes[i]);
      logarithms_[i] += strides_[i];
    }
    solve(scores);
  }
}

}  // namespace ktune::detail
