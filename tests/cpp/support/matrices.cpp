#include "support/matrices.h"

#include <cmath>

namespace matstack::test {

Matrices::Matrices(Index count, Index rows, Index cols, const Generator& element)
    : count_(count), rows_(rows), cols_(cols) {
  for (Index matrix = 0; matrix < count; ++matrix) {
    for (Index row = 0; row < rows; ++row) {
      for (Index col = 0; col < cols; ++col) values_.push_back(element(matrix, row, col));
    }
  }
}

double Matrices::norm(Index matrix) const {
  double sum = 0;
  for (Index i = 0; i < rows_ * cols_; ++i) sum += std::norm(values_[matrix * rows_ * cols_ + i]);
  return std::sqrt(sum);
}

Matrices Matrices::traces() const {
  return {count_, 1, 1, [&](Index m, Index /*row*/, Index /*col*/) {
            Scalar sum = 0;
            for (Index i = 0; i < rows_; ++i) sum += (*this)(m, i, i);
            return sum;
          }};
}

Matrices Matrices::adjoint() const {
  return {count_, cols_, rows_,
          [&](Index m, Index i, Index j) { return std::conj((*this)(m, j, i)); }};
}

Matrices Matrices::triangle(bool upper) const {
  return {count_, rows_, cols_, [&](Index m, Index i, Index j) {
            return (upper ? i <= j : i >= j) ? (*this)(m, i, j) : 0;
          }};
}

Matrices Matrices::with_unit_diagonal() const {
  return {count_, rows_, cols_,
          [&](Index m, Index i, Index j) { return i == j ? 1 : (*this)(m, i, j); }};
}

Matrices Matrices::as_diagonals(Index rows, Index cols) const {
  return {count_, rows, cols,
          [&](Index m, Index i, Index j) { return i == j ? (*this)(m, i, 0) : 0; }};
}

Matrices identities(Index count, Index n) {
  return {count, n, n, [](Index /*matrix*/, Index i, Index j) { return i == j ? 1.0 : 0.0; }};
}

Matrices operator*(const Matrices& a, const Matrices& b) {
  return {a.count(), a.rows(), b.cols(), [&](Index m, Index i, Index j) {
            Scalar sum = 0;
            for (Index k = 0; k < a.cols(); ++k) sum += a(m, i, k) * b(m, k, j);
            return sum;
          }};
}

Matrices operator+(const Matrices& a, const Matrices& b) {
  return {a.count(), a.rows(), a.cols(),
          [&](Index m, Index i, Index j) { return a(m, i, j) + b(m, i, j); }};
}

Matrices operator*(double factor, const Matrices& a) {
  return {a.count(), a.rows(), a.cols(),
          [&](Index m, Index i, Index j) { return factor * a(m, i, j); }};
}

}  // namespace matstack::test
