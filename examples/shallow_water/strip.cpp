#include "strip.hpp"

#include <algorithm>
#include <stdexcept>

Strip::Strip(int cells, MPI_Comm ranks) : communicator(ranks), nx(cells) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &size);
  if (cells < size) throw std::invalid_argument("there are more ranks than rows of cells");

  ny = cells / size + (rank < cells % size ? 1 : 0);
  first_row = rank * (cells / size) + std::min(rank, cells % size);
  if (rank > 0) south = rank - 1;
  if (rank < size - 1) north = rank + 1;
}

void Strip::exchange(std::span<const float> outgoing, std::span<float> incoming) const {
  const int half = static_cast<int>(outgoing.size() / 2);
  MPI_Sendrecv(&outgoing[0], half, MPI_FLOAT, south, 0, &incoming[half], half, MPI_FLOAT, north, 0,
               communicator, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&outgoing[half], half, MPI_FLOAT, north, 0, &incoming[0], half, MPI_FLOAT, south, 0,
               communicator, MPI_STATUS_IGNORE);
}

double Strip::max(double value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, communicator);
  return value;
}

double Strip::sum(double value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, communicator);
  return value;
}
