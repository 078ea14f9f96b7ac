#include "kernels/cholesky.h"
#include "kernels/lu.h"
#include "kernels/matmul.h"
#include "kernels/triangular.h"
#include "kernels/unrolled_lu.h"
#include "teams/fixture.h"

namespace matstack::test {
namespace {

using namespace detail;

template <class T>
using FactorThenSolve = FactorAndSolveKernel<TileFactors<T>>;
template <class T>
using UnrolledSolve = UnrolledSolveKernel<T, 3>;
template <class T>
using UnrolledInverse = UnrolledInverseKernel<T, 3>;

TEST_P(Kernels, Matmul) {
  for (const auto& [rows, cols] : kShapes) {
    const Matrices a = each_kind(rows, cols), b = random(cols, 5);
    const MatmulProblem problem{input(a), input(b), output(rows, 5)};
    run<MatmulKernel>(problem);
    expect_close(read(problem.product), a * b, {}, [&](Index m) { return a.norm(m) * b.norm(m); });
  }
}

TEST_P(Kernels, SolveAndInvert) {
  for (const Index n : kSizes) {
    for (const bool pivot : {true, false}) {
      const Matrices a = pivot ? each_kind_upside_down(n, n) : each_kind(n, n);
      const auto check = [&](const Matrices* b, const auto& solve) {
        const SolveProblem problem{input(a), b ? input(*b) : Operand{},
                                   output(n, b ? b->cols() : n), integers(), pivot};
        solve(problem);
        expect_product(a, read(problem.x), b ? *b : identity(n), problem.status);
      };
      for (const Index columns : kColumnCounts) {
        const Matrices b = (pivot ? 1 : 0x1p-40) * random(n, columns);
        check(&b, [&](const auto& problem) { run<SolveKernel>(problem); });
        check(&b, [&](const auto& problem) { run<FactorThenSolve>(problem); });
        if (n == 3) check(&b, [&](const auto& problem) { run<UnrolledSolve>(problem, 1); });
      }
      check(nullptr, [&](const auto& problem) { run<InverseKernel>(problem); });
      if (n == 3) check(nullptr, [&](const auto& problem) { run<UnrolledInverse>(problem, 1); });
    }
  }
}

TEST_P(Kernels, SolveWhereMultipliersWouldUnderflow) {
  use({Kind::rows_a_range_apart, Kind::ordinary});
  for (const Index n : kSizes) {
    const Matrices a = each_kind_upside_down(n, n), x = random(n, 1), b = a * x;
    const auto check = [&](const auto& solve) {
      const SolveProblem problem{input(a), input(b), output(n, 1), integers(), true};
      solve(problem);
      expect_close(read(problem.x), x, problem.status);
      EXPECT_EQ(integer(problem.status, 0), 0);
    };
    check([&](const auto& problem) { run<SolveKernel>(problem); });
    check([&](const auto& problem) { run<FactorThenSolve>(problem); });
    check([&](const SolveProblem& problem) {
      const Operand lu = output(n, n), pivots = integers(n), rows = output(n, 1, Element::real);
      run<LuFactorKernel>(LuFactorProblem{problem.a, lu, pivots, rows, {}, {}, {}, {}, true});
      run<LuSolveKernel>(
          LuSolveProblem{lu, pivots, rows, problem.b, problem.x, problem.status, false});
    });
  }
}

TEST_P(Kernels, FactorLuAndSolveWithIt) {
  for (const Index n : kSizes) {
    for (const bool pivot : {true, false}) {
      const Matrices a = pivot ? each_kind_upside_down(n, n) : each_kind(n, n);
      const LuFactorProblem factors{input(a), output(n, n), integers(n), {},   {},
                                    {},       {},           integers(),  pivot};
      run<LuFactorKernel>(factors);
      Matrices swapped = a;
      for (Index m = 0; m < count(); ++m) {
        for (Index k = 0; k < n; ++k) {
          for (Index j = 0; j < n; ++j)
            std::swap(swapped(m, k, j), swapped(m, integer(factors.pivots, m, k), j));
        }
      }
      const Matrices lu = read(factors.lu);
      expect_close(lu.triangle(false).with_unit_diagonal() * lu.triangle(true), swapped,
                   factors.status);

      for (const bool adjoint : {false, true}) {
        const Matrices b = random(n, kColumnCounts[adjoint == pivot]);
        const LuSolveProblem problem{factors.lu,          factors.pivots, {},     input(b),
                                     output(n, b.cols()), integers(),     adjoint};
        run<LuSolveKernel>(problem);
        expect_product(adjoint ? a.adjoint() : a, read(problem.x), b, problem.status);
      }
    }
  }
}

TEST_P(Kernels, LuSolveRefusesAPivotOutsideTheMatrix) {
  const LuSolveProblem problem{input(identity(6)), integers(6), {},   input(random(6, 1)),
                               output(6, 1),       integers(),  false};
  for (Index m = 0; m < count(); ++m) {
    for (int k = 0; k < 6; ++k) integer(problem.pivots, m, k) = k == m % 6 ? 6 : k;
  }
  run<LuSolveKernel>(problem);
  for (Index m = 0; m < count(); ++m) EXPECT_EQ(integer(problem.status, m), m % 6 + 1);
}

TEST_P(Kernels, Determinant) {
  use({Kind::ordinary, Kind::huge, Kind::tiny, Kind::rows_a_range_apart, Kind::graded,
       Kind::not_a_number});
  for (const Index n : kSizes) {
    // Turning a triangle upside down takes n / 2 swaps.
    const Matrices upper = each_kind(n, n).triangle(true);
    const Matrices a(count(), n, n,
                     [&](Index m, Index i, Index j) { return upper(m, n - 1 - i, j); });
    const LuFactorProblem problem{
        input(a), {}, {}, {}, output(1, 1), output(1, 1), output(1, 1, Element::real), {}, true};
    run<LuFactorKernel>(problem);
    const Matrices sign(count(), 1, 1, [&](Index m, Index, Index) {
      Scalar product = n / 2 % 2 == 0 ? 1 : -1;
      for (Index k = 0; k < n; ++k) product *= upper(m, k, k) / std::abs(upper(m, k, k));
      return product;
    });
    const Matrices logarithm(count(), 1, 1, [&](Index m, Index, Index) {
      double sum = 0;
      for (Index k = 0; k < n; ++k) sum += std::log(std::abs(upper(m, k, k)));
      return sum;
    });
    expect_close(read(problem.sign), sign, {});
    expect_close(read(problem.logabsdet), logarithm, {});
    const Scalar ordinary = sign(0, 0, 0) * std::exp(logarithm(0, 0, 0));
    EXPECT_LE(std::abs(read(problem.det)(0, 0, 0) / ordinary - 1.0), 1e-5);
  }
}

TEST_P(Kernels, TriangularSolve) {
  for (const bool unit : {false, true}) {
    // Beside a diagonal of ones, larger entries would make the solution overflow.
    if (unit) use({Kind::ordinary, Kind::tiny});
    for (const Index n : kSizes) {
      for (const bool upper : {false, true}) {
        for (const Index columns : {0, 1, 5}) {
          const Matrices a = each_kind(n, n), b = columns > 0 ? random(n, columns) : identity(n);
          const TriangularSolveProblem problem{
              input(a), columns > 0 ? input(b) : Operand{}, output(n, b.cols()), integers(), upper,
              unit};
          run<TriangularSolveKernel>(problem);
          expect_product(unit ? a.triangle(upper).with_unit_diagonal() : a.triangle(upper),
                         read(problem.x), b, problem.status);
        }
      }
    }
  }
}

TEST_P(Kernels, Cholesky) {
  for (const Index n : kSizes) {
    const Matrices a = hermitian(each_kind(n, n));
    const CholeskyProblem factors{input(a), output(n, n), integers()};
    run<CholeskyKernel>(factors);
    expect_close(read(factors.factor) * read(factors.factor).adjoint(), a, factors.status);

    for (const Index columns : kColumnCounts) {
      for (const bool factored : {false, true}) {
        const Matrices b = random(n, columns);
        const CholeskySolveProblem problem{factored ? factors.factor : factors.a, input(b),
                                           output(n, columns), integers(), factored};
        run<CholeskySolveKernel>(problem);
        // A factor that failed is NaN, for which the solver has a status of its own.
        expect_product(a, read(problem.x), b, factored ? factors.status : problem.status);
      }
    }
  }
}

}  // namespace
}  // namespace matstack::test
