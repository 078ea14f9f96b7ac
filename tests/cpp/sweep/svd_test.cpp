#include <algorithm>

#include "sweep/sweep.h"

namespace matstack::test {

TEST_P(Sweep, SvdAndSvdvals) {
  for_all_sizes([&](Index rows, Index cols) {
    const Matrices a = random(rows, cols);
    const View placed = place(a);
    const Matrices values = svdvals(placed).value();
    for (Index m = 0; m < values.count(); ++m) {
      for (Index i = 1; i < values.rows(); ++i) {
        ASSERT_GE(values(m, i - 1, 0).real(), values(m, i, 0).real());
      }
    }

    for (const bool full : {false, true}) {
      if (full && rows == cols) continue;
      const Svd result = svd(placed, {.full_matrices = full}).value();
      const Matrices u = result.u;
      const Matrices vh = result.vh;
      ASSERT_EQ(u.cols(), full ? rows : std::min(rows, cols));
      ASSERT_EQ(vh.rows(), full ? cols : std::min(rows, cols));
      expect_close(u * Matrices(result.s).as_diagonals(u.cols(), vh.rows()) * vh, a);
      expect_orthonormal_columns(u);
      expect_orthonormal_columns(vh.adjoint());
      expect_close(values, result.s, std::max(rows, cols), [&](Index m) { return a.norm(m); });
    }
  });
}

}  // namespace matstack::test
