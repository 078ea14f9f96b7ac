#include "kernels/pivoted.h"

#include <cmath>
#include <vector>

#include "kernels/banded.h"
#include "kernels/cholesky_update.h"
#include "support/bands.h"
#include "teams/fixture.h"

namespace matstack::test {
namespace {

using namespace detail;

/// The P for which a·P has a's columns in this order.
Matrices permutations(Index count, const Operand& order) {
  return {count, order.rows, order.rows, [&](Index m, Index i, Index j) {
            return static_cast<const std::int32_t*>(order.data)[m * order.rows + j] == i ? 1.0
                                                                                         : 0.0;
          }};
}

TEST_P(Kernels, PivotedQr) {
  for (const auto& [rows, cols] : kShapes) {
    const Matrices a = each_kind(rows, cols);
    const Index k = std::min(rows, cols);
    const PivotedQrProblem problem{input(a), output(rows, k), output(k, cols), integers(cols)};
    run<PivotedQrKernel>(problem);
    expect_product(read(problem.q), read(problem.r), a * permutations(count(), problem.permutation),
                   {});
  }
}

TEST_P(Kernels, PivotedCholesky) {
  use({Kind::ordinary, Kind::huge, Kind::tiny, Kind::not_a_number, Kind::zero, Kind::rank_one});
  for (const Index n : kSizes) {
    const Matrices a = hermitian(each_kind(n, n));
    const PivotedCholeskyProblem problem{input(a),   output(n, n), integers(n),
                                         integers(), integers(),   {1e-7, {}}};
    run<PivotedCholeskyKernel>(problem);
    const Matrices l = permutations(count(), problem.permutation) * read(problem.l);
    expect_close(l * l.adjoint(), a, problem.status);
  }
}

TEST_P(Kernels, CholeskyUpdate) {
  use({Kind::ordinary, Kind::huge, Kind::not_a_number, Kind::tiny});
  for (const Index n : kSizes) {
    const Matrices l = hermitian(each_kind(n, n)).triangle(false);
    const Matrices v = 0.1 * l * random(n, 2);
    for (const bool downdate : {false, true}) {
      const CholeskyUpdateProblem problem{input(l), input(v), output(n, n), integers(), downdate};
      run<CholeskyUpdateKernel>(problem);
      const Matrices updated = read(problem.updated);
      expect_close(updated * updated.adjoint(),
                   l * l.adjoint() + (downdate ? -1.0 : 1.0) * v * v.adjoint(), problem.status);
    }
  }
}

TEST_P(Kernels, OblongLu) {
  use({Kind::ordinary, Kind::huge, Kind::zero_column, Kind::tiny});
  for (const auto& [rows, cols] : kShapes) {
    Matrices a = each_kind_upside_down(rows, cols);
    const Index order = std::min(rows, cols);
    const OblongLuProblem problem{input(a), output(rows, cols), integers(order), integers(), true};
    run<OblongLuKernel>(problem);
    for (Index m = 0; m < count(); ++m) {
      for (Index k = 0; k < order; ++k) {
        for (Index j = 0; j < cols; ++j)
          std::swap(a(m, k, j), a(m, integer(problem.pivots, m, k), j));
      }
    }
    const Matrices lu = read(problem.lu);
    const Matrices l(count(), rows, order, [&](Index m, Index i, Index j) {
      return i > j ? lu(m, i, j) : Scalar(i == j ? 1 : 0);
    });
    const Matrices u(count(), order, cols, [&](Index m, Index i, Index j) { return lu(m, i, j); });
    expect_product(l, u.triangle(true), a, {});
  }
}

const std::vector<Kind> kBandedKinds{Kind::ordinary, Kind::zero_column,  Kind::huge,
                                     Kind::tiny,     Kind::not_a_number, Kind::rows_far_apart,
                                     Kind::zero,     Kind::ordinary};

/// With its NaN, if it has one, on the diagonal.
Matrices within_bands(const Matrices& a, Index below, Index above) {
  Matrices kept = banded(a, below, above);
  for (Index m = 0; m < a.count(); ++m) kept(m, 0, 0) += 0 * a.norm(m);
  return kept;
}

TEST_P(Kernels, Banded) {
  use(kBandedKinds);
  for (const Index n : kSizes) {
    const Matrices a = within_bands(each_kind_upside_down(n, n), 5, 2), b = random(n, 2);
    const BandedProblem problem{input(bands_of(a, 5, 2)), input(a * b), output(n, 2), integers(),
                                5};
    run<BandedKernel>(problem);
    expect_product(a, read(problem.x), a * b, problem.status);
  }
}

TEST_P(Kernels, Tridiagonal) {
  use(kBandedKinds);
  // From 32 rows, a team shares one right-hand side in parts. The last may be short.
  for (const auto& [n, cols] : {std::pair<Index, Index>{2, 1}, {9, 5}, {32, 1}, {33, 1}, {67, 1}}) {
    for (const int team_size : {2, kTeamSize}) {
      const Matrices a = within_bands(each_kind_upside_down(n, n), 1, 1), b = a * random(n, cols);
      const TridiagonalProblem problem{input(diagonal_of(a, 0)),  input(diagonal_of(a, 1)),
                                       input(diagonal_of(a, -1)), input(b),
                                       output(n, cols),           integers()};
      run<TridiagonalKernel>(problem, team_size);
      expect_product(a, read(problem.x), b, problem.status);
      EXPECT_GT(integer(problem.status, 1), 0);
    }
  }
}

/// The kernel would hide a fault in the parts, if that made it fall back on elimination.
TEST(PartitionedTridiagonal, SolvesWithAnyCountOfPartsAndTrustsItsPivots) {
  for (const int parts : {2, 4, 32, 512}) {
    for (const int n : {2 * parts, 8 * parts, 8 * parts + 2, 33 * parts}) {
      std::vector<double> bands(3 * n), x(n), spike(n), ends(5 * (2 * parts + 2));
      const TridiagonalSystem<double> system{{bands.data(), 3, n, n, 1}, {x.data(), n, 1, 1, 1}};
      const auto expected = [](int i) { return std::cos(i); };
      for (int i = 0; i < n; ++i) {
        // Rows are dominant in pairs, and the diagonal is zero.
        system.bands(0, i) = i == 0 ? 0 : std::sin(i) + 3 * (i % 2);
        system.bands(2, i) = i + 1 == n ? 0 : std::sin(2 * i) + 3 * (1 - i % 2);
        x[i] = system.bands(0, i) * expected(i - 1) + system.bands(2, i) * expected(i + 1);
      }
      const PartitionedTridiagonal<double> solver(system, {spike.data(), n, 1},
                                                  {ends.data(), 2 * parts + 2, 5, 5, 1}, parts);
      EXPECT_TRUE(solver.solve(Solo{}, largest_magnitude(Solo{}, system.bands)));
      for (int i = 0; i < n; ++i) ASSERT_NEAR(x[i], expected(i), 1e-14) << parts << " of " << n;
    }
  }
}

}  // namespace
}  // namespace matstack::test
