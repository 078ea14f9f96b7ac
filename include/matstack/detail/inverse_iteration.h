// Checks eigenvectors against the matrix as it was given, and mends those that fail.
//
// Undoing a balance can magnify a vector's error without limit, and LAPACK's geev leaves it so.
// Here such a vector takes one step of inverse iteration on (A - λ)ᴴ·(A - λ), which finds the least
// residual that its eigenvalue allows. The solves use A's Hessenberg form and Henry's method, which
// factors by rotations, a column at a time, and so needs no second matrix.
#pragma once

#include "matstack/detail/eigenvectors.h"
#include "matstack/detail/hessenberg.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
class InverseIteration {
 public:
  using C = Complex<V>;
  using Mask = MaskOf<V>;
  static constexpr int kWorkRows = 4;

  /// `a` is normalised, and will be destroyed. Its eigenvalues are 2^exponent times `values`.
  MATSTACK_INLINE InverseIteration(Tile<C> a, VectorView<C> values, V exponent, Tile<C> work)
      : a_(a),
        values_(values),
        exponent_(exponent),
        taus_(work.row(0)),
        column_(work.row(1)),
        x_(work.row(2)),
        sines_{&work(3, 0).re, a.rows, 2 * work.col_stride},
        errors_{&work(3, 0).im, a.rows, 2 * work.col_stride} {}

  /// Works in the lanes of `wanted`, and returns those in which a value has no good vector.
  /// `product(i, k)` is an element of a·vectors. A real matrix's values below the axis are skipped.
  template <AnyTeam Team, class Product>
  MATSTACK_INLINE Mask mend(const Team& team, Tile<C> vectors, Mask wanted, bool was_real,
                            Product product) const {
    const int n = a_.rows;
    V norm_square(0);
    V worst(0);
    for_each(team, n, [&](int k) {
      const C value = value_of(k);
      V column(0), residual(0), length(0);
      for (int i = 0; i < n; ++i) {
        column = column + abs2(a_(i, k));
        residual = residual + abs2(sub_product(product(i, k), value, vectors(i, k)));
        length = length + abs2(vectors(i, k));
      }
      const Mask counts = was_real ? wanted & !(values_[k].im < V(0)) : wanted;
      errors_[k] = select(counts, residual / length, V(0));
      norm_square = max(norm_square, column);
      worst = max(worst, errors_[k]);
    });
    const V norm = sqrt(team_max(team, norm_square));
    const V unit = norm * index_lane<V>(n) * V(Limits<V>::eps);
    const V good = abs2(V(kGoodResidual) * unit);
    Mask hopeless = V(0) > V(0);
    if (!team.any_of(team_max(team, worst) > good)) return hopeless;

    reduce_to_hessenberg(team, a_, taus_, column_);
    for (int k = 0; k < n; ++k) {
      const Mask poor = errors_[k] > good;
      if (!team.any_of(poor)) continue;
      const V error = iterate(team, vectors.col(k), value_of(k), norm * V(Limits<V>::eps));
      for_each(team, n, [&](int i) { vectors(i, k) = select(poor, x_[i], vectors(i, k)); });
      hopeless = hopeless | (poor & !(error < abs2(V(kWorstResidual) * unit)));
    }
    return hopeless;
  }

 private:
  /// In units of n·eps times the longest column.
  static constexpr int kGoodResidual = 4;
  static constexpr int kWorstResidual = 12;

  [[nodiscard]] MATSTACK_INLINE C value_of(int k) const {
    return times_power_of_two(values_[k], exponent_);
  }

  /// Leaves the better vector in x_, and returns its squared residual at unit length.
  template <AnyTeam Team>
  MATSTACK_INLINE V iterate(const Team& team, VectorView<C> start, C value, V least_pivot) const {
    const int n = a_.rows;
    // The start may be exactly orthogonal to the answer, so it gets a little of every direction.
    for_each(team, n, [&](int i) { x_[i] = start[i] + C(V(0.01F) / index_lane<V>(i + 3)); });
    apply_hessenberg_basis(team, a_, taus_, /*adjoint=*/true, x_);
    // The adjoint system, conjugated and with both axes backwards, is upper Hessenberg too.
    MATSTACK_NO_UNROLL
    for (int half = 0; half < 2; ++half) {
      for_each(team, n, [&](int i) { x_[i] = conj(x_[i]); });
      solve(team, half == 0 ? a_.transposed().reversed() : a_, value, least_pivot,
            half == 0 ? x_.as_column().upside_down().col(0) : x_);
    }
    V residual(0);
    for_each(team, n, [&](int i) {
      C sum = -value * x_[i];
      for (int j = i > 0 ? i - 1 : 0; j < n; ++j) sum = add_product(sum, a_(i, j), x_[j]);
      residual = residual + abs2(sum);
    });
    const V error = team_sum(team, residual) / sum_of_squares(team, x_);
    apply_hessenberg_basis(team, a_, taus_, /*adjoint=*/false, x_);
    return error;
  }

  /// x = (h - value)⁻¹·x, scaled to a largest element near 1.
  template <AnyTeam Team>
  MATSTACK_INLINE void solve(const Team& team, Tile<C> h, C value, V least_pivot,
                             VectorView<C> x) const {
    const int n = h.rows;
    const auto shifted = [&](int i, int j) { return i == j ? h(i, j) - value : h(i, j); };
    for_each(team, n, [&](int i) { column_[i] = shifted(i, n - 1); });
    // Each rotation finishes column k of the triangle, which is used at once and forgotten.
    for (int k = n - 1; k >= 0; --k) {
      const C last = column_[k];
      const V below = k > 0 ? h(k, k - 1).re : V(0);
      const V length = sqrt(abs2(last) + below * below);
      const Mask rotates = length > least_pivot;
      const V pivot = max(max(length, least_pivot), V(Limits<V>::tiny));
      const C cosine = select(rotates, last / pivot, constant<C>(1));
      const V sine = select(rotates, below / pivot, V(0));
      const V shrink = power_of_two(clamp_exponent(shrinking_exponent(x[k], C(pivot))));
      const C solved = x[k] * shrink / pivot;
      for_each(team, n, [&](int i) {
        x[i] = i == k ? solved : x[i] * shrink;
        if (i == k) {
          column_[k] = cosine;
          sines_[k] = sine;
        } else if (i < k) {
          const C prior = shifted(i, k - 1);
          x[i] = sub_product(x[i], solved, conj(cosine) * column_[i] + prior * sine);
          column_[i] = cosine * prior - column_[i] * sine;
        }
      });
    }
    for_each(team, 1, [&](int) {
      x[0] = conj(column_[0]) * x[0];
      for (int k = 1; k < n; ++k) {
        const C prior = x[k - 1];
        x[k - 1] = column_[k] * prior + x[k] * sines_[k];
        x[k] = conj(column_[k]) * x[k] - prior * sines_[k];
      }
    });
    normalise(team, x.as_column());
  }

  Tile<C> a_;
  VectorView<C> values_;
  V exponent_;
  VectorView<C> taus_;
  /// The column being rotated, and behind it the rotations' cosines.
  VectorView<C> column_;
  VectorView<C> x_;
  VectorView<V> sines_;
  /// Each vector's squared residual.
  VectorView<V> errors_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
