#include <algorithm>

#include "sweep/sweep.h"

namespace matstack::test {

TEST_P(Sweep, SvdAndSvdvals) {
  for_all_sizes([&](Index rows, Index cols) {
    const Matrices a = random(rows, cols);
    const View placed = place(a);
    const Matrices values = svdvals(placed).value();
    expect_ascending(-1.0 * values);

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

TEST_P(Sweep, Polar) {
  for_all_sizes([&](Index rows, Index cols) {
    const Matrices a = random(rows, cols);
    const Polar result = polar(place(a)).value();
    const Matrices u = result.u;
    const Matrices p = result.p;
    expect_close(u * p, a);
    expect_close(p.adjoint(), p);
    expect_orthonormal_columns(rows >= cols ? u : u.adjoint());
    // Any other Hermitian p with u·p = a has a negative eigenvalue, and so a smaller trace.
    const Matrices values = svdvals(place(a)).value();
    expect_close(p.traces(), values.as_diagonals(values.rows(), values.rows()).traces(),
                 std::max(rows, cols), [&](Index m) { return p.norm(m); });
  });
}

TEST_P(Sweep, NearestRotation) {
  for_square_sizes([&](Index n) {
    const Matrices a = random(n, n);
    if (is_complex()) {
      EXPECT_THROW((void)polar(place(a), {.rotation = true}), ArgumentError);
      return;
    }
    const Polar result = polar(place(a), {.rotation = true}).value();
    expect_close(Matrices(result.u) * result.p, a);
    expect_orthonormal_columns(result.u);
    expect_equal(slogdet(result.u).sign, identity(1));
  });
}

}  // namespace matstack::test
