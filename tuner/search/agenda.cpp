#include "tuner/search/agenda.hpp"

#include <algorithm>
#include <cmath>

namespace ktune::detail {
namespace {

/// Of the trials from another space, so many of the best are taken up again.
constexpr std::size_t carried_over = 4;

}  // namespace

Agenda::Agenda(std::unique_ptr<Strategy> strategy, std::size_t budget,
               const std::vector<std::size_t>& first, std::vector<Recalled> recalled)
    : strategy_(std::move(strategy)), budget_(budget) {
  std::set<std::size_t> taken;
  const auto take = [&](std::size_t point) {
    if (first_.size() >= budget_ || !taken.insert(point).second) return;
    first_.push_back(point);
    if (!told_.contains(point)) strategy_->claim(point);
  };
  // A strategy that does not learn retraces its own steps, and meets the stored trials on its way.
  if (!learns()) recalled.clear();
  for (const Recalled& trial : recalled) tell(trial.point, trial.time);
  take(first.front());

  std::vector<Recalled> others;
  std::ranges::remove_copy_if(recalled, std::back_inserter(others), &Recalled::same_space);
  std::erase_if(recalled, [](const Recalled& trial) { return !trial.same_space; });
  const auto time = [](const Recalled& trial) { return trial.time.value_or(INFINITY); };
  if (recalled.size() > budget_) std::ranges::stable_sort(recalled, {}, time);
  std::ranges::stable_sort(others, {}, time);
  others.resize(std::min(others.size(), carried_over));
  for (const Recalled& trial : others) {
    if (trial.time) take(trial.point);
  }
  for (const Recalled& trial : recalled) take(trial.point);
  std::ranges::for_each(first, take);
}

std::vector<std::size_t> Agenda::next(std::size_t count) {
  count = std::min(count, budget_ - given_);
  std::vector<std::size_t> points;
  for (; points.size() < count && !first_.empty(); first_.pop_front())
    points.push_back(first_.front());
  if (points.size() < count)
    std::ranges::copy(strategy_->propose(count - points.size()), std::back_inserter(points));
  given_ += points.size();
  return points;
}

void Agenda::tell(std::size_t point, std::optional<double> time) {
  if (told_.insert(point).second) strategy_->tell(point, time);
}

}  // namespace ktune::detail
