#pragma once

#include <functional>

#include "core/work/space/space.hpp"
#include "tuner/search/trial_log.hpp"

namespace ktune::detail {

/// Completes the record from the result, and stores it in place of the `earlier` one. Unless the
/// search was `fresh` or was given its `config`, an earlier winner stays if it is faster and the
/// search did not get to it. The result's note says so.
void store_winner(Store& store, Record record, const std::optional<Record>& earlier,
                  const std::function<bool(const Values&)>& is_in_space, const TrialLog& trial_log,
                  const TuneOptions& options, TuneResult& result);

}  // namespace ktune::detail
