#pragma once

#include "jit/program.hpp"
#include "tuner/job.hpp"

namespace ktune::detail {

/// Makes a job whose buffers suit these candidates.
using JobMaker = std::function<Job(std::span<const Candidate>)>;

/// Searches a program's space at its device, and records the winner. `result` holds what was
/// tried even if this throws. `shared_bytes` is the least dynamic shared memory of any launch.
void tune_program(Program& program, const Problem& problem, const JobMaker& make_job,
                  const TuneOptions& options, TuneResult& result, std::uint64_t shared_bytes = 0);

/// Whether there is a record for this very device model and size, from a search of all of today's
/// space.
bool is_tuned(Program& program, const Problem& problem);

}  // namespace ktune::detail
