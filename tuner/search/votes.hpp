#pragma once

// Whether the trials speak against the reference rather than against the configurations.

#include "tuner/search/trial_scheduler.hpp"

namespace ktune::detail {

/// Configurations disagree with the default in a way that leaves open who is right.
struct DisputedReference : TuningError {
  using TuningError::TuningError;
};

/// Throws UnsuitableData if the default, which is the first trial, differed from its own results.
/// `subject` starts the message.
void check_that_default_repeats(const std::deque<TrialState>& states, const Definition& definition,
                                const std::string& subject);

/// Throws DisputedReference if the default is the reference and is outvoted, and UnsuitableData if
/// no configuration matches the reference.
void check_that_reference_is_credible(const std::deque<TrialState>& states,
                                      const Definition& definition, bool default_is_reference,
                                      const std::string& subject);

/// Advice, if one parameter's value decides whether a configuration agrees with the default. Else
/// empty.
std::string blame_parameter(const std::deque<TrialState>& states, const Definition& definition);

}  // namespace ktune::detail
