// What follows from cutting off small singular values: rank, least squares, the pseudo-inverse.
#pragma once

#include "kernels/qr.h"
#include "kernels/results.h"
#include "kernels/svd.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
class CutoffTile {
 public:
  MATSTACK_INLINE explicit CutoffTile(Arena& arena) : given_(arena.tile<V>(1, 1)) {}

  template <class Team>
  MATSTACK_INLINE void load(const Team& team, const Cutoff& cutoff) const {
    if (cutoff.per_matrix.present()) team.load(given_, cutoff.per_matrix);
  }

  [[nodiscard]] MATSTACK_INLINE V relative(const Cutoff& cutoff) const {
    return cutoff.per_matrix.present() ? given_(0, 0)
                                       : V(static_cast<ScalarOf<V>>(cutoff.relative));
  }

  [[nodiscard]] MATSTACK_INLINE V status(const Cutoff& cutoff) const {
    const V given = relative(cutoff);
    return select((given < V(0)) | is_nan(given), V(kStatusNonFinite), V(0));
  }

  /// Values that are not above this count as zero.
  [[nodiscard]] MATSTACK_INLINE V threshold(const Cutoff& cutoff, VectorView<V> values) const {
    return max(V(0), relative(cutoff) * values[0]);
  }

 private:
  Tile<V> given_;
};

template <class V>
MATSTACK_INLINE V count_above(VectorView<V> values, V threshold) {
  V count(0);
  for (int i = 0; i < values.size; ++i) count = count + select(values[i] > threshold, V(1), V(0));
  return count;
}

template <class T>
class RankKernel {
 public:
  using Problem = RankProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE RankKernel(const Problem& problem, Arena& arena)
      : svd_(extent(problem.a.rows), extent(problem.a.cols), 0, arena), cutoff_(arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(svd_.input(), problem.a);
    cutoff_.load(team, problem.cutoff);
    team.loaded();
    const V status = first_failure(cutoff_.status(problem.cutoff), svd_.decompose(team).status);
    const VectorView<V> s = svd_.values();
    store_rank(team, problem.rank, count_above(s, cutoff_.threshold(problem.cutoff, s)), status);
    if (problem.cond.present()) {
      const V least = s[s.size - 1];
      const V ratio = select(is_zero(least), V(Limits<V>::infinity), s[0] / least);
      team.store_value(problem.cond, select(is_zero(status), ratio, not_a_number<V>()));
    }
    team.store_index(problem.status, status);
  }

 private:
  SvdTiles<T> svd_;
  CutoffTile<V> cutoff_;
};

/// QR comes first. If its triangle is provably far from the cutoff, nothing would be cut, and
/// substitution gives the same answer as the SVD for a fraction of the work.
template <class T>
class SvdSolveKernel {
 public:
  using Problem = SvdSolveProblem;
  using V = RealOf<T>;

  // A pseudo-inverse solves the wide one of a and aᴴ against the smaller identity.
  MATSTACK_INLINE SvdSolveKernel(const Problem& problem, Arena& arena)
      : system_(problem.a, !problem.b.present() || is_wide(problem),
                extent(problem.b.present() ? problem.b.cols
                       : is_wide(problem)  ? problem.a.rows
                                           : problem.a.cols),
                arena),
        svd_(system_.order(), system_.order(), system_.order(), arena),
        projected_(arena.tile<T>(system_.order(), system_.x().cols)),
        cutoff_(arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const bool inverse = !problem.b.present();
    team.load(system_.tall(), is_wide(problem) ? problem.a.adjoint() : problem.a);
    if (!inverse) team.load(system_.b(), problem.b);
    cutoff_.load(team, problem.cutoff);
    team.loaded();
    if (inverse) set_identity(team, system_.b());
    auto [exponent, status] = normalise(team, system_.tall());
    status = first_failure(status, cutoff_.status(problem.cutoff));
    if (!inverse) status = select(has_non_finite(team, system_.b()), V(kStatusNonFinite), status);
    exponent = exponent - equilibrate(team, system_.b());
    system_.reduce(team);

    V rank = index_lane<V>(system_.order());
    const auto doubtful = !is_clear_of_cutoff(team, cutoff_.relative(problem.cutoff));
    const Tile<T> y = system_.sides();
    SvdOutcome<V> outcome{V(0), V(0), V(0)};
    if (team.any_of(doubtful)) {
      outcome = svd_.decompose(team);
      conjugate(team, svd_.u);
      conjugate(team, svd_.vh);
      multiply(team, projected_, svd_.u.transposed(), y);
    }
    solve_lower(team, system_.triangle(), Diagonal::stored, y);
    if (team.any_of(doubtful)) {
      const V threshold = cutoff_.threshold(problem.cutoff, svd_.values());
      replace_with_cut_solution(team, y, threshold, doubtful);
      rank = select(doubtful, count_above(svd_.values(), threshold), rank);
      status = first_failure(status, select(doubtful, outcome.status, V(0)));
      exponent = exponent + select(doubtful, outcome.exponent, V(0));
    }

    system_.expand(team);
    rescale(team, system_.x(), exponent);
    store_result(team, inverse && !is_wide(problem) ? problem.x.adjoint() : problem.x, system_.x(),
                 status);
    store_rank(team, problem.rank, rank, status);
    team.store_index(problem.status, status);
  }

 private:
  MATSTACK_INLINE static bool is_wide(const Problem& problem) {
    return problem.a.rows < problem.a.cols;
  }

  /// The Frobenius norms of the triangle and its inverse bound its condition from above. Leaves the
  /// triangle as the SVD's input.
  template <class Team>
  MATSTACK_INLINE MaskOf<V> is_clear_of_cutoff(const Team& team, V relative) const {
    const Tile<T> l = svd_.input();
    const Tile<T> stored = system_.triangle();
    for_each(team, l, [&](int i, int j) { l(i, j) = j <= i ? stored(i, j) : constant<T>(0); });
    set_identity(team, svd_.vh);
    solve_lower(team, l, Diagonal::stored, svd_.vh);
    const auto norm = [&](Tile<T> tile) {
      return sqrt(fold(
          team, tile, V(0), [](T x) { return abs2(x); }, [](V x, V y) { return x + y; }));
    };
    // Beyond 1/eps the computed inverse proves nothing, whatever the cutoff.
    return norm(l) * norm(svd_.vh) * max(V(Limits<V>::eps), relative) < V(0.25);
  }

  /// y = V·S⁺·projected, in the chosen lanes.
  template <class Team>
  MATSTACK_INLINE void replace_with_cut_solution(const Team& team, Tile<T> y, V threshold,
                                                 MaskOf<V> chosen) const {
    const VectorView<V> s = svd_.values();
    for_each(team, s.size, [&](int i) {
      // Multiplying by zero, rather than storing it, lets NonFiniteSidesProblem see a NaN in b.
      const V factor = select(s[i] > threshold, V(1) / s[i], V(0));
      for (int j = 0; j < y.cols; ++j) projected_(i, j) = projected_(i, j) * factor;
    });
    for_each(team, y, [&](int i, int j) {
      T sum = constant<T>(0);
      for (int k = 0; k < s.size; ++k) sum = add_product(sum, svd_.vh(k, i), projected_(k, j));
      y(i, j) = select(chosen, sum, y(i, j));
    });
  }

  LeastSquaresTiles<T> system_;
  SvdTiles<T> svd_;
  Tile<T> projected_;
  CutoffTile<V> cutoff_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
