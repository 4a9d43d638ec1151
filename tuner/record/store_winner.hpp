#pragma once

#include "core/work/space/space.hpp"
#include "tuner/search/trial_log.hpp"

namespace ktune::detail {

/// Completes the record from the result, and stores it in place of the `earlier` one. Unless the
/// search was `fresh`, an earlier winner stays if it is faster and the search did not get to it.
/// The result's note says so.
void store_winner(Store& store, Record record, const std::optional<Record>& earlier,
                  const Space& space, const TrialLog& trial_log, bool fresh, TuneResult& result);

}  // namespace ktune::detail
