// What follows from cutting off small singular values: rank, least squares, the pseudo-inverse.
#pragma once

#include "kernels/from_svd.h"
#include "kernels/given_number.h"
#include "kernels/qr.h"
#include "kernels/results.h"
#include "kernels/traits.h"
#include "matstack/detail/minimum_norm.h"

namespace matstack::detail {

/// Singular values that are not above this times the largest count as zero. Only on a GPU can it be
/// negative or NaN, which is status -2.
using Cutoff = GivenNumber;

/// x = pinv(a)·b, for any shape of `a`. An absent `b` is the identity. A `b` that is not finite is
/// status -2. `rank` (int32, may be absent) is -1 for a failed matrix.
struct SvdSolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand rank;
  Operand status;
  Cutoff cutoff;
};

/// From the singular values of a square or tall `a`; either output may be absent. `cond` is real,
/// and infinite where the least value is zero. `rank` is as above.
struct RankProblem {
  Operand a;
  Operand rank;
  Operand cond;
  Operand status;
  Cutoff cutoff;
};

inline namespace MATSTACK_TARGET {

template <class V>
struct CutoffTile : NumberTile<V> {
  MATSTACK_INLINE explicit CutoffTile(Arena& arena) : NumberTile<V>(arena) {}

  [[nodiscard]] MATSTACK_INLINE V relative(const Cutoff& cutoff) const {
    return this->value(cutoff);
  }
};

template <class T, class Factors>
class RankSteps {
 public:
  using Problem = RankProblem;
  using V = RealOf<T>;
  static constexpr bool kWithVectors = false;

  MATSTACK_INLINE static const Operand& input(const Problem& problem) { return problem.a; }

  MATSTACK_INLINE RankSteps(const Problem& /*problem*/, const Factors& factors, Arena& arena)
      : svd_(factors), cutoff_(arena) {}

  [[nodiscard]] MATSTACK_INLINE const Factors& svd() const { return svd_; }

  template <AnyTeam Team>
  MATSTACK_INLINE void load(const Team& team, const Problem& problem) const {
    cutoff_.load(team, problem.cutoff);
  }

  template <AnyTeam Team>
  MATSTACK_INLINE void finish(const Team& team, const Problem& problem) const {
    const V rtol = cutoff_.relative(problem.cutoff);
    const V status = first_failure(tolerance_status(rtol), svd_.decompose_scaled(team).status);
    const VectorView<V> s = svd_.values();
    store_rank(team, problem.rank, count_above(s, cutoff_of(s, rtol)), status);
    if (problem.cond.present()) {
      const V least = s[s.size - 1];
      const V ratio = select(is_zero(least), V(Limits<V>::infinity), s[0] / least);
      team.store_value(problem.cond, select(is_zero(status), ratio, not_a_number<V>()));
    }
    team.store_index(problem.status, status);
  }

 private:
  Factors svd_;
  CutoffTile<V> cutoff_;
};

template <class T>
using RankKernel = FromSvdKernel<T, RankSteps>;

template <class T>
class SvdSolveKernel {
 public:
  using Problem = SvdSolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE SvdSolveKernel(const Problem& problem, Arena& arena)
      : solver_(lay_out(problem, arena)), cutoff_(arena) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const LeastSquares<T>& system = solver_.system;
    const bool inverse = !problem.b.present();
    team.load(system.tall(), is_wide(problem) ? problem.a.adjoint() : problem.a);
    if (!inverse) team.load(system.b(), problem.b);
    cutoff_.load(team, problem.cutoff);
    team.loaded();
    if (inverse) set_identity(team, system.b());
    const auto [rank, status] = solver_.solve(team, cutoff_.relative(problem.cutoff));
    team.store(inverse && !is_wide(problem) ? problem.x.adjoint() : problem.x, system.x());
    team.store_index(problem.rank, rank);
    team.store_index(problem.status, status);
  }

 private:
  MATSTACK_INLINE static bool is_wide(const Problem& problem) {
    return problem.a.rows < problem.a.cols;
  }

  /// A pseudo-inverse solves the wide one of a and aᴴ against the smaller identity.
  MATSTACK_INLINE static MinimumNorm<T> lay_out(const Problem& problem, Arena& arena) {
    const int order = min(extent(problem.a.rows), extent(problem.a.cols));
    const int columns = problem.b.present() ? extent(problem.b.cols) : order;
    return {lay_out_least_squares<T>(problem.a, !problem.b.present() || is_wide(problem), columns,
                                     arena),
            lay_out_svd<T>(order, order, order, arena), arena.tile<T>(order, columns)};
  }

  MinimumNorm<T> solver_;
  CutoffTile<V> cutoff_;
};

template <>
struct Traits<RankProblem> {
  template <class T>
  using Kernel = RankKernel<T>;
  static constexpr Routes kRoutes{.from_svd = true, .small_teams = true};
  static constexpr Footprint footprint(const RankProblem& p) { return footprint_of(p.a, 5); }
};

template <>
struct Traits<SvdSolveProblem> {
  template <class T>
  using Kernel = SvdSolveKernel<T>;
  static constexpr Routes kRoutes{.per_core = true};
  static constexpr Footprint footprint(const SvdSolveProblem& p) {
    return footprint_of(p.a, 15, p.b.rows > p.x.rows ? p.b : p.x);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
