#include <algorithm>
#include <utility>

#include "sweep/sweep.h"

namespace matstack::test {
namespace {

/// The P for which a·P has a's columns in this order.
Matrices permutations(const Matrices& order) {
  return {order.count(), order.rows(), order.rows(), [&](Index m, Index i, Index j) {
            return order(m, j, 0) == Scalar(static_cast<double>(i)) ? 1.0 : 0.0;
          }};
}

}  // namespace

TEST_P(Sweep, QrPivoted) {
  for_all_sizes([&](Index rows, Index cols) {
    const Matrices a = random(rows, cols);
    const QrPivoted result = qr_pivoted(place(a));
    expect_close(Matrices(result.q) * Matrices(result.r), a * permutations(result.permutation));
    expect_orthonormal_columns(result.q);
  });
}

TEST_P(Sweep, CholeskyPivotedAndUpdate) {
  for_square_sizes([&](Index n) {
    const Matrices a = positive_definite(n);
    const CholeskyPivoted result = cholesky_pivoted(place_triangle(a, false)).value();
    const Matrices l = result.l;
    const Matrices p = permutations(result.permutation);
    expect_close(l * l.adjoint(), p.adjoint() * a * p);
    expect_all(result.rank, n);

    const Matrices v = random(n, 2);
    const Tensor updated = cholesky_update(result.l, place(v)).value();
    expect_close(Matrices(updated) * Matrices(updated).adjoint(),
                 l * l.adjoint() + v * v.adjoint());
    expect_close(cholesky_update(updated, place(v), {.downdate = true}).value(), l);
  });
}

TEST_P(Sweep, OblongLu) {
  for_all_sizes([&](Index rows, Index cols) {
    Matrices a = random(rows, cols);
    const Lu result = lu_factor(place(a)).value();
    const Matrices lu = result.lu;
    const Matrices pivots = result.pivots;
    const Index order = std::min(rows, cols);
    for (Index m = 0; m < a.count(); ++m) {
      for (Index k = 0; k < order; ++k) {
        const auto other = static_cast<Index>(pivots(m, k, 0).real());
        for (Index j = 0; j < cols; ++j) std::swap(a(m, k, j), a(m, other, j));
      }
    }
    const Matrices l(a.count(), rows, order, [&](Index m, Index i, Index j) {
      return i > j ? lu(m, i, j) : Scalar(i == j ? 1 : 0);
    });
    const Matrices u(a.count(), order, cols,
                     [&](Index m, Index i, Index j) { return lu(m, i, j); });
    expect_product(l, u.triangle(true), a);
  });
}

}  // namespace matstack::test
