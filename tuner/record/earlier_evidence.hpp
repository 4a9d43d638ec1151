#pragma once

#include "tuner/record/valid_records.hpp"
#include "tuner/search/search.hpp"

namespace ktune::detail {

/// Sorts the configurations that earlier searches of a kernel found wrong into those that a new
/// search may clear by seeing them pass, and those that stay wrong whatever it sees.
class EarlierEvidence {
 public:
  /// `slot` is the new search's record, still without a winner.
  EarlierEvidence(ValidRecords valid, const Record& slot, const TuneOptions& options);

  /// The record that the new one replaces.
  const std::optional<Record>& record() const { return record_; }
  /// What stays wrong whatever the new search sees.
  const std::vector<WrongConfig>& binding() const { return binding_; }
  bool knows_wrong() const { return !binding_.empty() || !open_.empty() || !inherited_.empty(); }
  /// Sets what the new record lists as wrong and as cleared.
  void pass_on(const SearchOutcome& outcome, const std::vector<Trial>& trials,
               Record& record) const;

 private:
  std::optional<Record> record_;
  std::vector<WrongConfig> binding_;
  std::vector<WrongConfig> kept_;  ///< Those of them that the old record listed.
  // These are cleared if they pass now:
  std::vector<WrongConfig> open_;       ///< The old record's.
  std::vector<WrongConfig> inherited_;  ///< From other checks.
  std::vector<WrongConfig> cleared_;
};

}  // namespace ktune::detail
