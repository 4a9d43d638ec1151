#pragma once

#include <cstddef>
#include <vector>

namespace ktune::detail {

/// A square matrix, row after row. Only the lower half of a symmetric one is filled in.
class SquareMatrix {
 public:
  explicit SquareMatrix(std::size_t size = 0) : size_(size), cells_(size * size) {}

  std::size_t size() const { return size_; }
  double* operator[](std::size_t row) { return cells_.data() + row * size_; }
  const double* operator[](std::size_t row) const { return cells_.data() + row * size_; }

 private:
  std::size_t size_;
  std::vector<double> cells_;
};

/// The lower triangular L for which a symmetric, positive definite matrix A is L L'. Eigen does the
/// work, in one source file, because its headers are slow to compile.
class Cholesky {
 public:
  Cholesky() = default;
  explicit Cholesky(SquareMatrix matrix);

  /// A row of L.
  const double* operator[](std::size_t row) const { return factor_[row]; }
  /// The x of L x = b.
  std::vector<double> solve(std::vector<double> b) const;
  /// The x of L' x = b.
  std::vector<double> solve_transposed(std::vector<double> b) const;
  /// The inverse of A.
  SquareMatrix inverse() const;

 private:
  SquareMatrix factor_;
};

}  // namespace ktune::detail
