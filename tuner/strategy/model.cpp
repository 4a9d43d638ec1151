#include "tuner/strategy/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ktune::detail {
namespace {

// The logarithm of each weight, and of the noise, has a standard normal prior around its usual one.
constexpr double usual_noise = 0.02;      // As a share of the scores' variance.
constexpr double least_variance = 1e-12;  // All scores may be equal.
/// Keeps the matrix positive definite, though its cells are rounded to floats.
constexpr double least_noise = 1e-4;
constexpr double longest_stride = 0.5;
constexpr double shortest_stride = 0.05;

/// (1 + d/16)^-16, a rational quadratic kernel. It is near exp(-d), and many times quicker.
Lanes correlation_at(Lanes distance) {
  Lanes power = 16 / (16 + distance);
  for (int squarings = 0; squarings < 4; ++squarings) power *= power;
  return power;
}

Lanes slope_at(Lanes distance) { return -correlation_at(distance) * 16 / (16 + distance); }

}  // namespace

Model::Model(const Features& features) : features_(features), known_(features, {}) {
  for (std::size_t feature = 0; feature < features.size(); ++feature)
    usual_.push_back(std::log(features.usual_weight(feature)));
  usual_.push_back(std::log(usual_noise));
  logarithms_ = usual_;
  strides_.assign(usual_.size(), longest_stride);
}

double Model::noise() const { return std::max(std::exp(logarithms_.back()), least_noise); }

std::vector<Lanes> Model::distances(const std::vector<float>& features, const FeatureTable& table,
                                    std::size_t groups) const {
  std::vector<Lanes> result(groups);
  const std::size_t width = weights_.size();
  const float* weights = weights_.data();
  const float* own = features.data();
  for (std::size_t group = 0; group < groups; ++group) {
    const Lanes* others = table.group(group);
    Lanes distance{};
    for (std::size_t feature = 0; feature < width; ++feature)
      distance += weights[feature] * feature_distance(others[feature], own[feature]);
    result[group] = distance;
  }
  return result;
}

std::vector<Lanes> Model::correlations(const std::vector<float>& features,
                                       const FeatureTable& table) const {
  std::vector<Lanes> result = distances(features, table, table.groups());
  for (Lanes& each : result) each = correlation_at(each);
  return result;
}

void Model::solve(const std::vector<double>& scores) {
  weights_.resize(features_.size());
  for (std::size_t feature = 0; feature < weights_.size(); ++feature)
    weights_[feature] = static_cast<float>(std::exp(logarithms_[feature]));
  const std::size_t count = known_.size();
  SquareMatrix matrix(count);
  if (slopes_.size() != count) slopes_ = SquareMatrix(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<Lanes> row = distances(known_.row(i), known_, i / lane_count + 1);
    for (std::size_t first = 0; first < i; first += lane_count) {
      const Lanes correlation = correlation_at(row[first / lane_count]);
      const Lanes slope = slope_at(row[first / lane_count]);
      for (std::size_t j = first; j < std::min(i, first + lane_count); ++j) {
        matrix[i][j] = correlation[j - first];
        slopes_[i][j] = slope[j - first];
      }
    }
    matrix[i][i] = 1 + noise();
  }
  factor_ = Cholesky(std::move(matrix));

  // Far from all that is known, the model expects the upper quartile. Such hope keeps it exploring.
  mean_ = scores[count / 4];
  surprises_ = scores;
  for (double& score : surprises_) score -= mean_;
  surprises_ = factor_.solve(std::move(surprises_));
  variance_ = std::inner_product(surprises_.begin(), surprises_.end(), surprises_.begin(), 0.0) /
                  static_cast<double>(count) +
              least_variance;
}

/// Of the logarithm of the weights' posterior density.
std::vector<double> Model::gradient() const {
  const std::size_t width = weights_.size();
  const SquareMatrix inverse = factor_.inverse();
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
      for (std::size_t j = first; j < std::min(i, first + lane_count); ++j)
        by_distance[j - first] = static_cast<float>(by_cell(j) * slopes_[i][j]);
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
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] -= logarithms_[i] - usual_[i];
  return slopes;
}

void Model::fit(const Scored& scored, std::size_t steps) {
  known_ = FeatureTable(features_, scored.configs);
  solve(scored.scores);
  for (std::size_t step = 0; step < steps; ++step) {
    // Resilient propagation: a stride grows while its slope keeps its sign.
    const std::vector<double> slopes = gradient();
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      const double length = std::abs(strides_[i]) * (slopes[i] * strides_[i] > 0 ? 1.2 : 0.5);
      strides_[i] = std::copysign(std::clamp(length, shortest_stride, longest_stride), slopes[i]);
      logarithms_[i] += strides_[i];
    }
    solve(scored.scores);
  }
}

}  // namespace ktune::detail
