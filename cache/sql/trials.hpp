#pragma once

// The trials of searches, from which a search resumes and a report is made. A search is known by
// the subject of the record that it leads to.

#include <array>
#include <ktune/tuning.hpp>
#include <vector>

#include "cache/sql/database.hpp"

namespace ktune::detail {

struct SearchRow {
  Record record;       ///< What tells its slot and its kernel, with no winner.
  std::string device;  ///< The id.
  std::uint64_t space_size = 0;
  /// Of all that every trial depends on: the data, the compiler, the driver and the way of timing.
  Digest conditions;
  std::optional<Values> best;  ///< Absent until it has ended with a winner.
  Values default_config;
  std::string note;
  std::string error;
};

/// A sample of results that differ from the reference's, by which two such can be compared.
struct Dissent {
  std::string place;  ///< Of the first difference. Empty if they are wrong by any reference.
  std::vector<double> values;
  std::vector<double> tolerances;
};
KTUNE_FIELDS(Dissent, v.place, v.values, v.tolerances)

struct TrialRow {
  Trial trial;
  Digest conditions;
  Digest space;                    ///< That it was taken in.
  Digest launch;                   ///< Of its shape and arguments.
  Digest code;                     ///< Of that and its binary. Zero if it has none.
  Digest reference;                ///< Of what it was compared with. Zero if that cannot be told.
  std::array<double, 2> limits{};  ///< The seconds that a launch and a compile were given.
  Dissent dissent;
};

std::vector<SearchRow> find_searches(Database& database);
/// Also removes the trials that its slot has from other conditions, or with `fresh` all.
void put_search(Database& database, const SearchRow& search, bool fresh = false);
/// The intact ones, in the order in which they were first stored.
std::vector<TrialRow> find_trials(Database& database, const Record& slot);
void put_trial(Database& database, const Record& slot, const TrialRow& row);
/// Removes the search that was run longest ago, with its trials, if that was before `time`.
/// Returns whether it did.
bool remove_oldest_search(Database& database, std::int64_t time);

}  // namespace ktune::detail
