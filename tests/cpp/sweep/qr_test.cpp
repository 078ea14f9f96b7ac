#include <algorithm>

#include "sweep/sweep.h"

namespace matstack::test {

TEST_P(Sweep, Qr) {
  for_all_sizes([&](Index rows, Index cols) {
    const Matrices a = random(rows, cols);
    const View placed = place(a);
    for (const QrMode mode : {QrMode::reduced, QrMode::complete}) {
      const Qr result = qr(placed, {.mode = mode});
      const Matrices q = result.q;
      const Matrices r = result.r;
      ASSERT_EQ(q.cols(), mode == QrMode::complete ? rows : std::min(rows, cols));
      expect_close(q * r, a);
      expect_orthonormal_columns(q);
      expect_equal(r, r.triangle(true));
    }

    const Matrices r = qr(placed, {.mode = QrMode::r}).r;
    expect_equal(r, r.triangle(true));
    expect_product(a.adjoint(), a, r.adjoint() * r);
  });
}

}  // namespace matstack::test
