#include "core/work/space/enumerator.hpp"

#include <algorithm>
#include <ktune/error.hpp>
#include <numeric>
#include <ranges>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

constexpr double most_verdicts = 4e6;
constexpr double most_verdicts_in_all = 1e8;
// A forecast costs several evaluations, so it must stand to save many.
constexpr double least_combinations_to_forecast = 10'000;
constexpr double least_combinations_foreseen = 8;
constexpr std::size_t most_tests = 4096;
constexpr std::uint64_t steps_between_looks = 4096;

}  // namespace

Enumerator::Enumerator(const std::vector<Choice>& parameters, std::vector<Condition> conditions,
                       Order order, Watch& watch)
    : watch_(watch), position_(std::max<std::size_t>(parameters.size(), 1)) {
  for (const Choice& parameter : parameters)
    counts_.push_back(static_cast<std::uint32_t>(parameter.values.size()));
  tests_.reserve(conditions.size());
  for (Condition& condition : conditions) tests_.push_back({std::move(condition)});

  std::vector<std::size_t> sequence(counts_.size());
  std::iota(sequence.begin(), sequence.end(), 0);
  if (order == Order::quickest) sequence = quickest_order();
  std::vector<std::size_t> depth_of(counts_.size());
  for (const std::size_t parameter : sequence) {
    depth_of[parameter] = levels_.size();
    levels_.push_back({parameter});
  }
  // With no parameter at all there is still one combination to test.
  if (levels_.empty()) levels_.push_back({0});
  counts_.resize(position_.size(), 1);
  for (std::size_t test = 0; test < tests_.size(); ++test) {
    std::size_t depth = 0;
    for (const std::size_t parameter : tests_[test].condition.parameters)
      depth = std::max(depth, depth_of[parameter]);
    levels_[depth].tests.push_back(test);
  }
  for (std::size_t test = 0; test < conditions.size(); ++test) add_forecasts(test, depth_of);
  if (order == Order::quickest) make_room_for_verdicts();
}

void Enumerator::add_forecasts(std::size_t whole, const std::vector<std::size_t>& depth_of) {
  std::vector<std::size_t> parameters = tests_[whole].condition.parameters;
  double left = 1;
  for (const std::size_t parameter : parameters) left *= counts_[parameter];
  if (!tests_[whole].condition.may_hold || left < least_combinations_to_forecast) return;
  std::ranges::sort(parameters, {}, [&](std::size_t parameter) { return depth_of[parameter]; });
  std::vector<std::size_t> given;
  for (const std::size_t parameter : parameters) {
    given.push_back(parameter);
    left /= counts_[parameter];
    if (left < least_combinations_foreseen || tests_.size() >= most_tests) return;
    const auto holds = [this, whole, given](ConfigList::Position position) {
      return tests_[whole].condition.may_hold(position, given);
    };
    levels_[depth_of[parameter]].forecasts.push_back(tests_.size());
    tests_.push_back({.condition = {given, holds}, .whole = whole});
  }
}

void Enumerator::make_room_for_verdicts() {
  double room = most_verdicts_in_all;
  for (Test& test : tests_) {
    double combinations = 1;
    for (const std::size_t parameter : test.condition.parameters)
      combinations *= counts_[parameter];
    if (combinations > std::min(most_verdicts, room)) continue;
    room -= combinations;
    test.verdicts.resize(static_cast<std::size_t>(combinations));
  }
}

std::vector<std::size_t> Enumerator::quickest_order() const {
  std::vector<std::size_t> sequence;
  std::vector<const Condition*> open;
  open.reserve(tests_.size());
  for (const Test& test : tests_) open.push_back(&test.condition);
  const auto cost = [&](const Condition* condition) {
    double combinations = 1;
    for (const std::size_t parameter : condition->parameters)
      combinations *= contains(sequence, parameter) ? 1 : counts_[parameter];
    return combinations;
  };
  while (!open.empty()) {
    const auto cheapest = std::ranges::min_element(open, {}, cost);
    for (const std::size_t parameter : (*cheapest)->parameters) add_once(sequence, parameter);
    open.erase(cheapest);
  }
  for (std::size_t parameter = 0; parameter < counts_.size(); ++parameter)
    add_once(sequence, parameter);
  return sequence;
}

Enumerator::Verdict Enumerator::verdict(Test& test) {
  if (test.doomed_at != none) return Verdict::broken;
  Verdict forgotten = Verdict::unknown;
  std::size_t index = 0;
  for (const std::size_t parameter : test.condition.parameters)
    index = index * counts_[parameter] + position_[parameter];
  Verdict& known = test.verdicts.empty() ? forgotten : test.verdicts[index];
  if (known != Verdict::unknown) return known;
  try {
    known = test.condition.holds(position_) ? Verdict::holds : Verdict::broken;
  } catch (const InputError&) {
    known = Verdict::faulty;
  }
  if (watch_.has_run_out()) last_step_ = 0;
  return known;
}

Enumerator::Verdict Enumerator::verdict(const Level& level) {
  if (++steps_ % steps_between_looks == 0 && watch_.has_run_out()) last_step_ = 0;
  Verdict worst = Verdict::holds;
  for (const std::size_t test : level.tests) {
    worst = std::max(worst, verdict(tests_[test]));
    if (worst == Verdict::broken) break;
  }
  return worst;
}

bool Enumerator::foresees_failure(std::size_t depth) {
  for (const std::size_t forecast : levels_[depth].forecasts) {
    Test& test = tests_[forecast];
    std::size_t& doomed_at = tests_[test.whole].doomed_at;
    if (doomed_at < depth) continue;
    const bool fails = verdict(test) == Verdict::broken;
    if (fails && skips_) return true;
    doomed_at = fails ? depth : none;
  }
  return false;
}

bool Enumerator::complete(bool faulty, const Visit& visit) const {
  for (std::size_t test = 0; faulty && test < tests_.size(); ++test)
    tests_[test].condition.holds(position_);  // One of them throws.
  return visit(position_);
}

bool Enumerator::descend(std::size_t depth, bool faulty, const Visit& visit,
                         std::mt19937_64* random) {
  if (depth == levels_.size()) return complete(faulty, visit);
  const Level& level = levels_[depth];
  const std::uint32_t count = counts_[level.parameter];
  std::uint32_t& value = position_[level.parameter];
  value = random == nullptr ? 0 : static_cast<std::uint32_t>((*random)() % count);
  for (std::uint32_t left = count; left > 0; --left, value = value + 1 == count ? 0 : value + 1) {
    if (steps_ >= last_step_) return false;
    const Verdict found = verdict(level);
    if (found == Verdict::broken || (!level.forecasts.empty() && foresees_failure(depth))) continue;
    if (!descend(depth + 1, faulty || found == Verdict::faulty, visit, random)) return false;
  }
  return true;
}

bool Enumerator::walk(const Visit& visit, std::uint64_t most_steps, std::mt19937_64* random) {
  last_step_ = watch_.has_run_out() ? 0 : steps_ + most_steps;
  const bool has_ended = descend(0, false, visit, random);
  for (Test& test : tests_) test.doomed_at = none;
  return has_ended;
}

double Enumerator::share_walked() const {
  double share = 0;
  for (const Level& level : levels_ | std::views::reverse)
    share = (position_[level.parameter] + share) / counts_[level.parameter];
  return share;
}

void Enumerator::draw(const Visit& visit, std::mt19937_64& random) {
  Verdict worst = Verdict::holds;
  for (const Level& level : levels_) {
    position_[level.parameter] = static_cast<std::uint32_t>(random() % counts_[level.parameter]);
    worst = std::max(worst, verdict(level));
    if (worst == Verdict::broken) return;
  }
  complete(worst == Verdict::faulty, visit);
}

}  // namespace ktune::detail
