#include "tuner/strategy/cholesky.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <utility>

namespace ktune::detail {
namespace {

// Eigen stores columns, so it sees each matrix transposed: the upper half, and L' for L.
Eigen::Map<Eigen::MatrixXd> transposed(SquareMatrix& matrix) {
  const auto size = static_cast<Eigen::Index>(matrix.size());
  return {matrix[0], size, size};
}

Eigen::Map<const Eigen::MatrixXd> transposed(const SquareMatrix& matrix) {
  const auto size = static_cast<Eigen::Index>(matrix.size());
  return {matrix[0], size, size};
}

Eigen::Map<Eigen::VectorXd> column(std::vector<double>& numbers) {
  return {numbers.data(), static_cast<Eigen::Index>(numbers.size())};
}

}  // namespace

Cholesky::Cholesky(SquareMatrix matrix) : factor_(std::move(matrix)) {
  Eigen::Ref<Eigen::MatrixXd> cells = transposed(factor_);
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>, Eigen::Upper> in_place(cells);
}

std::vector<double> Cholesky::solve(std::vector<double> b) const {
  transposed(factor_).transpose().triangularView<Eigen::Lower>().solveInPlace(column(b));
  return b;
}

std::vector<double> Cholesky::solve_transposed(std::vector<double> b) const {
  transposed(factor_).triangularView<Eigen::Upper>().solveInPlace(column(b));
  return b;
}

SquareMatrix Cholesky::inverse() const {
  SquareMatrix result(factor_.size());
  auto cells = transposed(result);
  cells.setIdentity();
  // Each band of columns is solved only down to the diagonal, which is a third of the work.
  constexpr Eigen::Index band = 16;
  const Eigen::Index size = cells.rows();
  for (Eigen::Index first = 0; first < size; first += band) {
    const Eigen::Index rest = size - first;
    const auto upper = transposed(factor_).bottomRightCorner(rest, rest);
    auto part = cells.block(first, first, rest, std::min(band, rest));
    upper.transpose().triangularView<Eigen::Lower>().solveInPlace(part);
    upper.triangularView<Eigen::Upper>().solveInPlace(part);
  }
  cells.triangularView<Eigen::StrictlyUpper>() = cells.transpose();
  return result;
}

}  // namespace ktune::detail
