#pragma once

#include <mpi.h>

#include <span>

/// The rows of a square grid that one rank owns. Rank 0 has the southernmost.
struct Strip {
  /// Shares the rows as evenly as they go. Throws if a rank would have none.
  Strip(int cells, MPI_Comm ranks);

  /// Sends the first half of `outgoing` south and the second north, and receives likewise. At a
  /// wall, that half of `incoming` is left alone.
  void exchange(std::span<const float> outgoing, std::span<float> incoming) const;
  /// Of one value from each rank.
  double max(double value) const;
  double sum(double value) const;

  MPI_Comm communicator;
  int nx = 0;
  int ny = 0;
  int first_row = 0;
  int south = MPI_PROC_NULL;  ///< The neighbour's rank, unless there is a wall.
  int north = MPI_PROC_NULL;
};
