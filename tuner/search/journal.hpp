#pragma once

#include <map>
#include <set>

#include "cache/sql/trials.hpp"
#include "cache/store/store.hpp"

namespace ktune::detail {

/// One search's place in the store: the trials that earlier runs left, and those of this one.
class Journal {
 public:
  /// Reads the slot's trials, unless `fresh`.
  Journal(Store& store, SearchRow search, bool fresh);

  /// In the order in which they were taken.
  const std::vector<TrialRow>& earlier() const { return earlier_; }
  /// Drops those that were taken under other conditions. `space_size` is 0 if it is not known.
  void begin(const Digest& conditions, std::size_t space_size, const Values& default_config);
  /// The earlier trial that may stand for the one described, or null. Two defaults are taken to
  /// agree unless a trial says otherwise, but a reference kernel (`has_oracle`) is there to differ.
  const TrialRow* recall(const TrialRow& wanted, bool has_oracle);
  /// Whether there is an earlier trial of the configuration, and it has not been recalled.
  bool is_outdated(const Values& config) const { return outdated_.contains(encode(config)); }
  void put(TrialRow row);
  void end(const TuneResult& result, const std::string& error);

 private:
  Store& store_;
  SearchRow search_;
  bool fresh_;
  std::vector<TrialRow> earlier_;
  std::map<std::string, const TrialRow*> by_config_;
  std::set<std::string> outdated_;
  bool default_was_wrong_ = false;
};

/// What each stored search has found, with the record that tells its slot.
std::vector<std::pair<Record, TuneResult>> stored_searches(Store& store);

}  // namespace ktune::detail
