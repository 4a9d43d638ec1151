#include "tuner/record/earlier_evidence.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/values.hpp"
#include "cache/records.hpp"

namespace ktune::detail {

EarlierEvidence::EarlierEvidence(ValidRecords valid, const Record& slot,
                                 const TuneOptions& options) {
  const auto old = std::ranges::find(valid.records, subject_of(slot), subject_of);
  if (old != valid.records.end()) record_ = std::move(*old);
  if (record_) cleared_ = record_->cleared;
  // A configuration is not cleared by passing on other data. It is by passing the caller's own
  // reference or check does.
  const bool has_own_check = options.reference || options.check || !options.expect.empty();
  for (WrongConfig& wrong : valid.wrong) {
    const bool is_own = record_ && contains(record_->wrong, wrong);
    if (contains(valid.inherited, wrong)) {
      (options.fresh ? cleared_ : inherited_).push_back(std::move(wrong));
    } else if (!is_own) {
      binding_.push_back(std::move(wrong));
    } else if (options.fresh) {
      continue;
    } else if (has_own_check || !record_->has_winner) {
      open_.push_back(std::move(wrong));
    } else {
      binding_.push_back(wrong);
      kept_.push_back(std::move(wrong));
    }
  }
}

void EarlierEvidence::pass_on(const SearchOutcome& outcome, const std::vector<Trial>& trials,
                              Record& record) const {
  const auto has_passed = [&](const WrongConfig& wrong) {
    return std::ranges::any_of(trials, [&](const Trial& trial) {
      return trial.time_ms && has_all_of(trial.config, wrong.config);
    });
  };
  record.wrong = kept_;
  std::ranges::remove_copy_if(open_, std::back_inserter(record.wrong), has_passed);
  for (const WrongConfig& each : outcome.wrong) add_once(record.wrong, each);
  record.cleared = cleared_;
  std::ranges::copy_if(inherited_, std::back_inserter(record.cleared), has_passed);
}

}  // namespace ktune::detail
