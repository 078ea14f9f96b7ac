// A tridiagonal solve that a team shares, where elimination would leave all but one member idle.
//
// It is Wright's structured orthogonal factorisation (1992). Each member rotates its own rows down
// to two equations in the unknowns at their ends, and neighbours then merge theirs in pairs. That
// is the QR factorisation of the matrix with its columns in another order, so it is backward stable
// whatever the parts are like. LAPACK has no such routine.
#pragma once

#include "matstack/detail/banded.h"
#include "matstack/detail/givens.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// For one right-hand side, in a lane of one matrix.
template <class T>
class PartitionedTridiagonal {
 public:
  using V = RealOf<T>;
  /// An equation in the unknowns on either side of a part's two ends, and its right-hand side.
  static constexpr int kEndColumns = 5;

  /// `spike` has an element for each row. `ends` has two rows for each part, and two more. The
  /// count of parts is a power of two, and at most half the order.
  MATSTACK_INLINE PartitionedTridiagonal(const TridiagonalSystem<T>& system, VectorView<T> spike,
                                         Tile<T> ends, int parts)
      : bands_(system.bands), x_(system.b.col(0)), spike_(spike), ends_(ends), parts_(parts) {}

  /// Replaces the right-hand side with x. Returns whether every pivot was clear of rounding.
  template <AnyTeam Team>
  MATSTACK_INLINE bool solve(const Team& team) const {
    const V largest = largest_magnitude(team, bands_.transposed());
    V least(Limits<V>::infinity);
    for_each(team, parts_, [&](int part) { reduce(part, least); });
    for (int distance = 1; distance < parts_; distance *= 2) {
      for_each(team, parts_ / (2 * distance),
               [&](int pair) { merge(2 * pair * distance, distance, least); });
    }
    for_each(team, 1, [&](int) { solve_outermost(least); });
    for (int distance = parts_ / 2; distance > 0; distance /= 2) {
      for_each(team, parts_ / (2 * distance),
               [&](int pair) { solve_between(2 * pair * distance, distance); });
    }
    for_each(team, parts_, [&](int part) { substitute(part); });
    const V eps(Limits<V>::eps);
    return team_min(team, least) > largest * min(index_lane<V>(4 * x_.size) * eps, sqrt(eps));
  }

 private:
  /// An odd length puts the members' rows on different banks. Every part has at least two.
  [[nodiscard]] MATSTACK_INLINE int start_of(int part) const {
    const int length = ((x_.size - 1) / parts_ + 1) | 1;
    return min(part * length, x_.size - 2 * (parts_ - part));
  }

  /// Once they are known: the last unknown before a part, and its own first.
  [[nodiscard]] MATSTACK_INLINE T& known(int part, int which) const {
    return ends_(2 * part + which, kEndColumns - 1);
  }

  template <int At, int N>
  MATSTACK_INLINE static void annihilate(T (&top)[N], T (&bottom)[N]) {
    const Givens<T> rotation = Givens<T>::annihilate(top[At], bottom[At]);
    MATSTACK_UNROLL
    for (int j = At + 1; j < N; ++j) rotation.apply(top[j], bottom[j]);
  }

  template <int At, int N>
  MATSTACK_INLINE static void divide_by_pivot(T (&row)[N], V& least) {
    const V size = abs1(row[At]);
    least = min(least, select(size < V(Limits<V>::infinity), size, V(0)));
    const Divisor<T> pivot(row[At]);
    MATSTACK_UNROLL
    for (int j = At + 1; j < N; ++j) row[j] = pivot.divide(row[j]);
  }

  /// An equation has the next three unknowns, the two at the part's start, and its right-hand side.
  MATSTACK_INLINE void reduce(int part, V& least) const {
    const int first = start_of(part);
    const int end = start_of(part + 1);
    const T zero = constant<T>(0);
    T top[6] = {bands_(2, first), zero, zero, bands_(0, first), bands_(1, first), x_[first]};
    T middle[6] = {bands_(1, first + 1), bands_(2, first + 1), zero, zero,
                   bands_(0, first + 1), x_[first + 1]};
    for (int k = first + 1; k + 1 < end; ++k) {
      T bottom[6] = {bands_(0, k + 1), bands_(1, k + 1), bands_(2, k + 1), zero, zero, x_[k + 1]};
      annihilate<0>(top, middle);
      annihilate<0>(top, bottom);
      divide_by_pivot<0>(top, least);
      bands_(0, k) = top[1];
      bands_(1, k) = top[2];
      bands_(2, k) = top[3];
      spike_[k] = top[4];
      x_[k] = top[5];
      MATSTACK_UNROLL
      for (int j = 0; j < 6; ++j) {
        top[j] = j == 2 ? zero : middle[j < 2 ? j + 1 : j];
        middle[j] = j == 2 ? zero : bottom[j < 2 ? j + 1 : j];
      }
    }
    MATSTACK_UNROLL
    for (int j = 0; j < kEndColumns; ++j) {
      const int from = j < 2 ? j + 3 : j < 4 ? j - 2 : 5;
      ends_(2 * part, j) = top[from];
      ends_(2 * part + 1, j) = middle[from];
    }
  }

  /// Eliminates the two unknowns between two runs of parts. The first run's rows get the equations
  /// that remain, and the second's get those unknowns in terms of the outer four.
  MATSTACK_INLINE void merge(int left, int distance, V& least) const {
    const int right = left + distance;
    const T zero = constant<T>(0);
    T rows[4][7];
    MATSTACK_UNROLL
    for (int i = 0; i < 2; ++i) {
      const VectorView<T> a = ends_.row(2 * left + i);
      const VectorView<T> b = ends_.row(2 * right + i);
      const T of_left[7] = {a[2], a[3], a[0], a[1], zero, zero, a[4]};
      const T of_right[7] = {b[0], b[1], zero, zero, b[2], b[3], b[4]};
      MATSTACK_UNROLL
      for (int j = 0; j < 7; ++j) {
        rows[i][j] = of_left[j];
        rows[i + 2][j] = of_right[j];
      }
    }
    MATSTACK_UNROLL
    for (int i = 1; i < 4; ++i) annihilate<0>(rows[0], rows[i]);
    MATSTACK_UNROLL
    for (int i = 2; i < 4; ++i) annihilate<1>(rows[1], rows[i]);
    divide_by_pivot<0>(rows[0], least);
    divide_by_pivot<1>(rows[1], least);
    couplings(right) = rows[0][1];
    MATSTACK_UNROLL
    for (int j = 0; j < kEndColumns; ++j) {
      ends_(2 * right, j) = rows[0][j + 2];
      ends_(2 * right + 1, j) = rows[1][j + 2];
      ends_(2 * left, j) = rows[2][j + 2];
      ends_(2 * left + 1, j) = rows[3][j + 2];
    }
  }

  /// How the first of the unknowns at a part's start depends on the second.
  [[nodiscard]] MATSTACK_INLINE T& couplings(int part) const { return spike_[start_of(part)]; }

  /// Nothing lies beyond the matrix's own ends, so two unknowns remain.
  MATSTACK_INLINE void solve_outermost(V& least) const {
    T top[3] = {ends_(0, 1), ends_(0, 2), known(0, 0)};
    T bottom[3] = {ends_(1, 1), ends_(1, 2), known(0, 1)};
    annihilate<0>(top, bottom);
    divide_by_pivot<0>(top, least);
    divide_by_pivot<1>(bottom, least);
    known(0, 0) = known(parts_, 1) = constant<T>(0);
    known(0, 1) = sub_product(top[2], top[1], bottom[2]);
    known(parts_, 0) = bottom[2];
  }

  MATSTACK_INLINE void solve_between(int left, int distance) const {
    const int right = left + distance;
    T sums[2] = {known(right, 0), known(right, 1)};
    MATSTACK_UNROLL
    for (int j = 0; j < 4; ++j) {
      const T outer = known(j < 2 ? left : right + distance, j % 2);
      sums[0] = sub_product(sums[0], ends_(2 * right, j), outer);
      sums[1] = sub_product(sums[1], ends_(2 * right + 1, j), outer);
    }
    known(right, 0) = sub_product(sums[0], couplings(right), sums[1]);
    known(right, 1) = sums[1];
  }

  MATSTACK_INLINE void substitute(int part) const {
    const int first = start_of(part);
    const int last = start_of(part + 1) - 1;
    const T before = known(part, 0);
    const T own_first = x_[first] = known(part, 1);
    T next = x_[last] = known(part + 1, 0);
    T after_next = known(part + 1, 1);
    for (int k = last - 1; k > first; --k) {
      T sum = sub_product(sub_product(x_[k], bands_(2, k), before), spike_[k], own_first);
      sum = sub_product(sub_product(sum, bands_(1, k), after_next), bands_(0, k), next);
      after_next = next;
      x_[k] = next = sum;
    }
  }

  Tile<T> bands_;
  VectorView<T> x_;
  VectorView<T> spike_;
  Tile<T> ends_;
  int parts_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
