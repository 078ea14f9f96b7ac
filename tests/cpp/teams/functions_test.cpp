#include "kernels/matrix_functions.h"
#include "kernels/norm.h"
#include "kernels/schur.h"
#include "teams/fixture.h"

namespace matstack::test {
namespace {

using namespace detail;

/// Each matrix's eigenvalues then lie to the right of zero, and its scale is kept.
Matrices shifted(const Matrices& a) {
  return {a.count(), a.rows(), a.cols(),
          [&](Index m, Index i, Index j) { return a(m, i, j) + (i == j ? 2 * a.norm(m) : 0); }};
}

const std::vector<Kind> kNotZero{Kind::ordinary, Kind::huge,     Kind::not_a_number, Kind::tiny,
                                 Kind::graded,   Kind::rank_one, Kind::reducible,    Kind::cyclic};

TEST_P(Kernels, Schur) {
  use({Kind::ordinary, Kind::reducible, Kind::huge, Kind::zero_column, Kind::not_a_number,
       Kind::graded, Kind::zero, Kind::cyclic, Kind::weakly_coupled, Kind::tiny});
  for (const Index n : kSizes) {
    const Matrices a = each_kind(n, n);
    const SchurProblem problem{input(a), output(n, n), output(n, n), integers()};
    run<SchurKernel>(problem);
    const Matrices z = read(problem.z);
    expect_product(a, z, z * read(problem.t), problem.status);
    expect_close(z.adjoint() * z, identity(n), problem.status);
  }
}

TEST_P(Kernels, Sylvester) {
  use(kNotZero);
  for (const auto& [m, n] : {std::pair<Index, Index>{1, 1}, {2, 6}, {6, 3}}) {
    const Matrices a = shifted(each_kind(m, m)), b = shifted(each_kind(n, n));
    const Matrices x = random(m, n);
    const SylvesterProblem problem{input(a), input(b), input(a * x + x * b), output(m, n),
                                   integers()};
    run<SylvesterKernel>(problem);
    expect_close(read(problem.x), x, problem.status);
  }
}

TEST_P(Kernels, SchurFunctionsAndExpm) {
  use(kNotZero);
  for (const Index n : {1, 3, 6}) {
    const Matrices a = shifted(each_kind(n, n));
    const Operand status = integers();
    const auto apply = [&](MatrixFunction function, double p = 0) {
      const SchurFunctionProblem problem{input(a), output(n, n), status, {p, {}}, function};
      run<SchurFunctionKernel>(problem);
      return read(problem.result);
    };
    const Matrices root = apply(MatrixFunction::square_root);
    expect_close(root * root, a, status);
    expect_close(apply(MatrixFunction::power, -0.5) * a, root, status);
    expect_close(apply(MatrixFunction::power, -1) * a, identity(n), status);

    const Matrices logarithm = apply(MatrixFunction::logarithm);
    const ExpmProblem problem{input(logarithm), output(n, n), integers()};
    run<ExpmKernel>(problem);
    expect_close(read(problem.result), a, problem.status,
                 [&](Index m) { return a.norm(m) * (1 + logarithm.norm(m)); });
  }
}

template <class T>
using AnySpectralKernel = SpectralKernel<T>;

TEST_P(Kernels, Spectral) {
  use(kNotZero);
  for (const Index n : kSizes) {
    const Matrices a = shifted(hermitian(each_kind(n, n)));
    const Operand values = output(n, 1, Element::real), result = output(n, n), status = integers();
    run<EighKernel>(EighProblem{input(a), {}, values, result, status});
    run<AnySpectralKernel>(
        SpectralProblem{result, values, status, result, status, {0.5, {}}, MatrixFunction::power});
    expect_close(read(result) * read(result), a, status);
  }
}

template <class T>
using UnrolledHermitianFunction = UnrolledHermitianFunctionKernel<T, 3>;

TEST_P(Kernels, HermitianFunctionInOnePass) {
  use(kNotZero);
  const Matrices a = shifted(hermitian(each_kind(3, 3)));
  const HermitianFunctionProblem problem{input(a),   {},  output(3, 3),
                                         integers(), 0.5, MatrixFunction::power};
  run<UnrolledHermitianFunction>(problem, 1);
  expect_close(read(problem.result) * read(problem.result), a, problem.status);
}

TEST_P(Kernels, Norm) {
  for (const auto& [rows, cols] : kShapes) {
    const Matrices a = each_kind(rows, cols);
    for (const bool by_columns : {false, true}) {
      const NormProblem problem{input(a), output(1, 1, Element::real), by_columns, false};
      run<NormKernel>(problem);
      const Matrices expected(count(), 1, 1, [&](Index m, Index, Index) {
        double largest = 0;
        for (Index j = 0; j < cols; ++j) {
          double sum = 0;
          for (Index i = 0; i < rows; ++i) sum += std::abs(a(m, i, j));
          largest = std::max(largest, sum);
        }
        return by_columns ? largest : a.norm(m);
      });
      expect_close(read(problem.norm), expected, {});
    }
  }
}

}  // namespace
}  // namespace matstack::test
