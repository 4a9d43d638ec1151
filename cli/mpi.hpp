#pragma once

#include <ktune/cluster.hpp>

namespace ktune::cli {

using TransportUser = std::function<void(Transport&)>;

/// Whether a launcher started this process as rank 1, of which a job of several has just one.
bool is_second_rank();

/// Starts MPI, calls `use` with all ranks of the job, and ends MPI. Throws InputError if this
/// installation or machine has no MPI.
void with_mpi(const TransportUser& use);

}  // namespace ktune::cli
