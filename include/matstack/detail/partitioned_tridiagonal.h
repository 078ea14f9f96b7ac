// A tridiagonal solve that a team shares, where elimination would leave all but one member idle.
//
// It is Wright's structured orthogonal factorisation (1992). Each member rotates its own rows down
// to two equations in the unknowns at their ends, and neighbours then merge theirs in pairs. That
// is the QR factorisation of the matrix with its columns in another order, so it is backward stable
// whatever the parts are like. LAPACK has no such routine.
#pragma once

#include "matstack/detail/banded.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// A plane rotation, whose cosine is complex or real.
template <class T, class Cosine>
struct RowRotation {
  MATSTACK_INLINE void apply(T& x, T& y) const {
    const T first = add_product(x * conj(c), conj(s), y);
    y = sub_product(y * c, s, x);
    x = first;
  }

  Cosine c;
  T s;
};

/// Rotates the elements of a column into its first, one after another. Unlike Givens, it has one
/// scale for the whole matrix and leaves a real pivot, so each rotation takes one root that waits
/// for no other. What is too small to square is dropped, and is far below any pivot that counts.
template <class T>
class ColumnRotations {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE explicit ColumnRotations(V scale) : scale_(scale) {}

  MATSTACK_INLINE RowRotation<T, T> first(T top, T below) {
    const T x = top * scale_;
    const T y = below * scale_;
    measure(abs2(x) + abs2(y));
    return {select(counts_, x * inverse_, constant<T>(1)), y * inverse_};
  }

  MATSTACK_INLINE RowRotation<T, V> next(T below) {
    const V x = scaled_pivot();
    const T y = below * scale_;
    measure(square_ + abs2(y));
    return {select(counts_, x * inverse_, V(1)), y * inverse_};
  }

  [[nodiscard]] MATSTACK_INLINE V scaled_pivot() const { return square_ * inverse_; }
  [[nodiscard]] MATSTACK_INLINE V inverse_pivot() const { return inverse_ * scale_; }

 private:
  MATSTACK_INLINE void measure(V square) {
    constexpr auto kLeastSquare = kPowerOfTwo<ScalarOf<V>, -Limits<V>::max_exponent * 3 / 4>;
    // A NaN counts, so that it spreads.
    counts_ = !(square < V(kLeastSquare));
    square_ = select(counts_, square, V(0));
    inverse_ = select(counts_, inverse_sqrt(square), V(0));
  }

  V scale_;
  V square_{};
  V inverse_{};
  MaskOf<V> counts_{};
};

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

  /// Replaces the right-hand side with x. Returns whether every pivot was clear of rounding in the
  /// `largest` of the bands.
  template <AnyTeam Team>
  MATSTACK_INLINE bool solve(const Team& team, V largest) const {
    Pivots pivots{scale_to_quarter(largest), V(Limits<V>::infinity)};
    for_each(team, parts_, [&](int part) { reduce(part, pivots); });
    for (int distance = 1; distance < parts_; distance *= 2) {
      for_each(team, parts_ / (2 * distance),
               [&](int pair) { merge(2 * pair * distance, distance, pivots); });
    }
    for_each(team, 1, [&](int) { solve_outermost(pivots); });
    for (int distance = parts_ / 2; distance > 0; distance /= 2) {
      for_each(team, parts_ / (2 * distance),
               [&](int pair) { solve_between(2 * pair * distance, distance); });
    }
    for_each(team, parts_, [&](int part) { substitute(part); });
    const V eps(Limits<V>::eps);
    const V rounding = min(index_lane<V>(4 * x_.size) * eps, sqrt(eps));
    return team_min(team, pivots.least) > largest * pivots.scale * rounding;
  }

 private:
  struct Pivots {
    /// Notes a column's pivot, and returns its reciprocal.
    MATSTACK_INLINE V invert(const ColumnRotations<T>& column) {
      const V pivot = column.scaled_pivot();
      least = min(least, select(pivot > V(0), pivot, V(0)));
      return column.inverse_pivot();
    }

    V scale;
    V least;
  };

  /// An odd length puts the members' rows on different banks. Every part has at least two.
  [[nodiscard]] MATSTACK_INLINE int start_of(int part) const {
    const int length = ((x_.size - 1) / parts_ + 1) | 1;
    return min(part * length, x_.size - 2 * (parts_ - part));
  }

  /// Once they are known: the last unknown before a part, and its own first.
  [[nodiscard]] MATSTACK_INLINE T& known(int part, int which) const {
    return ends_(2 * part + which, kEndColumns - 1);
  }

  /// Clears column `At` below row `At`, and divides that row by its pivot.
  template <int At, int Rows, int Cols>
  MATSTACK_INLINE static void clear_column(T (&rows)[Rows][Cols], Pivots& pivots) {
    const auto rotate = [&](const auto& rotation, int i) {
      MATSTACK_UNROLL
      for (int j = At + 1; j < Cols; ++j) rotation.apply(rows[At][j], rows[i][j]);
    };
    ColumnRotations<T> column(pivots.scale);
    rotate(column.first(rows[At][At], rows[At + 1][At]), At + 1);
    MATSTACK_UNROLL
    for (int i = At + 2; i < Rows; ++i) rotate(column.next(rows[i][At]), i);
    const V inverse = pivots.invert(column);
    MATSTACK_UNROLL
    for (int j = At + 1; j < Cols; ++j) rows[At][j] = rows[At][j] * inverse;
  }

  /// An equation has the two unknowns at the part's start, the next two, and its right-hand side.
  /// A new row has neither of the first two, and alone has a third of the next.
  MATSTACK_INLINE void reduce(int part, Pivots& pivots) const {
    const int first = start_of(part);
    const int end = start_of(part + 1);
    const T zero = constant<T>(0);
    T top[] = {bands_(0, first), bands_(1, first), bands_(2, first), zero, x_[first]};
    T middle[] = {zero, bands_(0, first + 1), bands_(1, first + 1), bands_(2, first + 1),
                  x_[first + 1]};
    for (int k = first + 1; k + 1 < end; ++k) {
      ColumnRotations<T> column(pivots.scale);
      const auto upper = column.first(top[2], middle[2]);
      const auto lower = column.next(bands_(0, k + 1));
      MATSTACK_UNROLL
      for (int j = 0; j < kEndColumns; ++j) {
        if (j != 2) upper.apply(top[j], middle[j]);
      }
      const T third = bands_(2, k + 1);
      T bottom[] = {-(lower.s * top[0]), -(lower.s * top[1]), bands_(1, k + 1), third * lower.c,
                    x_[k + 1]};
      lower.apply(top[3], bottom[2]);
      lower.apply(top[4], bottom[4]);
      const V inverse = pivots.invert(column);
      bands_(0, k) = top[3] * inverse;
      bands_(1, k) = conj(lower.s) * third * inverse;
      bands_(2, k) = top[0] * lower.c * inverse;
      spike_[k] = top[1] * lower.c * inverse;
      x_[k] = top[4] * inverse;
      MATSTACK_UNROLL
      for (int j = 0; j < kEndColumns; ++j) {
        top[j] = j == 3 ? zero : middle[j == 2 ? 3 : j];
        middle[j] = bottom[j];
      }
    }
    MATSTACK_UNROLL
    for (int j = 0; j < kEndColumns; ++j) {
      ends_(2 * part, j) = top[j];
      ends_(2 * part + 1, j) = middle[j];
    }
  }

  /// Eliminates the two unknowns between two runs of parts. The first run's rows get the equations
  /// that remain, and the second's get those unknowns in terms of the outer four.
  MATSTACK_INLINE void merge(int left, int distance, Pivots& pivots) const {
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
    clear_column<0>(rows, pivots);
    clear_column<1>(rows, pivots);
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
  MATSTACK_INLINE void solve_outermost(Pivots& pivots) const {
    // The row of zeros lets the last pivot be made real as the others are.
    T rows[3][3] = {{ends_(0, 1), ends_(0, 2), known(0, 0)},
                    {ends_(1, 1), ends_(1, 2), known(0, 1)},
                    {constant<T>(0), constant<T>(0), constant<T>(0)}};
    clear_column<0>(rows, pivots);
    clear_column<1>(rows, pivots);
    known(0, 0) = known(parts_, 1) = constant<T>(0);
    known(0, 1) = sub_product(rows[0][2], rows[0][1], rows[1][2]);
    known(parts_, 0) = rows[1][2];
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
