#include "kernels/eig.h"
#include "kernels/eigh.h"
#include "teams/fixture.h"

namespace matstack::test {
namespace {

using namespace detail;

TEST_P(Kernels, Eigh) {
  for (const Index n : kSizes) {
    for (const bool generalised : {false, true}) {
      const Matrices a = hermitian(each_kind(n, n));
      // Its scale is extreme for some matrices, and it is not positive definite for the last.
      const Matrices noise = hermitian(random(n, n));
      const Matrices b(count(), n, n, [&](Index m, Index i, Index j) -> Scalar {
        if (!generalised) return i == j ? 1 : 0;
        const double scale = m + 1 == count() ? -1 : std::exp2(m % 2 * 40);
        return scale * (noise(m, i, j) + (i == j ? 2.0 * n : 0));
      });
      const EighProblem problem{input(a), generalised ? input(b) : Operand{},
                                output(n, 1, Element::real), output(n, n), integers()};
      run<EighKernel>(problem);
      const Matrices values = read(problem.values), v = read(problem.vectors);
      expect_product(a, v, b * v * values.as_diagonals(n, n), problem.status);
      expect_close(v.adjoint() * b * v, identity(n), problem.status);

      const EighProblem alone{problem.a, problem.b, output(n, 1, Element::real), {}, integers()};
      run<EighKernel>(alone);
      expect_close(read(alone.values), values, alone.status);
    }
  }
}

TEST_P(Kernels, Eig) {
  use({Kind::ordinary, Kind::reducible, Kind::huge, Kind::zero_column, Kind::not_a_number,
       Kind::graded, Kind::zero, Kind::cyclic, Kind::rank_one, Kind::tiny, Kind::weakly_coupled,
       Kind::rows_far_apart, Kind::ordinary, Kind::tiny_column});
  for (const Index n : kSizes) {
    const Matrices a = each_kind(n, n);
    const EigProblem problem{input(a), output(n, 1, Element::complex),
                             output(n, n, Element::complex), integers()};
    run<EigKernel>(problem);
    const Matrices values = read(problem.values).as_diagonals(n, n), v = read(problem.vectors);
    expect_product(a, v, v * values, problem.status);
    expect_close((v.adjoint() * v).traces(), identity(n).traces(), problem.status);

    const EigProblem alone{problem.a, output(n, 1, Element::complex), {}, integers()};
    run<EigKernel>(alone);
    const Matrices diagonal = read(alone.values).as_diagonals(n, n);
    expect_close(diagonal.traces(), a.traces(), alone.status, [&](Index m) { return a.norm(m); });
    expect_close((diagonal * diagonal).traces(), (a * a).traces(), alone.status,
                 [&](Index m) { return a.norm(m) * a.norm(m); });
  }
}

}  // namespace
}  // namespace matstack::test
