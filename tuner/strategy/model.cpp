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
/// With hints, the variance is estimated as if it had been the usual one in so many more outcomes.
constexpr double imagined_outcomes = 2;
constexpr double usual_variance = 0.15;  // About that of scores that come from ranks.
/// How strongly the trust in a hint is drawn to where it started.
constexpr double firmness = 0.5;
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

Model::Model(const Features& features, double hope)
    : features_(features), hope_(hope), known_(features, {}) {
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

  surprises_ = scores;
  weigh_hints(scores);
  for (std::size_t hint = 0; hint < hints_.size(); ++hint) {
    for (std::size_t i = 0; i < count; ++i) surprises_[i] -= trust_[hint] * hints_[hint][i];
  }
  std::vector<double> sorted = surprises_;
  std::ranges::sort(sorted, std::greater());
  mean_ = sorted[static_cast<std::size_t>(static_cast<double>(count) * hope_)];
  for (double& score : surprises_) score -= mean_;
  surprises_ = factor_.solve(std::move(surprises_));
  const double unexplained =
      std::inner_product(surprises_.begin(), surprises_.end(), surprises_.begin(), 0.0);
  // Hints may explain the first few scores by chance.
  const double imagined = hints_.empty() ? 0 : imagined_outcomes;
  variance_ = (unexplained + imagined * usual_variance) / (static_cast<double>(count) + imagined) +
              least_variance;
}

/// A regression of the scores on the hints and a constant, under the process's own correlations.
/// The shares start out equal, with a sum of 1. That of a misleading hint turns negative.
void Model::weigh_hints(const std::vector<double>& scores) {
  const std::size_t count = hints_.size();
  if (count == 0) return;
  std::vector<std::vector<double>> columns;
  columns.reserve(count + 1);
  for (const std::vector<double>& hint : hints_) columns.push_back(factor_.solve(hint));
  columns.push_back(factor_.solve(std::vector<double>(scores.size(), 1)));
  const std::vector<double> target = factor_.solve(scores);
  const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  SquareMatrix products(count + 1);
  std::vector<double> sums(count + 1);
  for (std::size_t i = 0; i <= count; ++i) {
    for (std::size_t j = 0; j <= i; ++j) products[i][j] = dot(columns[i], columns[j]);
    sums[i] = dot(columns[i], target);
    if (i == count) break;
    products[i][i] += firmness;
    sums[i] += firmness / static_cast<double>(count);
  }
  const Cholesky factor(std::move(products));
  trust_ = factor.solve_transposed(factor.solve(std::move(sums)));
  trust_.pop_back();
}

std::vector<double> Model::means(std::span<const std::size_t> configs) const {
  const FeatureTable table(features_, configs);
  const std::vector<double> pull = factor_.solve_transposed(surprises_);
  std::vector<double> result(configs.size(), mean_);
  for (std::size_t known = 0; known < known_.size(); ++known) {
    const std::vector<Lanes> row = correlations(known_.row(known), table);
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] += pull[known] * row[i / lane_count][i % lane_count];
  }
  return result;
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

void Model::fit(const Scored& scored, std::size_t steps, std::vector<std::vector<double>> hints) {
  hints_ = std::move(hints);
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
