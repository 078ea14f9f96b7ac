#include <cmath>
#include <stdexcept>
#include <utility>

#include "sweep/sweep.h"

namespace matstack::test {
namespace {

Matrices with_rows_swapped(Matrices a, const Matrices& pivots) {
  for (Index m = 0; m < a.count(); ++m) {
    for (Index i = 0; i < a.rows(); ++i) {
      const auto other = static_cast<Index>(pivots(m, i, 0).real());
      if (other < i || other >= a.rows()) throw std::out_of_range("a pivot is out of range");
      for (Index j = 0; j < a.cols(); ++j) std::swap(a(m, i, j), a(m, other, j));
    }
  }
  return a;
}

/// Each matrix's rows, rotated by an amount of its own, so that neighbours pivot differently.
Matrices with_rows_rotated(const Matrices& a) {
  return {a.count(), a.rows(), a.cols(),
          [&](Index m, Index i, Index j) { return a(m, (i + m) % a.rows(), j); }};
}

}  // namespace

TEST_P(Sweep, Solve) {
  for_square_sizes([&](Index n) {
    for (const Index cols : {Index{1}, Index{3}, n, Index{35}}) {
      const Matrices a = random(n, n);
      const Matrices b = random(n, cols);
      expect_product(a, solve(place(a), place(b)).value(), b);
    }
  });
}

TEST_P(Sweep, SolveWithoutPivoting) {
  for_square_sizes([&](Index n) {
    const Matrices a = dominant(n);
    const Matrices b = random(n, 1);
    expect_product(a, solve(place(a), place(b), {.pivot = false}).value(), b);
  });
}

TEST_P(Sweep, Inv) {
  for_square_sizes([&](Index n) {
    const Matrices a = with_rows_rotated(dominant(n));
    expect_product(a, inv(place(a)).value(), identity(n));
  });
}

TEST_P(Sweep, LuFactorAndLuSolve) {
  for_square_sizes([&](Index n) {
    for (const bool pivot : {true, false}) {
      const Matrices a = pivot ? random(n, n) : dominant(n);
      const auto [lu, pivots] = lu_factor(place(a), {.pivot = pivot}).value();
      const Matrices factors = lu;
      expect_product(factors.triangle(false).with_unit_diagonal(), factors.triangle(true),
                     pivot ? with_rows_swapped(a, pivots) : a);

      const Matrices b = random(n, pivot ? 1 : 3);
      expect_product(a, lu_solve(lu, pivots, place(b)).value(), b);
      expect_product(a.adjoint(), lu_solve(lu, pivots, place(b), {.adjoint = true}).value(), b);
    }
  });
}

TEST_P(Sweep, DetAndSlogdet) {
  for_square_sizes([&](Index n) {
    // Scaled so that the determinant fits in single precision.
    const double scale = 0.5 / static_cast<double>(n);
    const Matrices upper = scale * dominant(n).triangle(true);
    const Matrices lower = (scale * random(n, n)).triangle(false).with_unit_diagonal();
    const Matrices expected(upper.count(), 1, 1, [&](Index m, Index /*row*/, Index /*col*/) {
      // Rotating the rows by one is n - 1 swaps.
      Scalar product = m % n * (n - 1) % 2 == 0 ? 1 : -1;
      for (Index i = 0; i < n; ++i) product *= upper(m, i, i);
      return product;
    });
    const auto magnitude = [&](Index m) { return expected.norm(m); };
    const View a = place(with_rows_rotated(lower * upper));
    expect_close(det(a), expected, n, magnitude);

    const Slogdet parts = slogdet(a);
    const Matrices sign = parts.sign;
    const Matrices logarithm = parts.logabsdet;
    const Matrices rebuilt(sign.count(), 1, 1, [&](Index m, Index /*row*/, Index /*col*/) {
      return sign(m, 0, 0) * std::exp(logarithm(m, 0, 0));
    });
    expect_close(rebuilt, expected, n, magnitude);
  });
}

}  // namespace matstack::test
