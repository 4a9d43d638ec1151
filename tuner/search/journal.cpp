#include "tuner/search/journal.hpp"

#include <algorithm>
#include <cmath>

namespace ktune::detail {
namespace {

constexpr std::size_t longest_reason = 2000;

TuneResult result_of(const SearchRow& search, const std::vector<TrialRow>& rows) {
  const Record& record = search.record;
  TuneResult result{record.source, record.kernel, record.variant, record.size, search.device};
  result.note = search.note;
  result.error = search.error;
  result.model = record.model;
  // ktune 0.1 stored the size of its sample.
  const bool is_counted =
      search.space_size != 0 && search.note.find("too large to list") == std::string::npos;
  result.space_size = is_counted ? search.space_size : 0;
  result.space_accuracy = is_counted ? Accuracy::exact : Accuracy::lower_bound;
  for (const TrialRow& row : rows) {
    if (row.conditions != search.conditions) continue;
    result.trials.push_back(row.trial);
    if (row.trial.config == search.default_config) result.default_trial = row.trial;
    const bool leads =
        row.trial.time_ms.value_or(INFINITY) < result.best.time_ms.value_or(INFINITY);
    if (search.best ? row.trial.config == *search.best : leads && search.error.empty())
      result.best = row.trial;
  }
  if (!search.best && search.error.empty())
    result.note = "the search has not ended, so its best is not recorded";
  return result;
}

}  // namespace

Journal::Journal(Store& store, SearchRow search, bool fresh)
    : store_(store), search_(std::move(search)), fresh_(fresh) {
  if (fresh) return;
  store_.read_each([&](Database& database, Layer& layer) {
    if (layer.kind() != Layer::Kind::bundle)
      std::ranges::move(find_trials(database, search_.record), std::back_inserter(earlier_));
  });
}

void Journal::begin(const Digest& conditions, std::size_t space_size,
                    const Values& default_config) {
  search_.conditions = conditions;
  search_.space_size = space_size;
  search_.default_config = default_config;
  by_config_.clear();
  for (const TrialRow& row : earlier_) outdated_.insert(encode(row.trial.config));
  std::erase_if(earlier_, [&](const TrialRow& row) { return row.conditions != conditions; });
  for (const TrialRow& row : earlier_) {
    by_config_[encode(row.trial.config)] = &row;
    if (row.trial.config == default_config)
      default_was_wrong_ = row.trial.status == Trial::Status::wrong_result;
  }
  store_.write([&](Database& database) { put_search(database, search_, fresh_); });
}

const TrialRow* Journal::recall(const TrialRow& wanted, bool has_oracle) {
  const auto found = by_config_.find(encode(wanted.trial.config));
  if (found == by_config_.end()) return nullptr;
  const TrialRow& row = *found->second;
  const bool same_reference = row.reference == wanted.reference && row.reference != Digest();
  const bool more_time = wanted.limits[0] > row.limits[0] || wanted.limits[1] > row.limits[1];
  const bool needs_same_reference = row.trial.status == Trial::Status::wrong_result ||
                                    (row.trial.time_ms && (has_oracle || default_was_wrong_));
  if (row.launch != wanted.launch || (needs_same_reference && !same_reference) ||
      (row.trial.status == Trial::Status::timeout && more_time))
    return nullptr;
  outdated_.erase(found->first);
  return &row;
}

void Journal::put(TrialRow row) {
  row.conditions = search_.conditions;
  row.trial.reason.resize(std::min(row.trial.reason.size(), longest_reason));
  store_.write([&](Database& database) { put_trial(database, search_.record, row); });
}

void Journal::end(const TuneResult& result, const std::string& error) {
  if (error.empty()) search_.best = result.best.config;
  search_.note = result.note;
  search_.error = error;
  store_.write([&](Database& database) { put_search(database, search_); });
}

std::vector<std::pair<Record, TuneResult>> stored_searches(Store& store) {
  std::map<std::string, std::pair<Record, TuneResult>> by_slot;
  store.read_each([&](Database& database, Layer& layer) {
    if (layer.kind() == Layer::Kind::bundle) return;
    for (const SearchRow& search : find_searches(database))
      by_slot[slot_of(search.record)] = {search.record,
                                         result_of(search, find_trials(database, search.record))};
  });
  std::vector<std::pair<Record, TuneResult>> searches;
  searches.reserve(by_slot.size());
  for (auto& [slot, search] : by_slot) searches.push_back(std::move(search));
  return searches;
}

}  // namespace ktune::detail
