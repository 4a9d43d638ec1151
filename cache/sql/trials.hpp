#pragma once

// The trials of searches, from which a search resumes and a report is made. A search is known by
// the subject of the record that it leads to.

#include <ktune/tuning.hpp>
#include <vector>

#include "cache/entries.hpp"
#include "cache/sql/database.hpp"

namespace ktune::detail {

std::vector<StoredSearch> find_searches(Database& database);
/// Also removes the trials that its slot has from other conditions, or with `fresh` all.
void put_search(Database& database, const StoredSearch& search, bool fresh = false);
/// The intact ones, in the order in which they were first stored.
std::vector<StoredTrial> find_trials(Database& database, const Record& slot);
void put_trial(Database& database, const Record& slot, const StoredTrial& row);
/// Removes the search that was run longest ago, with its trials, if that was before `time`.
/// Returns whether it did.
bool remove_oldest_search(Database& database, std::int64_t time);

}  // namespace ktune::detail
