#pragma once

#include "tuner/search/examiner.hpp"

namespace ktune::detail {

/// Throws TuningError if the trials speak against the reference rather than the candidates.
/// The first entrant is the default, and `subject` starts the message.
void check_that_reference_is_credible(const std::deque<Entrant>& entrants,
                                      const Definition& definition, bool default_is_reference,
                                      const std::string& subject);

/// Times the fastest few and the default again. The default wins unless another beats it by more
/// than the noise. Null if none could be timed.
const Entrant* hold_finals(std::deque<Entrant>& entrants, const Definition& definition,
                           Examiner& examiner, CompileQueue& compiles);

}  // namespace ktune::detail
