#include "tuner/strategy/guided.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "tuner/strategy/forecast.hpp"
#include "tuner/strategy/neighbours.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t first_outcomes = 10;
constexpr std::size_t most_modelled = 192;
constexpr std::size_t most_awaited = 64;
constexpr std::size_t largest_batch = 32;
constexpr std::size_t leaders = 4;
constexpr std::size_t neighbours_each = 128;
constexpr std::size_t strangers = 384;
constexpr std::size_t runners_up = 128;

}  // namespace

Guided::Guided(const Points& points, std::uint64_t seed)
    : points_(points),
      features_(points),
      model_(features_),
      random_(seed),
      untried_(points.count, random_.next()) {}

void Guided::claim(std::size_t point) {
  if (untried_.take(point)) awaited_.push_back(point);
}

void Guided::tell(std::size_t point, std::optional<double> time) {
  if (!untried_.take(point)) std::erase(awaited_, point);
  const Outcome outcome{point, time && *time > 0 ? *time : std::numeric_limits<double>::infinity()};
  outcomes_.insert(std::ranges::upper_bound(outcomes_, outcome.time, {}, &Outcome::time), outcome);
  ++unlearnt_;
}

void Guided::learn() {
  if (unlearnt_ == 0) return;
  std::vector<std::size_t> known;
  std::vector<double> scores;
  const std::size_t count = std::min(outcomes_.size(), most_modelled);
  const std::size_t half = count / 2;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t rank =
        i < half ? i : half + (i - half) * (outcomes_.size() - half) / (count - half);
    known.push_back(outcomes_[rank].point);
    scores.push_back(outcomes_.front().time / outcomes_[rank].time);
  }
  best_score_ = scores.front();
  model_.fit(known, scores, std::min<std::size_t>(unlearnt_, 12));
  unlearnt_ = 0;
}

std::vector<std::size_t> Guided::candidates() {
  std::vector<std::size_t> pool = untried_.draw(strangers);
  pool.insert(pool.end(), runners_up_.begin(), runners_up_.end());
  std::map<std::size_t, std::vector<std::size_t>> current;
  for (std::size_t rank = 0; rank < leaders; ++rank) {
    const std::size_t leader = outcomes_[rank].point;
    std::vector<std::size_t>& near = current[leader] = std::move(neighbours_[leader]);
    if (near.empty()) near = nearest_points(points_, leader, neighbours_each, random_.next());
    pool.insert(pool.end(), near.begin(), near.end());
  }
  neighbours_ = std::move(current);
  std::erase_if(pool, [&](std::size_t point) { return !untried_.has(point); });
  std::ranges::sort(pool);
  pool.erase(std::unique(pool.begin(), pool.end()), pool.end());
  return pool;
}

void Guided::choose(std::size_t count, std::vector<std::size_t>& batch) {
  learn();
  std::vector<std::size_t> pool = candidates();
  const std::size_t choices = pool.size();
  pool.insert(pool.end(),
              awaited_.end() - static_cast<std::ptrdiff_t>(std::min(awaited_.size(), most_awaited)),
              awaited_.end());
  Forecast forecast(model_, pool);
  double best = best_score_;
  const auto assume = [&](std::size_t index) {
    forecast.assume(index);
    best = std::max(best, forecast.mean(index));
  };
  for (std::size_t index = choices; index < pool.size(); ++index) assume(index);

  std::vector<double> gains(choices);
  for (std::size_t left = count; left > 0; --left) {
    const bool local = ++chosen_ % 3 == 0;
    std::pair<bool, double> most{false, -1};
    std::size_t pick = 0;
    for (std::size_t index = 0; index < choices; ++index) {
      gains[index] = -1;
      if (!untried_.has(pool[index])) continue;
      gains[index] = std::max(0.0, forecast.improvement(index, best));
      const std::pair merit(
          local && changes_between(points_, outcomes_.front().point, pool[index]) == 1,
          gains[index]);
      if (merit > most) most = merit, pick = index;
    }
    batch.push_back(pool[pick]);
    claim(pool[pick]);
    if (left > 1) assume(pick);
  }

  std::vector<std::size_t> order(choices);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return gains[index]; });
  runners_up_.resize(std::min(choices, runners_up));
  for (std::size_t i = 0; i < runners_up_.size(); ++i) runners_up_[i] = pool[order[i]];
}

std::vector<std::size_t> Guided::propose(std::size_t count) {
  count = std::min(count, untried_.size());
  std::vector<std::size_t> batch;
  if (outcomes_.size() < first_outcomes || std::isinf(outcomes_.front().time)) {
    batch = untried_.draw(count);
    for (const std::size_t point : batch) claim(point);
  }
  while (batch.size() < count) choose(std::min(count - batch.size(), largest_batch), batch);
  return batch;
}

}  // namespace ktune::detail
