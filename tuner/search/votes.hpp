#pragma once

// Whether the trials speak against the reference rather than against the candidates.

#include "tuner/search/examiner.hpp"

namespace ktune::detail {

/// Candidates disagree with the default in a way that leaves open who is right.
struct Deadlock : TuningError {
  using TuningError::TuningError;
};

/// Throws UnsuitableData if the default, which is the first entrant, differed from its own results.
/// `subject` starts the message.
void check_that_default_repeats(const std::deque<Entrant>& entrants, const Definition& definition,
                                const std::string& subject);

/// Throws Deadlock if the default is the reference and is outvoted, and UnsuitableData if no
/// candidate matches the reference.
void check_that_reference_is_credible(const std::deque<Entrant>& entrants,
                                      const Definition& definition, bool default_is_reference,
                                      const std::string& subject);

/// Advice, if one parameter's value decides whether a candidate agrees with the default. Else
/// empty.
std::string blame_parameter(const std::deque<Entrant>& entrants, const Definition& definition);

}  // namespace ktune::detail
