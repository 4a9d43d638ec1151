#pragma once

#include <cstddef>
#include <vector>

namespace ktune::detail {

/// The lower half of a square matrix, with the diagonal.
class Triangle {
 public:
  explicit Triangle(std::size_t size = 0) : size_(size), cells_(size * (size + 1) / 2) {}

  double* operator[](std::size_t row) { return cells_.data() + row * (row + 1) / 2; }
  const double* operator[](std::size_t row) const { return cells_.data() + row * (row + 1) / 2; }

  /// Replaces a symmetric, positive definite matrix A by its Cholesky factor L: A = L L'.
  void factor();
  // These are for a factor.
  /// The x of L x = b.
  std::vector<double> solve(std::vector<double> b) const;
  /// The x of L' x = b.
  std::vector<double> solve_transposed(std::vector<double> b) const;
  /// The inverse of A.
  Triangle inverse() const;

 private:
  std::size_t size_;
  std::vector<double> cells_;
};

double dot(const double* a, const double* b, std::size_t count);

}  // namespace ktune::detail
