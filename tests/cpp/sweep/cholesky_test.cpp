#include "sweep/sweep.h"

namespace matstack::test {

TEST_P(Sweep, CholeskyAndCholeskySolve) {
  for_square_sizes([&](Index n) {
    for (const bool upper : {false, true}) {
      const Matrices a = positive_definite(n);
      const Tensor factor = cholesky(place_triangle(a, upper), {.upper = upper}).value();
      const Matrices lower = upper ? Matrices(factor).adjoint() : Matrices(factor);
      expect_equal(lower, lower.triangle(false));
      expect_close(lower * lower.adjoint(), a);

      const Matrices b = random(n, upper ? 3 : 1);
      expect_product(a, cholesky_solve(factor, place(b), {.upper = upper}).value(), b);
    }
  });
}

TEST_P(Sweep, SolvePositiveDefinite) {
  for_square_sizes([&](Index n) {
    for (const Index cols : {1, 35}) {
      const Matrices a = positive_definite(n);
      const Matrices b = random(n, cols);
      expect_product(
          a, solve(place_triangle(a, false), place(b), {.positive_definite = true}).value(), b);
    }
  });
}

}  // namespace matstack::test
