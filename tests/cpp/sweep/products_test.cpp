#include "sweep/sweep.h"

namespace matstack::test {

TEST_P(Sweep, Matmul) {
  for_all_sizes([&](Index rows, Index inner) {
    const Matrices a = random(rows, inner);
    for (const Index cols : {Index{1}, inner}) {
      const Matrices b = random(inner, cols);
      expect_product(a, b, matmul(place(a), place(b)));
    }
    expect_product(a.adjoint(), a, matmul(place(a).adjoint(), place(a)));
  });
}

TEST_P(Sweep, MatrixPower) {
  for_square_sizes([&](Index n) {
    const Matrices a = dominant(n);
    const View placed = place(a);
    expect_equal(matrix_power(placed, 0).value(), identity(n));
    expect_product(a * a, a, matrix_power(placed, 3).value());
    expect_product(a * a, matrix_power(placed, -2).value(), identity(n));
  });
}

}  // namespace matstack::test
