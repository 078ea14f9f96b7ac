// A matrix of up to N×N whose columns are dealt to the registers of a team of Size threads, and
// the Householder steps on it. Dot products stay within a thread, and only reflectors are shared.
//
// Registers can only be indexed by constants, and unrolling every step would overflow the
// instruction cache. So a step shifts the columns up as it updates them, which costs nothing, and
// the row in hand is always in register 0. Steps are compiled for a few lengths, padded with zeros.
#pragma once

#include "kernels/arena.h"
#include "kernels/packet.h"
#include "matstack/detail/register_householder.h"
#include "matstack/detail/register_scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// The lengths that steps are compiled for are this far apart.
inline constexpr int kLengthStep = 4;

MATSTACK_INLINE int padded_length(int length) { return (length + kLengthStep - 1) & -kLengthStep; }

/// Calls `step(length, Width<padded length>)` for lengths from `length` down to just above `end`.
template <int Padded, class Step>
MATSTACK_INLINE void while_shrinking(int length, int end, const Step& step) {
  MATSTACK_NO_UNROLL
  for (; length > max(end, Padded - kLengthStep); --length) step(length, Width<Padded>{});
  if constexpr (Padded > kLengthStep) while_shrinking<Padded - kLengthStep>(length, end, step);
}

/// The same from `length` up to `last`, which is at most Most.
template <int Most, int Padded = kLengthStep, class Step>
MATSTACK_INLINE void while_growing(int length, int last, const Step& step) {
  MATSTACK_NO_UNROLL
  for (; length <= min(last, Padded); ++length) step(length, Width<Padded>{});
  if constexpr (Padded < Most) while_growing<Most, Padded + kLengthStep>(length, last, step);
}

/// One reflector of each length, padded and aligned. Each has its tau in place of the leading 1.
template <class T>
struct PackedReflectors {
  T* data;

  MATSTACK_INLINE static int elements_for(int longest) {
    return padded_length(longest) * (padded_length(longest) + kLengthStep) / 2;
  }
  [[nodiscard]] MATSTACK_INLINE T* of_length(int length) const {
    const int shorter = padded_length(length) - kLengthStep;
    return data + (shorter + kLengthStep) * (shorter / 2 + length - 1 - shorter);
  }
};

/// A tile of up to N columns, whose rows are aligned for packets. Its memory can also hold
/// reflectors of its height.
template <class T, int N>
MATSTACK_INLINE Tile<T> lay_out_aligned(int rows, int cols, Arena& arena) {
  return arena.tile<T>(padded_length(rows), cols, N + Packet<T>::kSize, sizeof(Packet<T>))
      .head(rows, cols);
}

template <class T, int N, int Size>
class RegisterColumns {
 public:
  using V = RealOf<T>;
  /// Columns in each member.
  static constexpr int kCount = (N - 1) / Size + 1;
  static constexpr int kRegisters = kCount * N * static_cast<int>(sizeof(T)) / 4;
  /// A member's part of a row.
  using Share = T[kCount];

  MATSTACK_INLINE explicit RegisterColumns(int rank) : rank_(rank) {}

  /// The index in the matrix of this member's c-th column, which may be past the last.
  [[nodiscard]] MATSTACK_INLINE int index(int c) const { return rank_ + c * Size; }

  /// Takes `element(i, j)` within the shape, and zeros beyond it.
  template <class Element>
  MATSTACK_INLINE void read(int rows, int cols, Element element) {
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      const int height = index(c) < cols ? rows : 0;
      MATSTACK_UNROLL
      for (int i = 0; i < N; ++i)
        columns[c][i] = i < height ? element(i, index(c)) : constant<T>(0);
    }
  }
  MATSTACK_INLINE void read(Tile<T> from) { read(from.rows, from.cols, from); }

  /// Column c goes to `place(c)`.
  template <class Place>
  MATSTACK_INLINE void write(Tile<T> to, Place place) const {
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      const int height = index(c) < to.cols ? to.rows : 0;
      MATSTACK_UNROLL
      for (int i = 0; i < N; ++i) {
        if (i < height) to(i, place(c)) = columns[c][i];
      }
    }
  }

  /// A step of geqr2. Makes column k's reflector in `stored`, and applies it to the columns after
  /// that, up to `cols`. They give up their finished top row. Returns beta.
  template <int Padded, AnyTeam Team>
  MATSTACK_INLINE V reduce_column(const Team& team, int k, int cols, T* stored, Share& row) {
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      if (index(c) == k) write_packets<Padded>(stored, columns[c]);
    }
    team.sync();
    // Every member makes the reflector for itself, which is quicker than sharing the work.
    RegisterReflector<T, Padded> reflector;
    T(&v)[Padded] = reflector.v;
    read_packets(stored, v);
    team.sync();
    const V beta = reflector.make(0);
    v[0] = reflector.tau;
    if (rank_ == 0) write_packets<Padded>(stored, v);
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      T(&x)[N] = columns[c];
      row[c] = constant<T>(0);
      if (index(c) <= k || index(c) >= cols) continue;
      const T weight = conj(reflector.tau) * sum_in_chains<Padded>(x[0], 1, [&](T sum, int i) {
                         return add_product(sum, conj(v[i]), x[i]);
                       });
      row[c] = x[0] - weight;
      MATSTACK_UNROLL
      for (int i = 1; i < Padded; ++i) x[i - 1] = sub_product(x[i], v[i], weight);
      x[Padded - 1] = constant<T>(0);
    }
    return beta;
  }

  /// Makes the reflector of a row's last `length` elements, of which `first` is the first. It goes
  /// to `stored`, which the team may read after a sync. `row` becomes the member's part of v.
  template <AnyTeam Team>
  MATSTACK_INLINE Reflection<T> reflector_of_row(const Team& team, int first, int length, T* stored,
                                                 Share& row) const {
    T alpha = row[0];
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      if (index(c) == first) alpha = row[c];
      if (index(c) <= first) row[c] = constant<T>(0);
    }
    const Reflection<T> reflection =
        make_reflector(team, team.from_member(alpha, first & (Size - 1)), row, 0);
    Share kept;
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      kept[c] = index(c) == first ? reflection.tau : row[c];
      if (index(c) == first) row[c] = constant<T>(1);
    }
    publish(first, length, kept, stored);
    return reflection;
  }

  /// Writes a row from its element `first` on. The elements before that must be zero, since they
  /// wrap around to become the padding.
  MATSTACK_INLINE void publish(int first, int length, const Share& row, T* to) const {
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      const int place = index(c) - first + (index(c) < first ? kCount * Size : 0);
      if (place < padded_length(length)) to[place] = row[c];
    }
  }

  /// Fills `to` with the first columns of the product of the `count` longest reflectors, as in
  /// org2r. They may lie in its memory, and with a `shift` of 1 leave its first row alone.
  template <AnyTeam Team>
  MATSTACK_INLINE void expand_into(const Team& team, PackedReflectors<T> reflectors, int count,
                                   int shift, Tile<T> to) {
    const int rows = to.rows - shift;
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      MATSTACK_UNROLL
      for (int i = 0; i < N; ++i)
        columns[c][i] = constant<T>(index(c) - shift - count == i ? 1 : 0);
    }
    while_growing<N>(rows - count + 1, rows, [&]<int Padded>(int length, Width<Padded>) {
      const int k = to.rows - length;
      T v[Padded];
      read_packets(reflectors.of_length(length), v);
      MATSTACK_UNROLL
      for (int c = 0; c < kCount; ++c) {
        T(&x)[N] = columns[c];
        if (index(c) < k || index(c) >= to.cols) continue;
        const T top = constant<T>(index(c) == k ? 1 : 0);
        const T weight = v[0] * sum_in_chains<Padded>(top, 1, [&](T sum, int i) {
                           return add_product(sum, conj(v[i]), x[i - 1]);
                         });
        MATSTACK_UNROLL
        for (int i = Padded - 1; i > 0; --i) x[i] = sub_product(x[i - 1], v[i], weight);
        x[0] = top - weight;
      }
    });
    team.sync();
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      if (shift > 0 && index(c) < to.cols) to(0, index(c)) = constant<T>(index(c) == 0 ? 1 : 0);
    }
    write(to.from(shift, 0), [&](int c) { return index(c); });
  }

  T columns[kCount][N];

 private:
  int rank_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
