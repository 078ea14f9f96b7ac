#include "cpu/per_core/transfer.h"

#include "kernels/element.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// Calls `body(start)` on runs of `Step` that cover [0, count). The last overlaps its neighbour.
template <int Step, class Body>
MATSTACK_INLINE void for_each_run(int count, Body body) {
  for (int start = 0; start < count; start += Step) body(min(start, count - Step));
}

template <class S>
void copy_scalars(S* to, std::int64_t to_pitch, const S* from, std::int64_t from_pitch, int rows,
                  int cols) {
  for (int i = 0; i < rows; ++i, to += to_pitch, from += from_pitch) {
    for_each_run<kLanes<S>>(
        cols, [&](int j) { store_unaligned(to + j, load_unaligned<Native<S>>(from + j)); });
  }
}

template <class S>
MATSTACK_INLINE void copy_strided(S* to, std::int64_t to_outer, std::int64_t to_inner,
                                  const S* from, std::int64_t from_outer, std::int64_t from_inner,
                                  int outer, int inner) {
  for (int i = 0; i < outer; ++i, to += to_outer, from += from_outer) {
#pragma GCC unroll 4
    for (int j = 0; j < inner; ++j) to[j * to_inner] = from[j * from_inner];
  }
}

/// For rows that fill a vector, and columns that fill only a segment.
template <class S>
void transpose_few_rows(S* to, std::int64_t to_pitch, const S* from, std::int64_t from_pitch,
                        int rows, int cols) {
  constexpr int kGroup = kSegmentLanes<S>;
  for_each_run<kGroup>(rows, [=](int i) MATSTACK_INLINE_LAMBDA {
    for_each_run<kLanes<S>>(cols, [=](int j) MATSTACK_INLINE_LAMBDA {
      Native<S> group[kGroup];
      MATSTACK_UNROLL
      for (int k = 0; k < kGroup; ++k) {
        group[k] = load_unaligned<Native<S>>(from + (i + k) * from_pitch + j);
      }
      transpose_segments<S>(group);
      MATSTACK_UNROLL
      for (int k = 0; k < kGroup; ++k) {
        Segment<S> segments[kSegments];
        split_segments<S>(group[k], segments);
        MATSTACK_UNROLL
        for (int s = 0; s < kSegments; ++s) {
          store_unaligned(to + (j + s * kGroup + k) * to_pitch + i, segments[s]);
        }
      }
    });
  });
}

/// Every other scalar of x followed by y.
template <class S, int First>
MATSTACK_INLINE Native<S> alternate_scalars(Native<S> x, Native<S> y) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return shuffle<(2 * I + First)...>(x, y);
  }
  (std::make_integer_sequence<int, kLanes<S>>{});
}

/// Pairs up the low (0) or the high (1) halves of re and im.
template <class S, int Half>
MATSTACK_INLINE Native<S> paired_scalars(Native<S> re, Native<S> im) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return shuffle<((Half * kLanes<S> + I) / 2 + I % 2 * kLanes<S>)...>(re, im);
  }
  (std::make_integer_sequence<int, kLanes<S>>{});
}

template <class S>
void split_parts(PaddedMatrix<Complex<S>> to, const S* from, std::int64_t pitch) {
  for (int i = 0; i < to.rows; ++i, from += pitch) {
    for_each_run<kLanes<S>>(to.cols, [&](int j) {
      const auto low = load_unaligned<Native<S>>(from + 2 * j);
      const auto high = load_unaligned<Native<S>>(from + 2 * j + kLanes<S>);
      store_unaligned(to.at(i, j), alternate_scalars<S, 0>(low, high));
      store_unaligned(to.at(i, j) + to.plane, alternate_scalars<S, 1>(low, high));
    });
  }
}

template <class S>
void join_parts(S* to, std::int64_t pitch, PaddedMatrix<Complex<S>> from) {
  for (int i = 0; i < from.rows; ++i, to += pitch) {
    for_each_run<kLanes<S>>(from.cols, [&](int j) {
      const auto re = load_unaligned<Native<S>>(from.at(i, j));
      const auto im = load_unaligned<Native<S>>(from.at(i, j) + from.plane);
      store_unaligned(to + 2 * j, paired_scalars<S, 0>(re, im));
      store_unaligned(to + 2 * j + kLanes<S>, paired_scalars<S, 1>(re, im));
    });
  }
}

template <class T>
void conjugate_if(bool wanted, PaddedMatrix<T> matrix) {
  if (kIsComplex<T> && wanted)
    matrix.generate([&](int i, int j) { return conj(matrix.vector(i, j)); });
}

}  // namespace

template <class S>
void transpose_scalars(S* to, std::int64_t to_pitch, const S* from, std::int64_t from_pitch,
                       int rows, int cols) {
  constexpr int kGroup = kSegmentLanes<S>;
  if (rows < kGroup || cols < kGroup || (rows < kLanes<S> && cols < kLanes<S>)) {
    // The inner loop takes the longer side.
    if (rows < cols) return copy_strided(to, 1, to_pitch, from, from_pitch, 1, rows, cols);
    return copy_strided(to, to_pitch, 1, from, 1, from_pitch, cols, rows);
  }
  if (rows < kLanes<S>) return transpose_few_rows(to, to_pitch, from, from_pitch, rows, cols);
  const auto move = [=](int i, int j) MATSTACK_INLINE_LAMBDA {
    Native<S> group[kGroup];
    load_transposed<S>(group, [&](int lane) { return from + (i + lane) * from_pitch + j; });
    MATSTACK_UNROLL
    for (int k = 0; k < kGroup; ++k) store_unaligned(to + (j + k) * to_pitch + i, group[k]);
  };
  if (cols < 8) {
    return for_each_run<kGroup>(cols, [&](int j) MATSTACK_INLINE_LAMBDA {
      for_each_run<kLanes<S>>(rows, [&](int i) MATSTACK_INLINE_LAMBDA { move(i, j); });
    });
  }
  for_each_run<kLanes<S>>(rows, [=](int i) MATSTACK_INLINE_LAMBDA {
    if (kTransposesSquares && cols >= kLanes<S>) {
      return for_each_run<kLanes<S>>(cols, [&](int j) {
        transpose_square<S>(
            [&](int row) { return load_unaligned<Native<S>>(from + (i + row) * from_pitch + j); },
            [&](int k, Native<S> column) { store_unaligned(to + (j + k) * to_pitch + i, column); });
      });
    }
    for_each_run<kGroup>(cols, [&](int j) MATSTACK_INLINE_LAMBDA { move(i, j); });
  });
}

template <class T>
void BatchIndex::load(PaddedMatrix<T> to, const Operand& from) const {
  using S = RealOf<T>;
  const S* const data = static_cast<const S*>(from.data) + offset(from);
  const bool paired = kIsComplex<T> && from.imag_offset == 1;
  const bool long_rows = to.cols >= kLanes<T>;
  clear_padding(to);
  if (paired && from.col_stride == 2 && long_rows) {
    if constexpr (kIsComplex<T>) split_parts(to, data, from.row_stride);
  } else if (paired && from.row_stride == 2) {
    transpose_scalars(to.data, to.plane, data, from.col_stride, to.cols, 2 * to.rows);
  } else {
    for (int part = 0; part < kParts<T>; ++part) {
      const PaddedMatrix<S> plane = to.part(part);
      const S* const first = data + part * from.imag_offset;
      if (from.col_stride == 1 && long_rows) {
        copy_scalars(plane.data, to.pitch, first, from.row_stride, to.rows, to.cols);
      } else if (from.row_stride == 1) {
        transpose_scalars(plane.data, to.pitch, first, from.col_stride, to.cols, to.rows);
      } else {
        for (int i = 0; i < to.rows; ++i) {
          for (int j = 0; j < to.cols; ++j) plane.set(i, j, first[element_offset(from, i, j)]);
        }
      }
    }
  }
  conjugate_if(from.conjugate, to);
}

template <class T>
void BatchIndex::store(const Operand& to, PaddedMatrix<T> from, int status) const {
  using S = RealOf<T>;
  S* const data = static_cast<S*>(to.data) + offset(to);
  const bool paired = kIsComplex<T> && to.imag_offset == 1;
  const bool long_rows = from.cols >= kLanes<T>;
  if (status != 0) from.generate([](int, int) { return not_a_number<Packed<T>>(); });
  conjugate_if(to.conjugate, from);
  if (paired && to.col_stride == 2 && long_rows) {
    if constexpr (kIsComplex<T>) join_parts(data, to.row_stride, from);
  } else if (paired && to.row_stride == 2) {
    transpose_scalars(data, to.col_stride, from.data, from.plane, 2 * from.rows, from.cols);
  } else {
    for (int part = 0; part < kParts<T>; ++part) {
      const PaddedMatrix<S> plane = from.part(part);
      S* const first = data + part * to.imag_offset;
      if (to.col_stride == 1 && long_rows) {
        copy_scalars(first, to.row_stride, plane.data, from.pitch, from.rows, from.cols);
      } else if (to.row_stride == 1) {
        transpose_scalars(first, to.col_stride, plane.data, from.pitch, from.rows, from.cols);
      } else {
        for (int i = 0; i < from.rows; ++i) {
          for (int j = 0; j < from.cols; ++j) first[element_offset(to, i, j)] = plane(i, j);
        }
      }
    }
  }
}

template <class T>
void keep_triangle(PaddedMatrix<T> matrix, bool upper) {
  using V = Pack<RealOf<T>>;
  const auto zero = constant<Packed<T>>(0);
  for (int i = 0; i < matrix.rows; ++i) {
    const int middle = vector_start<T>(i);
    const int last = upper ? min(middle, matrix.cols) : matrix.cols;
    for (int j = upper ? 0 : middle + kLanes<T>; j < last; j += kLanes<T>) {
      matrix.set_vector(i, j, zero);
    }
    if (middle >= matrix.cols) continue;
    const V beyond = (column_numbers<T>(middle) - index_lane<V>(i)) * V(upper ? -1 : 1);
    matrix.set_vector(i, middle, select(beyond > V(0), zero, matrix.vector(i, middle)));
  }
}

template <class T>
void mirror_upper(PaddedMatrix<T> matrix, PaddedMatrix<T> spare) {
  using V = Pack<RealOf<T>>;
  transpose(spare, matrix);
  matrix.generate([&](int i, int j) {
    const V past = column_numbers<T>(j) - index_lane<V>(i);
    const Packed<T> own = matrix.vector(i, j);
    const Packed<T> mirrored = select(past > V(0), own, conj(spare.vector(i, j)));
    return select(is_zero(past), Packed<T>(real(own)), mirrored);
  });
}

template <class S>
S safe_exponent(VectorTile<S> tile, S limit) {
  return detail::safe_exponent(AllLanes{}, tile, limit)[0];
}

template <class S>
void rescale(VectorTile<S> tile, S exponent) {
  detail::rescale(AllLanes{}, tile, Pack<S>(exponent));
}

template <class S>
Normalised<S> normalise(VectorTile<S> tile) {
  const auto [exponent, status] = detail::normalise(AllLanes{}, tile);
  return {exponent[0], status[0]};
}

template <class S>
bool has_nan(VectorTile<S> tile) {
  return any(detail::has_nan(AllLanes{}, tile));
}

template <class S>
bool has_non_finite(VectorTile<S> tile) {
  return any(detail::has_non_finite(AllLanes{}, tile));
}

#define MATSTACK_INSTANTIATE(T)                                                \
  template void BatchIndex::load(PaddedMatrix<T>, const Operand&) const;       \
  template void BatchIndex::store(const Operand&, PaddedMatrix<T>, int) const; \
  template void keep_triangle(PaddedMatrix<T>, bool);                          \
  template void mirror_upper(PaddedMatrix<T>, PaddedMatrix<T>);
MATSTACK_FOR_EACH_ELEMENT(MATSTACK_INSTANTIATE)

#define MATSTACK_INSTANTIATE_REAL(S)                                                              \
  template void transpose_scalars<S>(std::add_pointer_t<S>, std::int64_t, const S*, std::int64_t, \
                                     int, int);                                                   \
  template S safe_exponent(VectorTile<S>, S);                                                     \
  template void rescale(VectorTile<S>, S);                                                        \
  template Normalised<S> normalise(VectorTile<S>);                                                \
  template bool has_nan(VectorTile<S>);                                                           \
  template bool has_non_finite(VectorTile<S>);
MATSTACK_INSTANTIATE_REAL(float)
MATSTACK_INSTANTIATE_REAL(double)

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
