#include "sweep/sweep.h"

namespace matstack::test {

TEST_P(Sweep, SolveTriangularAndInvTriangular) {
  for_square_sizes([&](Index n) {
    for (const bool upper : {false, true}) {
      const Matrices a = dominant(n).triangle(upper);
      const View placed = place_triangle(a, upper);
      const Matrices b = random(n, upper ? 1 : 3);
      expect_product(a, solve_triangular(placed, place(b), {.upper = upper}).value(), b);
      const Matrices rows = b.adjoint();
      expect_product(solve_triangular(placed, place(rows), {.upper = upper, .left = false}).value(),
                     a, rows);

      const Matrices inverse = inv_triangular(placed, {.upper = upper}).value();
      expect_product(a, inverse, identity(n));
      expect_equal(inverse, inverse.triangle(upper));
    }
  });
}

TEST_P(Sweep, UnitTriangles) {
  for_square_sizes([&](Index n) {
    const Matrices stored = 1 / static_cast<double>(2 * n) * random(n, n);
    const Matrices a = stored.triangle(false).with_unit_diagonal();
    const Matrices b = random(n, 1);
    expect_product(a, solve_triangular(place(stored), place(b), {.unit_diagonal = true}).value(),
                   b);
    expect_product(a, inv_triangular(place(stored), {.unit_diagonal = true}).value(), identity(n));
  });
}

}  // namespace matstack::test
