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

}  // namespace matstack::test
