// The only part of ktune that links MPI. The command opens it for --mpi.

#include <ktune/mpi.hpp>

#include "cli/mpi.hpp"

extern "C" __attribute__((visibility("default"))) void ktune_with_mpi(
    const ktune::cli::TransportUser& use) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  const std::shared_ptr<void> finalizer(nullptr, [](void*) { MPI_Finalize(); });
  ktune::mpi::Transport transport(MPI_COMM_WORLD);
  use(transport);
}
