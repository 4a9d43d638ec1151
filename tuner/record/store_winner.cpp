#include "tuner/record/store_winner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tuner/search/search.hpp"

namespace ktune::detail {

void store_winner(Store& store, Record record, const std::optional<Record>& earlier,
                  const std::function<bool(const Values&)>& is_in_space, const TrialLog& trial_log,
                  const TuneOptions& options, TuneResult& result) {
  record.config = result.best.config;
  record.scope = result.scope;
  record.otherwise = result.otherwise;
  record.time_ms = result.best.time_ms.value_or(0);
  record.default_ms = result.default_trial.time_ms.value_or(0);
  record.trials = std::ranges::count_if(
      result.trials, [](const Trial& trial) { return trial.time_ms.has_value(); });
  record.samples = result.best.samples.size();

  const Record* old = earlier && earlier->has_winner ? &*earlier : nullptr;
  const bool untried =
      old != nullptr && !old->checks.empty() && is_in_space(old->config) &&
      !trial_log.is_outdated(old->config) &&
      std::ranges::find(result.trials, old->config, &Trial::config) == result.trials.end();
  if (untried && old->time_ms < record.time_ms && !options.fresh && options.config.empty()) {
    add_note(result,
             "an earlier record is faster than all that this partial search tried, so it stays");
    Record kept = *old;
    kept.wrong = record.wrong;
    kept.cleared = record.cleared;
    if (!record.space_digest.empty()) kept.space_digest = record.space_digest;
    store.put(kept);
  } else {
    if (old != nullptr && !is_in_space(old->config) && old->time_ms < record.time_ms) {
      add_note(result,
               fmt::format("this replaces a faster record that lies outside this space ({})",
                           to_string(old->config)));
    }
    // A search that confirms a record leaves it as well founded as it was.
    if (old != nullptr && old->config == record.config && record.space_digest.empty()) {
      record.trials = std::max(record.trials, old->trials);
      record.space_digest = old->space_digest;
    }
    store.put(record);
  }
}

}  // namespace ktune::detail
