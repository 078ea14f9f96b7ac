// The kernels for QR, and for least squares by it.
#pragma once

#include "kernels/results.h"
#include "kernels/traits.h"
#include "matstack/detail/qr.h"
#include "matstack/detail/unrolled_qr.h"

namespace matstack::detail {

/// Any shape. `q` may be absent; r.rows, which equals q.cols, says reduced or complete.
/// A NaN in `a` passes through.
struct QrProblem {
  Operand a;
  Operand q;
  Operand r;
};

/// Least squares for a tall `a`, or the minimum-norm solution for a wide one, by plain QR. An exact
/// zero at k on R's diagonal is status k, and NaN passes through. `rank` (int32, may be absent) is
/// min(rows, cols), or -1 for a failed matrix.
struct QrSolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand rank;
  Operand status;
};

inline namespace MATSTACK_TARGET {

template <class T>
class QrKernel {
 public:
  using Problem = QrProblem;

  MATSTACK_INLINE QrKernel(const Problem& problem, Arena& arena)
      : both_(arena.tile<T>(
            extent(problem.a.rows),
            extent(problem.r.rows > problem.a.cols ? problem.r.rows : problem.a.cols))),
        r_(arena.tile<T>(kStoresUpper ? 0 : extent(problem.r.rows), extent(problem.a.cols))),
        taus_(arena.vector<T>(both_.rows < r_.cols ? both_.rows : r_.cols)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Qr<T> qr{both_, r_.cols, taus_};
    team.load(qr.input(), problem.a);
    team.loaded();
    const Tile<T> upper = qr.factor(team, extent(problem.r.rows));
    if constexpr (kStoresUpper) {
      team.store_upper(problem.r, upper);
    } else {
      for_each(team, r_, [&](int i, int j) { r_(i, j) = i <= j ? upper(i, j) : constant<T>(0); });
      team.store(problem.r, r_);
    }
    if (problem.q.present()) team.store(problem.q, qr.expand(team, upper.rows));
  }

 private:
  /// A GPU is short of room for a second tile, and its teams clear R's lower part as they store it.
  static constexpr bool kStoresUpper = LaneTraits<RealOf<T>>::lanes == 1;

  /// Holds a, and then q.
  Tile<T> both_;
  Tile<T> r_;
  VectorView<T> taus_;
};

template <class T>
MATSTACK_INLINE LeastSquares<T> lay_out_least_squares(const Operand& a, bool wide, int columns,
                                                      Arena& arena) {
  const int order = extent(a.rows < a.cols ? a.rows : a.cols);
  return {wide, arena.vector<T>(order),
          arena.tile<T>(extent(a.rows + a.cols) - order, order + columns)};
}

template <class T>
class QrSolveKernel {
 public:
  using Problem = QrSolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE QrSolveKernel(const Problem& problem, Arena& arena)
      : system_(lay_out_least_squares<T>(problem.a, problem.a.rows < problem.a.cols,
                                         extent(problem.b.cols), arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(system_.tall(), problem.a.rows < problem.a.cols ? problem.a.adjoint() : problem.a);
    team.load(system_.b(), problem.b);
    team.loaded();
    const V status = system_.solve(team);
    team.store(problem.x, system_.x());
    team.store_index(problem.status, status);
    store_rank(team, problem.rank, index_lane<V>(system_.order()), status);
  }

 private:
  LeastSquares<T> system_;
};

template <class T, int N>
class UnrolledQrKernel {
 public:
  using Problem = QrProblem;

  MATSTACK_INLINE UnrolledQrKernel(const Problem& /*problem*/, Arena& arena)
      : qr_{arena.tile<T>(N, N), arena.tile<T>(N, N)} {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(qr_.a, problem.a);
    team.loaded();
    qr_.decompose(team, problem.q.present());
    team.store(problem.r, qr_.r);
    if (problem.q.present()) team.store(problem.q, qr_.a);
  }

 private:
  UnrolledQr<T, N> qr_;
};

template <>
struct Traits<QrProblem> {
  template <class T>
  using Kernel = QrKernel<T>;
  template <class T, int N>
  using Unrolled = UnrolledQrKernel<T, N>;
  static constexpr Routes kRoutes{.unrolled = true, .per_core = true, .blocks = true};
  static constexpr Footprint footprint(const QrProblem& p) { return footprint_of(p.a, 1, p.q); }
};

template <>
struct Traits<QrSolveProblem> {
  template <class T>
  using Kernel = QrSolveKernel<T>;
  static constexpr Routes kRoutes{.per_core = true};
  static constexpr Footprint footprint(const QrSolveProblem& p) {
    return footprint_of(p.a, 1, p.b.rows > p.x.rows ? p.b : p.x);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
