#pragma once

// The results that a caller gives with TuneOptions::expect.

#include <ktune/tuning.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "tuner/job/job.hpp"

namespace ktune::detail {

/// What a stretch of one of a job's storages is to hold after a run.
struct ExpectedBytes {
  std::int32_t storage = -1;
  std::uint64_t offset = 0;
  std::string_view bytes;
};

/// Finds the caller's results their places among its buffers. Throws an InputError for a name that
/// none has, and for results of another length than their buffer's.
std::vector<ExpectedBytes> place_expected(const Definition& definition, const TuneOptions& options,
                                          std::span<const CapturedArgument> buffers);

/// Holds the job's outputs to them. Throws an InputError if the job writes to none of them.
void add_expected(Job& job, std::span<const ExpectedBytes> expected);

}  // namespace ktune::detail
