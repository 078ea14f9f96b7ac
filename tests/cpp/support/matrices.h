// A plain stack of matrices on the host, in the widest type, to judge results of any type by.
#pragma once

#include <matstack/matstack.h>

#include <complex>
#include <cstdint>
#include <functional>
#include <vector>

namespace matstack::test {

using Scalar = std::complex<double>;
using Index = std::int64_t;

class Matrices {
 public:
  using Generator = std::function<Scalar(Index matrix, Index row, Index col)>;

  Matrices(Index count, Index rows, Index cols, const Generator& element);
  /// From any device. Missing axes are added at the end: a stack of vectors becomes columns.
  Matrices(const Tensor& tensor);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  Scalar operator()(Index matrix, Index row, Index col) const {
    return values_[(matrix * rows_ + row) * cols_ + col];
  }
  Scalar& operator()(Index matrix, Index row, Index col) {
    return values_[(matrix * rows_ + row) * cols_ + col];
  }

  /// Frobenius.
  [[nodiscard]] double norm(Index matrix) const;
  /// As 1×1 matrices.
  [[nodiscard]] Matrices traces() const;
  [[nodiscard]] Matrices adjoint() const;
  /// With zeros on the other side of the diagonal.
  [[nodiscard]] Matrices triangle(bool upper) const;
  [[nodiscard]] Matrices with_unit_diagonal() const;
  /// Matrices of the given size, with this stack's columns on their diagonals.
  [[nodiscard]] Matrices as_diagonals(Index rows, Index cols) const;
  [[nodiscard]] Tensor to_tensor(DType dtype) const;

 private:
  Index count_;
  Index rows_;
  Index cols_;
  std::vector<Scalar> values_;
};

Matrices identities(Index count, Index n);
Matrices operator*(const Matrices& a, const Matrices& b);
Matrices operator+(const Matrices& a, const Matrices& b);
Matrices operator*(double factor, const Matrices& a);

}  // namespace matstack::test
