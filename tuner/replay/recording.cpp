#include "tuner/replay/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ktune/error.hpp>
#include <numeric>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_distinct_values = 2'000'000;
constexpr std::size_t most_columns = 256;

void settle(Recorded& outcome) {
  constexpr double failure_mark = 1e20;  // Older releases of Kernel Tuner give a failure this time.
  const bool has_cost = outcome.compile_ms > 0 && outcome.compile_ms < failure_mark;
  if (!has_cost) outcome.compile_ms = 0;
  const bool ran = outcome.status == Trial::Status::ok || outcome.status == Trial::Status::pruned;
  if (ran && outcome.time_ms && *outcome.time_ms > 0 && *outcome.time_ms < failure_mark) return;
  if (outcome.reason.empty()) {
    outcome.reason = !ran              ? "it is recorded as failed"
                     : outcome.time_ms ? fmt::format("its recorded time is {}", *outcome.time_ms)
                                       : "it has no recorded time";
  }
  if (ran) outcome.status = Trial::Status::launch_error;
  outcome.time_ms.reset();
}

/// Of the rows of one configuration.
Recorded merged(std::span<const std::size_t> rows, const std::vector<Recorded>& outcomes) {
  std::map<double, std::size_t> timed;
  for (const std::size_t row : rows) {
    if (const std::optional<double> time = outcomes[row].time_ms) timed.emplace(*time, row);
  }
  if (timed.empty()) return outcomes[rows.front()];
  const auto middle = [&](std::size_t rank) {
    return std::next(timed.begin(), static_cast<std::ptrdiff_t>(rank / 2));
  };
  Recorded outcome = outcomes[middle(timed.size() - 1)->second];
  outcome.time_ms = std::midpoint(middle(timed.size() - 1)->first, middle(timed.size())->first);
  return outcome;
}

}  // namespace

Trial Recording::trial(std::size_t index) const {
  const Recorded& outcome = outcomes[index];
  return {.config = configs.config(index),
          .status = outcome.status,
          .time_ms = outcome.time_ms,
          .reason = outcome.reason,
          .compile_ms = outcome.compile_ms};
}

void Recorder::add(const Values& config, Recorded outcome) {
  std::vector<Choice>& parameters = rows_.configs.parameters;
  if (rows_.configs.count == most_rows)
    throw InputError(fmt::format("a recorded space may have at most {} rows", most_rows));
  if (config.size() > most_columns)
    throw InputError(fmt::format("a recorded space may have at most {} parameters", most_columns));
  if (rows_.configs.count == 0) {
    for (const auto& [name, value] : config) parameters.push_back({name, {}});
    indices_.resize(parameters.size());
  }
  std::vector<std::uint32_t> position;
  for (Choice& parameter : parameters) {
    const auto value = config.find(parameter.name);
    if (value == config.end())
      throw InputError(fmt::format("it lacks the parameter \"{}\"", parameter.name));
    const auto [entry, is_new] = indices_[position.size()].try_emplace(
        value->second.variant(), static_cast<std::uint32_t>(parameter.values.size()));
    if (is_new) parameter.values.push_back(value->second);
    if (is_new && ++distinct_values_ > most_distinct_values) {
      throw InputError(
          fmt::format("the parameters may have at most {} values in all", most_distinct_values));
    }
    position.push_back(entry->second);
  }
  if (config.size() != parameters.size()) {
    throw InputError(fmt::format("it has {} parameters, but the first configuration has {}",
                                 config.size(), parameters.size()));
  }
  settle(outcome);
  rows_.configs.add(position);
  rows_.outcomes.push_back(std::move(outcome));
}

Recording Recorder::finish() && {
  const ConfigList& rows = rows_.configs;
  if (rows.count == 0) throw InputError("it has no configurations");
  const auto before = [&](std::size_t a, std::size_t b) {
    return std::ranges::lexicographical_compare(rows[a], rows[b]);
  };
  std::vector<std::size_t> order(rows.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, before);

  std::vector<bool> is_repeat(rows.count);
  for (std::size_t first = 0, end = 1; first < rows.count; first = end++) {
    for (; end < rows.count && !before(order[first], order[end]); ++end)
      is_repeat[order[end]] = true;
    if (end - first > 1) {
      rows_.outcomes[order[first]] =
          merged(std::span(order).subspan(first, end - first), rows_.outcomes);
    }
  }
  if (!contains(is_repeat, true)) return std::move(rows_);

  Recording distinct{.configs = {.parameters = rows.parameters}};
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (is_repeat[row]) continue;
    distinct.configs.add(rows[row]);
    distinct.outcomes.push_back(std::move(rows_.outcomes[row]));
  }
  return distinct;
}

std::optional<Trial::Status> status_named(std::string_view word) {
  using enum Trial::Status;
  const std::string name = lower_case(trim(word));
  for (const Trial::Status status :
       {ok, pruned, invalid, compile_error, launch_error, crashed, timeout, wrong_result}) {
    if (name == to_string(status)) return status;
  }
  constexpr std::pair<std::string_view, Trial::Status> others[] = {
      {"correct", ok},
      {"constraints", invalid},
      {"compile", compile_error},
      {"runtime", launch_error},
      {"correctness", wrong_result},
      {"invalidconfig", invalid},
      {"compilationfailedconfig", compile_error},
      {"runtimefailedconfig", launch_error},
      {"errorconfig", launch_error}};
  for (const auto& [other, status] : others) {
    if (name == other) return status;
  }
  return std::nullopt;
}

}  // namespace ktune::detail
