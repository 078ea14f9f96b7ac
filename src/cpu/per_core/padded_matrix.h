// One matrix in cache, with vectors along its rows. The kernels of this folder give a core one
// matrix at a time, for sizes at which a pack of them would overflow the cache.
//
// Like lanes/, the folder is compiled once per instruction set: see lanes/native.h.
#pragma once

#include "cpu/lanes/pack.h"
#include "kernels/arena.h"
#include "matstack/detail/team.h"

#define MATSTACK_FOR_EACH_ELEMENT(apply) \
  apply(float) apply(double) apply(Complex<float>) apply(Complex<double>)

// For the body of a loop whose variables must stay in registers.
#define MATSTACK_INLINE_LAMBDA __attribute__((always_inline))

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// Columns in a vector.
template <class T>
inline constexpr int kLanes = Pack<RealOf<T>>::kLanes;

/// Columns in a panel of a blocked factorisation: a whole number of vectors.
template <class T>
inline constexpr int kPanel = kLanes<T> > 8 ? kLanes<T> : 8;

/// The first column of the vector that holds column j.
template <class T>
MATSTACK_INLINE int vector_start(int j) {
  return j & -kLanes<T>;
}

/// The numbers of the columns in the vector that starts at j.
template <class T>
MATSTACK_INLINE Pack<RealOf<T>> column_numbers(int j) {
  using V = Pack<RealOf<T>>;
  return V::lane_numbers() + index_lane<V>(j);
}

template <class T>
MATSTACK_INLINE Packed<T> broadcast(T x) {
  if constexpr (kIsComplex<T>) {
    return {broadcast(x.re), broadcast(x.im)};
  } else {
    return Pack<T>(x);
  }
}

/// The team whose lanes all belong to one matrix, so that a reduction runs across them.
struct AllLanes : Solo {
  template <class S, class Combine, int Distance = Pack<S>::kLanes / 2>
  MATSTACK_INLINE static Pack<S> reduce(Pack<S> value, Combine combine) {
    value = combine(value, Pack<S>(exchange_lanes<Distance>(value.native)));
    if constexpr (Distance > 1) value = reduce<S, Combine, Distance / 2>(value, combine);
    return value;
  }
};

/// Returns the sum in every lane.
template <class P>
MATSTACK_INLINE P sum_of_lanes(P x) {
  if constexpr (kIsComplex<P>) {
    return {sum_of_lanes(x.re), sum_of_lanes(x.im)};
  } else {
    return team_sum(AllLanes{}, x);
  }
}

/// A matrix that is read an element at a time, and so can be turned any way.
template <class T>
struct StridedView {
  const RealOf<T>* data;
  int row_stride;
  int col_stride;
  int imag_offset;
  bool conjugate;

  MATSTACK_INLINE T operator()(int i, int j) const {
    const RealOf<T>* const at = from(i, j).data;
    if constexpr (kIsComplex<T>) {
      return {at[0], conjugate ? -at[imag_offset] : at[imag_offset]};
    } else {
      return at[0];
    }
  }
  [[nodiscard]] MATSTACK_INLINE StridedView from(int i, int j) const {
    return {data + (i * row_stride + j * col_stride), row_stride, col_stride, imag_offset,
            conjugate};
  }
  [[nodiscard]] MATSTACK_INLINE StridedView transposed() const {
    return {data, col_stride, row_stride, imag_offset, conjugate};
  }
  [[nodiscard]] MATSTACK_INLINE StridedView conjugated() const {
    return {data, row_stride, col_stride, imag_offset, !conjugate};
  }
  /// Both axes of the leading n×n backwards, which turns an upper triangle into a lower one.
  [[nodiscard]] MATSTACK_INLINE StridedView reversed(int n) const {
    return {from(n - 1, n - 1).data, -row_stride, -col_stride, imag_offset, conjugate};
  }
};

/// A complex row is its real parts and then, `plane` scalars on, its imaginary parts. Kernels work
/// on whole vectors, so a matrix starts on one, and its last is filled up with zeros.
template <class T>
struct PaddedMatrix {
  using S = RealOf<T>;
  using P = Packed<T>;

  S* data;
  int rows;
  int cols;
  int pitch;
  int plane;

  MATSTACK_INLINE static PaddedMatrix allocate(Arena& arena, int rows, int cols) {
    constexpr int kLine = 64 / sizeof(S);
    // A pitch with a large power of two in it would map a column to a few sets of the cache.
    const int lines = (cols + kLine - 1) / kLine;
    const int plane = (lines > 0 && lines % 4 == 0 ? lines + 1 : lines) * kLine;
    const int pitch = plane * kParts<T>;
    return {arena.vector<S>(rows * pitch, 64).data, rows, cols, pitch, plane};
  }

  [[nodiscard]] MATSTACK_INLINE S* at(int i, int j) const { return data + (i * pitch + j); }
  MATSTACK_INLINE T operator()(int i, int j) const { return strided()(i, j); }
  MATSTACK_INLINE void set(int i, int j, T value) const {
    *at(i, j) = real(value);
    if constexpr (kIsComplex<T>) at(i, j)[plane] = value.im;
  }

  [[nodiscard]] MATSTACK_INLINE P vector(int i, int j) const {
    const auto* const first = reinterpret_cast<const Native<S>*>(at(i, j));
    if constexpr (kIsComplex<T>) {
      return {*first, *reinterpret_cast<const Native<S>*>(at(i, j) + plane)};
    } else {
      return *first;
    }
  }
  MATSTACK_INLINE void set_vector(int i, int j, P value) const {
    *reinterpret_cast<Native<S>*>(at(i, j)) = real(value).native;
    if constexpr (kIsComplex<T>) *reinterpret_cast<Native<S>*>(at(i, j) + plane) = value.im.native;
  }

  [[nodiscard]] MATSTACK_INLINE PaddedMatrix head(int row_count, int col_count) const {
    return {data, row_count, col_count, pitch, plane};
  }
  [[nodiscard]] MATSTACK_INLINE PaddedMatrix from(int i, int j) const {
    return {at(i, j), rows - i, cols - j, pitch, plane};
  }
  [[nodiscard]] MATSTACK_INLINE PaddedMatrix row_range(int first, int count) const {
    return {at(first, 0), count, cols, pitch, plane};
  }
  [[nodiscard]] MATSTACK_INLINE PaddedMatrix row(int i) const { return row_range(i, 1); }
  [[nodiscard]] MATSTACK_INLINE PaddedMatrix upside_down() const {
    return {at(rows - 1, 0), rows, cols, -pitch, plane};
  }
  /// The real (0) or the imaginary (1) parts.
  [[nodiscard]] MATSTACK_INLINE PaddedMatrix<S> part(int which) const {
    return {data + which * plane, rows, cols, pitch, 0};
  }
  /// Each row's real parts and then its imaginary parts, as rows of their own.
  [[nodiscard]] MATSTACK_INLINE PaddedMatrix<S> parts() const {
    return {data, rows * kParts<T>, cols, plane, plane};
  }
  [[nodiscard]] MATSTACK_INLINE StridedView<T> strided() const {
    return {data, pitch, 1, plane, false};
  }
  /// For the functions of matstack/detail/scaling.h.
  [[nodiscard]] MATSTACK_INLINE Tile<Pack<S>> tile() const {
    return {reinterpret_cast<Pack<S>*>(data), rows * kParts<T>, (cols + kLanes<T> - 1) / kLanes<T>,
            plane / kLanes<T>, 1};
  }

  /// Sets the vector at each (i, j) to `value(i, j)`.
  template <class Value>
  MATSTACK_INLINE void generate(Value value) const {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < cols; j += kLanes<T>) set_vector(i, j, value(i, j));
    }
  }
};

/// Calls `body(j, Width<count>)` on runs of up to `Most` vectors that cover columns [first, last).
template <class T, int Most, class Body>
MATSTACK_INLINE void for_each_vectors(int first, int last, Body body) {
  // One vector alone would wait on its own latency, so it takes a share of the run before.
  constexpr int kSpare = Most > 2 ? 1 : 0;
  int left = (last - first + kLanes<T> - 1) / kLanes<T>;
  while (left > 0) {
    const int count = left == Most + kSpare ? Most - kSpare : min(left, Most);
    [&]<int... Less>(std::integer_sequence<int, Less...>) MATSTACK_INLINE_LAMBDA {
      (void)((count == Most - Less && (body(first, Width<Most - Less>{}), true)) || ...);
    }
    (std::make_integer_sequence<int, Most>{});
    first += count * kLanes<T>;
    left -= count;
  }
}

/// Calls `body(i, Width<size>)` on runs of `Most` that cover [0, count), and on one for the rest.
template <int Most, class Body>
MATSTACK_INLINE void for_each_run_of(int count, Body body) {
  for (int first = 0; first < count; first += Most) {
    const int size = min(count - first, Most);
    [&]<int... Less>(std::integer_sequence<int, Less...>) MATSTACK_INLINE_LAMBDA {
      (void)((size == Most - Less && (body(first, Width<Most - Less>{}), true)) || ...);
    }
    (std::make_integer_sequence<int, Most>{});
  }
}

/// Calls `body(i, Width<count>)` on runs of `Most` rows, a power of two, and then on smaller ones.
template <int Most, class Body>
MATSTACK_INLINE void for_each_rows(int first, int last, Body body) {
  for (; first + Most <= last; first += Most) body(first, Width<Most>{});
  if constexpr (Most > 1) for_each_rows<Most / 2>(first, last, body);
}

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
