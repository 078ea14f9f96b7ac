#include "sweep/sweep.h"

namespace matstack::test {

TEST_P(Sweep, EighAndEigvalsh) {
  for_square_sizes([&](Index n) {
    const Matrices half = random(n, n);
    const Matrices a = half + half.adjoint();
    const Eigensystem result = eigh(place_triangle(a, false)).value();
    const Matrices values = result.eigenvalues;
    const Matrices vectors = result.eigenvectors;
    expect_ascending(values);
    expect_orthonormal_columns(vectors);
    expect_close(vectors * values.as_diagonals(n, n) * vectors.adjoint(), a);
    expect_close(eigvalsh(place_triangle(a, true), {.upper = true}).value(), values);
  });
}

TEST_P(Sweep, GeneralisedEighAndEigvalsh) {
  for_square_sizes([&](Index n) {
    const Matrices half = random(n, n);
    const Matrices a = half + half.adjoint();
    const Matrices b = positive_definite(n);
    const Eigensystem result = eigh(place_triangle(a, false), place_triangle(b, false)).value();
    const Matrices values = result.eigenvalues;
    const Matrices vectors = result.eigenvectors;
    expect_ascending(values);
    expect_close(vectors.adjoint() * b * vectors, identity(n));
    expect_product(a, vectors, b * vectors * values.as_diagonals(n, n));
    expect_close(
        eigvalsh(place_triangle(a, true), place_triangle(b, true), {.upper = true}).value(),
        values);
  });
}

TEST_P(Sweep, EigAndEigvals) {
  for_square_sizes([&](Index n) {
    const Matrices a = random(n, n);
    const View placed = place(a);
    const Eigensystem result = eig(placed).value();
    const Matrices vectors = result.eigenvectors;
    expect_product(a, vectors, vectors * Matrices(result.eigenvalues).as_diagonals(n, n));
    const Matrices gram = vectors.adjoint() * vectors;
    expect_close(gram.triangle(true).triangle(false), identity(n));

    // The order is free, so the values are judged by their sum and the sum of their squares.
    const Matrices values = Matrices(eigvals(placed).value()).as_diagonals(n, n);
    expect_close(values.traces(), a.traces(), n, [&](Index m) { return a.norm(m); });
    expect_close((values * values).traces(), (a * a).traces(), n,
                 [&](Index m) { return a.norm(m) * a.norm(m); });
  });
}

}  // namespace matstack::test
