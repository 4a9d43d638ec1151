#include "tuner/strategy/guided.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tuner/strategy/forecast.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t least_outcomes = 5;
constexpr std::size_t least_hinted_outcomes = 4;
/// Far from all that is known, the model expects the upper quartile. Such hope keeps it exploring.
constexpr double hope = 0.25;

// Cheap trials teach as much as dear ones, but the optimum may be dear. So a gain is divided by its
// cost for this many outcomes, and then ever less so until there are twice as many.
constexpr double thrifty_outcomes = 32;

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

Guided::Guided(const ConfigList& configs, std::uint64_t seed, std::span<const Prior> priors)
    : features_(configs),
      neighbours_(configs),
      hints_(features_, priors),
      costs_(features_, priors),
      model_(features_, hope),
      random_(seed),
      untried_(configs.count, random_.next()) {}

void Guided::claim(std::size_t index) {
  if (!untried_.take(index)) return;
  taken_.push_back(index);
  awaited_.push_back(index);
}

void Guided::tell(const Tried& outcome) {
  claim(outcome.index);
  std::erase(awaited_, outcome.index);
  history_.add(outcome.index, outcome.time);
  costs_.add(outcome);
  has_news_ = true;
  // The more outcomes there are, the less one of them changes the weights.
  constexpr double outcomes_with_a_step_each = 32;
  steps_due_ += std::min(1.0, outcomes_with_a_step_each / static_cast<double>(history_.size()));
}

double Guided::crowding(std::size_t index) const {
  double sum = taken_.empty() ? 1 : 0;
  for (const std::size_t other : recent(taken_))
    sum += std::exp(-static_cast<double>(neighbours_.changes(index, other)) / 2);
  return sum;
}

std::size_t Guided::scout() {
  std::pair<double, std::size_t> best{HUGE_VAL, 0};
  for (const std::size_t index : untried_.draw(most_recent)) {
    const double cost = crowding(index) * costs_.of(index) /
                        std::pow(uneven_discount, features_.uneven_values(index));
    if (cost <= best.first) best = {cost, index};
  }
  return best.second;
}

void Guided::learn() {
  if (!std::exchange(has_news_, false)) return;
  learnt_ = history_.scored(most_modelled);
  const double steps = std::floor(steps_due_);
  steps_due_ -= steps;
  std::vector<std::vector<double>> hints(hints_.size());
  hints_.prepare(learnt_.configs);
  for (std::size_t prior = 0; prior < hints.size(); ++prior) {
    for (const std::size_t index : learnt_.configs) hints[prior].push_back(hints_.of(index)[prior]);
  }
  model_.fit(learnt_, static_cast<std::size_t>(std::min(steps, most_steps)), std::move(hints));
}

std::vector<double> Guided::hinted(std::span<const std::size_t> configs) {
  std::vector<double> sums(configs.size());
  hints_.prepare(configs);
  for (std::size_t i = 0; i < configs.size() && hints_.size() != 0; ++i) {
    const std::vector<double>& own = hints_.of(configs[i]);
    sums[i] = std::inner_product(own.begin(), own.end(), model_.trust().begin(), 0.0);
  }
  return sums;
}

std::size_t Guided::follow_hints() {
  const std::vector<std::size_t> pool = candidates();
  hints_.prepare(pool);
  // The priors' mean has the first say, and then each of them in turn has most of it.
  constexpr double own_share = 0.7;
  constexpr double crowding_weight = 0.3;
  const std::size_t turn = first_choices_ % (hints_.size() + 1);
  return std::ranges::max(pool, {}, [&](std::size_t index) {
    const std::vector<double>& own = hints_.of(index);
    const double mean =
        std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(own.size());
    return (turn == 0 ? mean : std::lerp(mean, own[turn - 1], own_share)) -
           crowding_weight * crowding(index);
  });
}

std::vector<std::size_t> Guided::candidates() {
  std::vector<std::size_t> pool = untried_.draw(stranger_count);
  pool.insert(pool.end(), runners_up_.begin(), runners_up_.end());
  std::map<std::size_t, std::vector<std::size_t>> current;
  std::vector<std::size_t> leaders = hints_.leaders();
  pool.insert(pool.end(), leaders.begin(), leaders.end());
  std::copy_n(learnt_.configs.begin(), std::min(leader_count, learnt_.configs.size()),
              std::back_inserter(leaders));
  for (const std::size_t leader : leaders) {
    if (current.contains(leader)) continue;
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
  const double thrift =
      std::clamp(2 - static_cast<double>(history_.size()) / thrifty_outcomes, 0.0, 1.0);
  std::vector<double> prices(pool.size());
  std::ranges::transform(pool, prices.begin(),
                         [&](std::size_t index) { return std::pow(costs_.of(index), thrift); });
  std::vector<double> gains(pool.size());
  std::ranges::copy(recent(awaited_), std::back_inserter(pool));

  Forecast forecast(model_, pool, hinted(pool));
  double best = learnt_.scores.front();
  const auto assume = [&](std::size_t index) {
    forecast.assume(index);
    best = std::max(best, forecast.mean(index));
  };
  for (std::size_t index = gains.size(); index < pool.size(); ++index) assume(index);

  for (std::size_t left = count; left > 0; --left) {
    favours_even_ = !favours_even_;
    for (std::size_t index = 0; index < gains.size(); ++index) {
      gains[index] = untried_.has(pool[index])
                         ? forecast.improvement(index, best) *
                               (favours_even_ ? discounts[index] : 1) / prices[index]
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
    const bool has_hints = hints_.size() != 0;
    if (history_.size() < (has_hints ? least_hinted_outcomes : least_outcomes) ||
        !history_.has_time()) {
      // Hints can only be judged beside trials that they do not favour, so every third is one.
      claim(batch.emplace_back(has_hints && first_choices_ % 3 != 2 ? follow_hints() : scout()));
      ++first_choices_;
    } else {
      choose(std::min(count - batch.size(), largest_batch), batch);
    }
  }
  return batch;
}

}  // namespace ktune::detail
