#include "tuner/strategy/triangle.hpp"

#include <algorithm>
#include <cmath>

namespace ktune::detail {

double dot(const double* a, const double* b, std::size_t count) {
  // Separate sums do not wait for each other.
  double sums[4] = {};
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    sums[0] += a[i] * b[i];
    sums[1] += a[i + 1] * b[i + 1];
    sums[2] += a[i + 2] * b[i + 2];
    sums[3] += a[i + 3] * b[i + 3];
  }
  for (; i < count; ++i) sums[0] += a[i] * b[i];
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

void Triangle::factor() {
  constexpr double least_pivot = 1e-12;  // Rounding must not make one negative.
  for (std::size_t i = 0; i < size_; ++i) {
    double* row = (*this)[i];
    for (std::size_t j = 0; j < i; ++j) row[j] = (row[j] - dot(row, (*this)[j], j)) / (*this)[j][j];
    row[i] = std::sqrt(std::max(row[i] - dot(row, row, i), least_pivot));
  }
}

std::vector<double> Triangle::solve(std::vector<double> b) const {
  for (std::size_t i = 0; i < size_; ++i)
    b[i] = (b[i] - dot((*this)[i], b.data(), i)) / (*this)[i][i];
  return b;
}

std::vector<double> Triangle::solve_transposed(std::vector<double> b) const {
  for (std::size_t i = size_; i-- > 0;) {
    const double* row = (*this)[i];
    b[i] /= row[i];
    for (std::size_t j = 0; j < i; ++j) b[j] -= row[j] * b[i];
  }
  return b;
}

Triangle Triangle::inverse() const {
  std::vector<double> columns(size_ * size_);  // Of the inverse of L, one after the other.
  for (std::size_t j = 0; j < size_; ++j) {
    double* column = &columns[j * size_];
    column[j] = 1 / (*this)[j][j];
    for (std::size_t i = j + 1; i < size_; ++i)
      column[i] = -dot((*this)[i] + j, column + j, i - j) / (*this)[i][i];
  }
  Triangle result(size_);
  for (std::size_t i = 0; i < size_; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      result[i][j] = dot(&columns[i * size_ + i], &columns[j * size_ + i], size_ - i);
  }
  return result;
}

}  // namespace ktune::detail
