#pragma once

#include <ktune/cluster.hpp>

namespace ktune::cli {

using TransportUser = std::function<void(Transport&)>;

/// Starts MPI, calls `use` with all ranks of the job, and ends MPI. Throws InputError if this
/// installation or machine has no MPI.
void with_mpi(const TransportUser& use);

}  // namespace ktune::cli
