// Triangular, Cholesky and LU solves with few right-hand sides, from factors that are not copied.
// A block takes one right-hand side. Its factor is measured as it goes by, and the rare one that
// was out of range is read again, scaled.
#pragma once

#include "cuda/streamed/substitution.cuh"
#include "kernels/lu.h"
#include "matstack/detail/swap.h"

namespace matstack::detail::cuda {

struct StreamedSolve {
  enum class Kind { lower, upper, cholesky, lu, lu_adjoint };

  Kind kind;
  bool unit_diagonal;
  Operand factors;
  /// As in LuSolveProblem.
  Operand pivots;
  Operand row_exponents;
  Operand b;
  Operand x;
  Operand status;
};

template <class T>
class StreamedSolveKernel {
 public:
  using V = RealOf<T>;
  using Kind = StreamedSolve::Kind;

  MATSTACK_INLINE StreamedSolveKernel(const StreamedSolve& problem, Arena& arena)
      : substitution_(arena),
        x_(arena.vector<T>(extent(problem.b.rows))),
        swaps_(arena.vector<V>(extent(problem.pivots.rows))),
        rows_(arena.vector<V>(extent(problem.row_exponents.rows))) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const StreamedSolve& problem,
                                      int column) const {
    const Kind kind = problem.kind;
    team.load_indices(swaps_, problem.pivots);
    if (rows_.size > 0) team.load(rows_.as_column(), problem.row_exponents);
    const V bad_swap = check_swaps(team, swaps_);

    V exponent(0);
    V x_exponent(0);
#pragma unroll 1
    for (bool is_scaled = false;; is_scaled = true) {
      x_exponent = load_side(team, problem, column);
      V largest(0);
#pragma unroll 1
      for (int half = 0; half < halves(kind); ++half) {
        const bool is_unit_l = kind == (half == 0 ? Kind::lu : Kind::lu_adjoint);
        const bool backwards = half == 1 || kind == Kind::upper;
        const V met = substitution_.solve(team, triangle(team, problem, half),
                                          is_unit_l ? V(1) : power_of_two(exponent),
                                          backwards ? x_.as_column().upside_down().col(0) : x_);
        if (!is_unit_l) largest = max(largest, met);
      }
      if (is_scaled) break;
      exponent = safe_exponent(team, problem, team_max(team, largest));
      if (is_zero(exponent)) break;
    }
    if (kind == Kind::lu_adjoint) apply_swaps(team, swaps_, x_.as_column(), /*backwards=*/true);

    const V status = first_failure(bad_swap, status_of(team, problem));
    if (kind == Kind::cholesky) exponent = exponent + exponent;
    finish_result(team, x_.as_column(), exponent - x_exponent, status);
    team.store_part(problem.x, 0, column, x_.as_column(), x_.as_column());
    if (column == 0) team.store_index(problem.status, status);
  }

 private:
  __device__ static int halves(Kind kind) {
    return kind == Kind::lower || kind == Kind::upper ? 1 : 2;
  }

  /// The first or the second that a solve goes through.
  __device__ __forceinline__ static StoredTriangle<T> triangle(const BlockTeam& team,
                                                               const StreamedSolve& problem,
                                                               int half) {
    const Kind kind = problem.kind;
    Operand matrix = own_matrix<T>(team, problem.factors);
    if (kind == Kind::lu_adjoint || (kind == Kind::cholesky && half == 1))
      matrix = matrix.adjoint();
    if (half == 1 || kind == Kind::upper) matrix = reversed<T>(matrix);
    const bool unit = problem.unit_diagonal || kind == (half == 0 ? Kind::lu : Kind::lu_adjoint);
    return {matrix, unit                     ? Pivots::ones
                    : kind == Kind::cholesky ? Pivots::real_parts
                                             : Pivots::stored};
  }

  /// The one whose diagonal is stored.
  __device__ __forceinline__ static StoredTriangle<T> scaled_triangle(
      const BlockTeam& team, const StreamedSolve& problem) {
    return triangle(team, problem, problem.kind == Kind::lu ? 1 : 0);
  }

  /// Returns the exponent by which it is scaled.
  __device__ __forceinline__ V load_side(const BlockTeam& team, const StreamedSolve& problem,
                                         int column) const {
    const Tile<T> x = x_.as_column();
    team.load_part(x, problem.b, 0, column);
    team.loaded();
    V exponent = equilibrate(team, x);
    if (rows_.size > 0) exponent = exponent + scale_rows(team, x, rows_);
    if (problem.kind == Kind::lu) apply_swaps(team, swaps_, x, /*backwards=*/false);
    return exponent;
  }

  __device__ __forceinline__ static V safe_exponent(const BlockTeam& team,
                                                    const StreamedSolve& problem, V largest) {
    const V limit = problem.kind == Kind::cholesky ? V(kExtremeRoot<V>) : V(kExtreme<V>);
    // An infinity leaves no range to protect.
    if (!is_extreme(largest, limit) || !(largest < V(Limits<V>::infinity))) return V(0);
    const V smallest =
        scaled_triangle(team, problem)
            .fold(
                team, largest, [&](T x) { return is_zero(x) ? largest : abs_max(x); },
                [](V x, V y) { return min(x, y); });
    return centring_exponent(largest, smallest, limit);
  }

  /// Whatever fails a matrix leaves a zero pivot, an infinite one, or a solution that is not
  /// finite, so only then is the factor searched.
  __device__ __forceinline__ V status_of(const BlockTeam& team,
                                         const StreamedSolve& problem) const {
    const Operand factors = own_matrix<T>(team, problem.factors);
    const StoredTriangle<T> diagonal{factors, scaled_triangle(team, problem).pivots};
    V probe(0);
    const V zero = first_position<V>(team, x_.size, [&](int k) {
      probe = probe + finite_probe(diagonal.pivot(k)) + finite_probe(x_[k]);
      return is_zero(diagonal.pivot(k));
    });
    const bool is_cholesky = problem.kind == Kind::cholesky;
    if (is_zero(zero) && !(is_cholesky && is_nan(team_sum(team, probe)))) return zero;
    V total(0);
#pragma unroll 1
    for (int half = 0; half < halves(problem.kind); ++half) {
      total =
          total + triangle(team, problem, half)
                      .fold(
                          team, V(0), [&](T x) { return is_cholesky ? finite_probe(x) : abs1(x); },
                          [](V x, V y) { return x + y; });
    }
    return !is_nan(total) ? zero : is_cholesky ? V(kStatusNonFinite) : V(0);
  }

  StreamedSubstitution<T> substitution_;
  VectorView<T> x_;
  VectorView<V> swaps_;
  VectorView<V> rows_;
};

}  // namespace matstack::detail::cuda
