#pragma once

#include <functional>
#include <vector>

#include "core/space/space.hpp"
#include "tuner/runner.hpp"

namespace ktune::detail {

/// Throws InputError if an option is meaningless.
void check_options(const TuneOptions& options);

/// The candidates of a search in the order they will be tried, the default first.
struct Agenda {
  std::vector<Candidate> candidates;
  bool whole_space = true;
};
Agenda make_agenda(const Definition& definition, const Space& space, const Problem& problem,
                   const Limits& limits, const Candidate& default_candidate,
                   const TuneOptions& options);

/// Where a search gets binaries, from several threads at once.
struct Compiler {
  std::function<Obtained(const Values& tuned_macros)> obtain;
  std::size_t threads = 1;
  Seconds time_limit{};
};

/// Tries the candidates, and fills in the result's trials, best and default. Returns whether there
/// was time for all. Throws TuningError if none can be trusted, with the trials filled in.
bool search(const Job& job, const DeviceInfo& device, const std::vector<Candidate>& candidates,
            const Compiler& compiler, const TuneOptions& options, TuneResult& result);

}  // namespace ktune::detail
