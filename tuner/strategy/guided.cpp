#include "tuner/strategy/guided.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tuner/strategy/forecast.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t least_outcomes = 5;

// Hardware tends to like powers of two, but not always. So every other choice counts each value
// that is not one against a configuration, and the choices between leave it all to the model.
constexpr double uneven_discount = 0.3;

// These bound the cost of a choice, whatever the size of the space and the length of the search.
constexpr std::size_t most_modelled = 192;
constexpr std::size_t most_recent = 64;
constexpr std::size_t largest_batch = 32;
constexpr double most_steps = 8;
constexpr std::size_t leader_count = 8;
constexpr std::size_t neighbours_each = 48;
constexpr std::size_t stranger_count = 256;
constexpr std::size_t runner_up_count = 96;

std::span<const std::size_t> recent(const std::vector<std::size_t>& configs) {
  return std::span(configs).last(std::min(configs.size(), most_recent));
}

}  // namespace

Guided::Guided(const ConfigList& configs, std::uint64_t seed)
    : features_(configs),
      neighbours_(configs),
      model_(features_),
      random_(seed),
      untried_(configs.count, random_.next()) {}

void Guided::claim(std::size_t index) {
  if (!untried_.take(index)) return;
  taken_.push_back(index);
  awaited_.push_back(index);
}

void Guided::tell(std::size_t index, std::optional<double> time) {
  claim(index);
  std::erase(awaited_, index);
  history_.add(index, time);
  has_news_ = true;
  // The more outcomes there are, the less one of them changes the weights.
  constexpr double outcomes_with_a_step_each = 32;
  steps_due_ += std::min(1.0, outcomes_with_a_step_each / static_cast<double>(history_.size()));
}

std::size_t Guided::scout() {
  std::pair<double, std::size_t> best{HUGE_VAL, 0};
  for (const std::size_t index : untried_.draw(most_recent)) {
    double crowding = taken_.empty() ? 1 : 0;
    for (const std::size_t other : recent(taken_))
      crowding += std::exp(-static_cast<double>(neighbours_.changes(index, other)) / 2);
    const double cost = crowding / std::pow(uneven_discount, features_.uneven_values(index));
    if (cost <= best.first) best = {cost, index};
  }
  return best.second;
}

void Guided::learn() {
  if (!std::exchange(has_news_, false)) return;
  learnt_ = history_.scored(most_modelled);
  const double steps = std::floor(steps_due_);
  steps_due_ -= steps;
  model_.fit(learnt_, static_cast<std::size_t>(std::min(steps, most_steps)));
}

std::vector<std::size_t> Guided::candidates() {
  std::vector<std::size_t> pool = untried_.draw(stranger_count);
  pool.insert(pool.end(), runners_up_.begin(), runners_up_.end());
  std::map<std::size_t, std::vector<std::size_t>> current;
  for (std::size_t rank = 0; rank < std::min(leader_count, learnt_.configs.size()); ++rank) {
    const std::size_t leader = learnt_.configs[rank];
    std::vector<std::size_t>& near = current[leader] = std::move(near_best_[leader]);
    if (near.empty()) near = neighbours_.nearest(leader, neighbours_each, random_);
    pool.insert(pool.end(), near.begin(), near.end());
  }
  near_best_ = std::move(current);
  std::erase_if(pool, [&](std::size_t index) { return !untried_.has(index); });
  std::ranges::sort(pool);
  pool.erase(std::ranges::unique(pool).begin(), pool.end());
  return pool;
}

void Guided::choose(std::size_t count, std::vector<std::size_t>& batch) {
  learn();
  std::vector<std::size_t> pool = candidates();
  std::vector<double> discounts(pool.size());
  std::ranges::transform(pool, discounts.begin(), [&](std::size_t index) {
    return std::pow(uneven_discount, features_.uneven_values(index));
  });
  std::vector<double> gains(pool.size());
  std::ranges::copy(recent(awaited_), std::back_inserter(pool));

  Forecast forecast(model_, pool);
  double best = learnt_.scores.front();
  const auto assume = [&](std::size_t index) {
    forecast.assume(index);
    best = std::max(best, forecast.mean(index));
  };
  for (std::size_t index = gains.size(); index < pool.size(); ++index) assume(index);

  for (std::size_t left = count; left > 0; --left) {
    favours_even_ = !favours_even_;
    for (std::size_t index = 0; index < gains.size(); ++index) {
      gains[index] = untried_.has(pool[index]) ? forecast.improvement(index, best) *
                                                     (favours_even_ ? discounts[index] : 1)
                                               : -1;
    }
    const std::size_t pick = std::ranges::max_element(gains) - gains.begin();
    batch.push_back(pool[pick]);
    claim(pool[pick]);
    if (left > 1) assume(pick);
  }

  std::vector<std::size_t> order(gains.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return gains[index]; });
  runners_up_.resize(std::min(order.size(), runner_up_count));
  for (std::size_t i = 0; i < runners_up_.size(); ++i) runners_up_[i] = pool[order[i]];
}

std::vector<std::size_t> Guided::propose(std::size_t count) {
  count = std::min(count, untried_.size());
  std::vector<std::size_t> batch;
  while (batch.size() < count) {
    if (history_.size() < least_outcomes || !history_.has_time()) {
      claim(batch.emplace_back(scout()));
    } else {
      choose(std::min(count - batch.size(), largest_batch), batch);
    }
  }
  return batch;
}

}  // namespace ktune::detail
