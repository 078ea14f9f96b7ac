// The kernels for the factorisations that reveal rank, and for the LU of an oblong matrix.
#pragma once

#include "kernels/given_number.h"
#include "kernels/results.h"
#include "kernels/traits.h"
#include "matstack/detail/pivoted_cholesky.h"
#include "matstack/detail/pivoted_qr.h"

namespace matstack::detail {

/// As a QrProblem, for the columns in the order of `permutation`. `r` may be absent too.
struct PivotedQrProblem {
  Operand a;
  Operand q;
  Operand r;
  Operand permutation;
};

/// Reads the lower triangle. The status is positive for a matrix that is not semidefinite, and -2
/// for an `rtol` that is negative or NaN. A failed matrix's integers are -1.
struct PivotedCholeskyProblem {
  Operand a;
  Operand l;
  Operand permutation;
  Operand rank;
  Operand status;
  GivenNumber rtol;
};

/// As a LuFactorProblem, with a swap for each column of the shorter side.
struct OblongLuProblem {
  Operand a;
  Operand lu;
  Operand pivots;
  Operand status;
  bool pivot;
};

inline namespace MATSTACK_TARGET {

template <class T>
class PivotedQrKernel {
 public:
  using Problem = PivotedQrProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE PivotedQrKernel(const Problem& problem, Arena& arena)
      : order_(arena.line<V>(extent(problem.a.cols))),
        squares_(arena.line<V>(order_.size)),
        taus_(arena.line<T>(min(extent(problem.a.rows), order_.size))),
        both_(arena.tile<T>(extent(problem.a.rows), max(extent(problem.r.rows), order_.size))),
        r_(arena.tile<T>(kStoresUpper ? 0 : extent(problem.r.rows), order_.size)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<T> a = both_.head(both_.rows, order_.size);
    team.load(a, problem.a);
    team.loaded();
    const V exponent = equilibrate(team, a);
    factor_qr_pivoted(team, a, taus_, order_, squares_);
    team.store_indices(problem.permutation, order_);
    if (!problem.r.present()) return;
    const Tile<T> upper = a.head(extent(problem.r.rows), a.cols);
    rescale_upper(team, upper, -exponent);
    if constexpr (kStoresUpper) {
      team.store_upper(problem.r, upper);
    } else {
      for_each(team, r_, [&](int i, int j) { r_(i, j) = i <= j ? upper(i, j) : constant<T>(0); });
      team.store(problem.r, r_);
    }
    if (!problem.q.present()) return;
    const Tile<T> q = both_.head(both_.rows, upper.rows);
    expand_reflectors(team, q, taus_);
    team.store(problem.q, q);
  }

 private:
  /// As in QrKernel.
  static constexpr bool kStoresUpper = LaneTraits<V>::lanes == 1;

  VectorView<V> order_;
  VectorView<V> squares_;
  VectorView<T> taus_;
  /// Holds a, and then q.
  Tile<T> both_;
  Tile<T> r_;
};

template <class T>
class PivotedCholeskyKernel {
 public:
  using Problem = PivotedCholeskyProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE PivotedCholeskyKernel(const Problem& problem, Arena& arena)
      : rtol_(arena), cholesky_(lay_out(extent(problem.a.rows), arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(cholesky_.a, problem.a);
    rtol_.load(team, problem.rtol);
    team.loaded();
    const RankAndStatus<V> outcome = cholesky_.factor(team, rtol_.value(problem.rtol));
    const VectorView<V> order = cholesky_.order;
    for_each(team, order.size,
             [&](int i) { order[i] = select(is_zero(outcome.status), order[i], V(-1)); });
    team.store_indices(problem.permutation, order);
    team.store(problem.l, cholesky_.a);
    store_rank(team, problem.rank, outcome.rank, outcome.status);
    team.store_index(problem.status, outcome.status);
  }

 private:
  MATSTACK_INLINE static PivotedCholesky<T> lay_out(int n, Arena& arena) {
    const VectorView<V> order = arena.line<V>(n);
    const VectorView<V> remaining = arena.line<V>(n);
    const VectorView<T> work = arena.line<T>(n);
    return {arena.tile<T>(n, n), order, remaining, work};
  }

  NumberTile<V> rtol_;
  PivotedCholesky<T> cholesky_;
};

template <class T>
class OblongLuKernel {
 public:
  using Problem = OblongLuProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE OblongLuKernel(const Problem& problem, Arena& arena)
      : swaps_(arena.line<V>(extent(problem.pivots.rows))),
        a_(arena.tile<T>(extent(problem.a.rows), extent(problem.a.cols))) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    const V exponent = equilibrate(team, a_);
    number_in_order(team, swaps_);
    factor_lu(team, a_, problem.pivot, [&](int k, V partner, const RowSwap<V>&) {
      if (team.rank() == 0) swaps_[k] = partner;
    });
    rescale_upper(team, a_, -exponent);
    team.store_index(problem.status, zero_pivot_status(team, a_));
    team.store_indices(problem.pivots, swaps_);
    team.store(problem.lu, a_);
  }

 private:
  VectorView<V> swaps_;
  Tile<T> a_;
};

inline constexpr Routes kPivotedRoutes{.tiles_in_blocks = BlockWork::lines,
                                       .tiles_at_any_size = true};

template <>
struct Traits<PivotedQrProblem> {
  template <class T>
  using Kernel = PivotedQrKernel<T>;
  static constexpr Routes kRoutes = kPivotedRoutes;
  static constexpr Footprint footprint(const PivotedQrProblem& p) {
    return footprint_of(p.a, 2, p.q);
  }
};

template <>
struct Traits<PivotedCholeskyProblem> {
  template <class T>
  using Kernel = PivotedCholeskyKernel<T>;
  static constexpr Routes kRoutes = kPivotedRoutes;
  static constexpr Footprint footprint(const PivotedCholeskyProblem& p) {
    return footprint_of(p.a, 1);
  }
};

template <>
struct Traits<OblongLuProblem> {
  template <class T>
  using Kernel = OblongLuKernel<T>;
  static constexpr Routes kRoutes = kPivotedRoutes;
  static constexpr Footprint footprint(const OblongLuProblem& p) { return footprint_of(p.a, 1); }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
