#include "support/bands.h"
#include "sweep/sweep.h"

namespace matstack::test {
namespace {

/// Without the last axis, which has one element.
View as_vectors(const View& columns) {
  return {columns.raw_data(),
          columns.dtype(),
          {columns.shape()[0], columns.shape()[1]},
          {columns.strides()[0], columns.strides()[1]},
          columns.device()};
}

}  // namespace

TEST_P(Sweep, BandedSystems) {
  for_square_sizes([&](Index n) {
    const Matrices b = random(n, 2);
    const Matrices a = banded(random(n, n), 2, 3);
    expect_product(a, solve_banded(place(bands_of(a, 2, 3)), place(b), 2, 3).value(), b);

    const Matrices t = banded(a, 1, 1);
    const auto band = [&](Index depth) { return as_vectors(place(diagonal_of(t, depth))); };
    if (n > 1)
      expect_product(t, solve_tridiagonal(band(1), band(0), band(-1), place(b)).value(), b);
  });
}

}  // namespace matstack::test
