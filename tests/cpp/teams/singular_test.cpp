#include <map>
#include <set>

#include "kernels/polar.h"
#include "kernels/qr.h"
#include "kernels/rank.h"
#include "kernels/svd.h"
#include "teams/fixture.h"

namespace matstack::test {
namespace {

using namespace detail;

TEST_P(Kernels, Qr) {
  for (const auto& [rows, cols] : kShapes) {
    const Matrices a = each_kind_upside_down(rows, cols);
    for (const Index order : {std::min(rows, cols), rows}) {
      const QrProblem problem{input(a), output(rows, order), output(order, cols)};
      run<QrKernel>(problem);
      const Matrices q = read(problem.q), r = read(problem.r);
      expect_close(q * r, a, {});
      if (order > 1) expect_close(q.adjoint() * q, identity(order), {});

      const QrProblem r_alone{problem.a, {}, output(order, cols)};
      run<QrKernel>(r_alone);
      expect_close(read(r_alone.r), r.triangle(true), {});
    }
  }
}

TEST_P(Kernels, QrSolve) {
  use({Kind::ordinary, Kind::huge, Kind::tiny, Kind::zero, Kind::tiny_column, Kind::not_a_number});
  for (const auto& [rows, cols] : kShapes) {
    for (const Index columns : kColumnCounts) {
      const Matrices a = each_kind_upside_down(rows, cols), b = random(rows, columns);
      const QrSolveProblem problem{input(a), input(b), output(cols, columns), integers(),
                                   integers()};
      run<QrSolveKernel>(problem);
      expect_least_squares(a, read(problem.x), b, problem.status);
      EXPECT_EQ(integer(problem.rank, 0), std::min(rows, cols));
    }
  }
}

TEST_P(Kernels, Svd) {
  for (const auto& [rows, cols] : kShapes) {
    if (rows < cols) continue;
    const Matrices a = each_kind_upside_down(rows, cols);
    const SvdProblem alone{input(a), {}, output(cols, 1, Element::real), {}, integers()};
    run<SvdKernel>(alone);
    for (const Index order : std::set{cols, rows}) {
      const SvdProblem problem{alone.a, output(rows, order), output(cols, 1, Element::real),
                               output(cols, cols), integers()};
      run<SvdKernel>(problem);
      const Matrices u = read(problem.u), s = read(problem.s), vh = read(problem.vh);
      expect_close(u * s.as_diagonals(order, cols) * vh, a, problem.status);
      expect_close(u.adjoint() * u, identity(order), problem.status);
      expect_close(vh * vh.adjoint(), identity(cols), problem.status);
      expect_close(read(alone.s), s, alone.status);
    }
  }
}

TEST_P(WarpKernels, Polar) {
  for (const auto& [rows, cols] : kShapes) {
    const Matrices a = each_kind_upside_down(rows, cols);
    for (const bool rotation : std::set{false, rows == cols && element() == Element::real}) {
      const PolarProblem problem{input(a), output(rows, cols), output(cols, cols), integers(),
                                 rotation};
      run<PolarKernel>(problem);
      const Matrices u = read(problem.u), p = read(problem.p);
      expect_close(u * p, a, problem.status);
      expect_close(p, p.adjoint(), problem.status);
      expect_close(rows < cols ? u * u.adjoint() : u.adjoint() * u, identity(std::min(rows, cols)),
                   problem.status);
    }
  }
}

class Cutoffs : public Kernels {
 protected:
  static constexpr double kRelative = 1e-6;

  /// The same cutoff, given once or for each matrix.
  Cutoff cutoff(bool per_matrix) {
    if (!per_matrix) return {kRelative, {}};
    return {0, input(kRelative * identity(1), Element::real)};
  }

  void expect_ranks(const Operand& ranks, Index full) const {
    for (Index m = 0; m < count(); ++m) {
      const std::map<Kind, Index> known{{Kind::ordinary, full}, {Kind::huge, full},
                                        {Kind::tiny, full},     {Kind::zero, 0},
                                        {Kind::rank_one, 1},    {Kind::not_a_number, -1}};
      if (known.contains(kind(m))) {
        EXPECT_EQ(integer(ranks, m), known.at(kind(m))) << "Kind " << static_cast<int>(kind(m));
      }
    }
  }
};
MATSTACK_TEST_ON(Cutoffs, Like::warp);

TEST_P(Cutoffs, Rank) {
  for (const auto& [rows, cols] : kShapes) {
    if (rows < cols) continue;
    for (const bool per_matrix : {false, true}) {
      const RankProblem problem{input(each_kind(rows, cols)), integers(),
                                output(1, 1, Element::real), integers(), cutoff(per_matrix)};
      run<RankKernel>(problem);
      expect_ranks(problem.rank, cols);
      // Diagonal dominance bounds the ordinary matrix's condition.
      EXPECT_NEAR(read(problem.cond)(0, 0, 0).real(), 3, 2);
    }
  }
}

TEST_P(Cutoffs, SvdSolve) {
  for (const auto& [rows, cols] : kShapes) {
    for (const Index columns : {0, 1, 5}) {
      const Matrices a = each_kind_upside_down(rows, cols);
      const Matrices b = columns > 0 ? random(rows, columns) : identity(rows);
      const SvdSolveProblem problem{input(a),
                                    columns > 0 ? input(b) : Operand{},
                                    output(cols, b.cols()),
                                    integers(),
                                    integers(),
                                    cutoff(columns == 1)};
      run<SvdSolveKernel>(problem);
      expect_least_squares(a, read(problem.x), b, problem.status);
      expect_ranks(problem.rank, std::min(rows, cols));
    }
  }
}

}  // namespace
}  // namespace matstack::test
