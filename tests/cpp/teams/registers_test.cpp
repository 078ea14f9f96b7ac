// The kernels that hold their matrices in registers, which only warps and single threads run.
#include <set>

#include "kernels/polar.h"
#include "kernels/registers/cholesky.h"
#include "kernels/registers/eigh.h"
#include "kernels/registers/qr.h"
#include "kernels/registers/svd.h"
#include "teams/fixture.h"

namespace matstack::test {
namespace {

using namespace detail;

/// Binds a kernel's constants. Twelve columns give each member three, and take three lengths.
template <template <class, int, int> class Kernel>
struct InTeam {
  template <class T>
  using Type = Kernel<T, 12, kTeamSize>;
};
template <class Problem>
struct InThread {
  template <class T>
  using Type = typename Traits<Problem>::template Unrolled<T, 3>;
};

class Registers : public Kernels {
 protected:
  template <class Which>
  void check_cholesky(Index n, int team_size) {
    const Matrices a = hermitian(each_kind(n, n));
    const CholeskyProblem problem{input(a.triangle(false)), output(n, n), integers()};
    run<Which::template Type>(problem, team_size);
    expect_close(read(problem.factor) * read(problem.factor).adjoint(), a, problem.status);
  }

  template <class Which>
  void check_qr(Index rows, Index cols, int team_size) {
    const Matrices a = each_kind_upside_down(rows, cols);
    for (const Index order : std::set{std::min(rows, cols), rows}) {
      const QrProblem problem{input(a), output(rows, order), output(order, cols)};
      run<Which::template Type>(problem, team_size);
      const Matrices q = read(problem.q), r = read(problem.r);
      expect_close(q * r.triangle(true), a, {});
      expect_close(r, r.triangle(true), {});
      expect_close(q.adjoint() * q, identity(order), {});
    }
  }

  template <class Which>
  void check_eigh(Index n, int team_size) {
    const Matrices a = hermitian(each_kind(n, n));
    const EighProblem problem{
        input(a.triangle(false)), {}, output(n, 1, Element::real), output(n, n), integers()};
    run<Which::template Type>(problem, team_size);
    const Matrices values = read(problem.values), v = read(problem.vectors);
    expect_product(a, v, v * values.as_diagonals(n, n), problem.status);
    expect_close(v.adjoint() * v, identity(n), problem.status);
    for (Index i = 1; i < n; ++i) EXPECT_LE(values(0, i - 1, 0).real(), values(0, i, 0).real());

    const EighProblem alone{problem.a, {}, output(n, 1, Element::real), {}, integers()};
    run<Which::template Type>(alone, team_size);
    expect_close(read(alone.values), values, alone.status);
  }

  template <class Which>
  void check_svd(Index rows, Index cols, int team_size) {
    const Matrices a = each_kind_upside_down(rows, cols);
    const SvdProblem alone{input(a), {}, output(cols, 1, Element::real), {}, integers()};
    run<Which::template Type>(alone, team_size);
    for (const Index order : std::set{cols, rows}) {
      const SvdProblem problem{alone.a, output(rows, order), output(cols, 1, Element::real),
                               output(cols, cols), integers()};
      run<Which::template Type>(problem, team_size);
      const Matrices u = read(problem.u), s = read(problem.s), vh = read(problem.vh);
      expect_close(u * s.as_diagonals(order, cols) * vh, a, problem.status);
      expect_close(u.adjoint() * u, identity(order), problem.status);
      expect_close(vh * vh.adjoint(), identity(cols), problem.status);
      expect_close(read(alone.s), s, alone.status);
      for (Index i = 1; i < cols; ++i) EXPECT_GE(s(0, i - 1, 0).real(), s(0, i, 0).real());
    }
  }

  static constexpr Index kOrders[] = {2, 5, 8, 11, 12};
};
MATSTACK_TEST_ON(Registers, Like::warp);

TEST_P(Registers, Cholesky) {
  check_cholesky<InThread<CholeskyProblem>>(3, 1);
  for (const Index n : kOrders) check_cholesky<InTeam<RegisterCholeskyKernel>>(n, kTeamSize);
}

TEST_P(Registers, Qr) {
  check_qr<InThread<QrProblem>>(3, 3, 1);
  for (const Index n : kOrders) {
    check_qr<InTeam<RegisterQrKernel>>(n, n, kTeamSize);
    check_qr<InTeam<RegisterQrKernel>>(n, 6, kTeamSize);
  }
}

TEST_P(Registers, Eigh) {
  check_eigh<InThread<EighProblem>>(3, 1);
  for (const Index n : kOrders) check_eigh<InTeam<RegisterEighKernel>>(n, kTeamSize);
}

TEST_P(Registers, Svd) {
  check_svd<InThread<SvdProblem>>(3, 3, 1);
  for (const Index n : kOrders) {
    check_svd<InTeam<RegisterSvdKernel>>(n, n, kTeamSize);
    check_svd<InTeam<RegisterSvdKernel>>(n, n / 2, kTeamSize);
  }
}

TEST_P(Registers, Polar) {
  const Matrices a = each_kind_upside_down(3, 3);
  for (const bool rotation : std::set{false, element() == Element::real}) {
    const PolarProblem problem{input(a), output(3, 3), output(3, 3), integers(), rotation};
    run<InThread<PolarProblem>::Type>(problem, 1);
    const Matrices u = read(problem.u), p = read(problem.p);
    expect_close(u * p, a, problem.status);
    expect_close(p, p.adjoint(), problem.status);
    expect_close(u.adjoint() * u, identity(3), problem.status);
  }
}

}  // namespace
}  // namespace matstack::test
