#include "sweep/sweep.h"

namespace matstack::test {
namespace {

/// Its eigenvalues lie near 1, whatever the order.
Matrices near_identity(const Matrices& noise) {
  return identities(noise.count(), noise.rows()) + 0.25 / static_cast<double>(noise.rows()) * noise;
}

}  // namespace

TEST_P(Sweep, SchurAndSylvester) {
  for_square_sizes([&](Index n) {
    const Matrices a = random(n, n);
    const Schur form = schur(place(a)).value();
    const Matrices z = form.z;
    expect_close(z * Matrices(form.t) * z.adjoint(), a);
    expect_orthonormal_columns(z);

    const Matrices left = near_identity(a);
    const Matrices right = near_identity(random(3, 3));
    const Matrices q = random(n, 3);
    const Matrices x = solve_sylvester(place(left), place(right), place(q)).value();
    expect_close(left * x + x * right, q);
  });
}

TEST_P(Sweep, MatrixFunctions) {
  for_square_sizes([&](Index n) {
    for (const bool hermitian : {false, true}) {
      const Matrices noise = random(n, n);
      const Matrices a = 3.0 * near_identity(hermitian ? noise + noise.adjoint() : noise);
      const View placed = hermitian ? place_triangle(a, false) : place(a);
      const MatrixFunctionOptions options{.hermitian = hermitian};
      const Matrices root = sqrtm(placed, options).value();
      expect_close(root * root, a);
      expect_close(Matrices(fractional_matrix_power(placed, -0.5, options).value()) * a, root);
      expect_close(expm(logm(placed, options).value(), options).value(), a);
    }
  });
}

TEST_P(Sweep, MatrixNorm) {
  for_all_sizes([&](Index rows, Index cols) {
    const Matrices a = random(rows, cols);
    const Matrices norms = matrix_norm(place(a)).value();
    const Matrices expected(a.count(), 1, 1, [&](Index m, Index, Index) { return a.norm(m); });
    expect_close(norms, expected, std::max(rows, cols), [&](Index m) { return a.norm(m); });
  });
}

}  // namespace matstack::test
