#pragma once

#include "tuner/record/earlier_evidence.hpp"
#include "tuner/search/search.hpp"

namespace ktune::detail {

/// Runs a search, and gives the record its evidence, though not yet its winner. If there is no
/// winner, it stores what was found wrong, and throws as search() does.
SearchOutcome search_for_record(const SearchSetup& setup, Store& store, TuningDevice& tuning_device,
                                CompileQueue& compiles, TrialLog& trial_log,
                                const EarlierEvidence& earlier, const TuneOptions& options,
                                Record& record, TuneResult& result);

}  // namespace ktune::detail
