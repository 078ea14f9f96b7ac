// A matrix in the registers of a block, dealt out cyclically both ways as in ScaLAPACK. A step of
// a factorisation passes one column through shared memory, and then updates the rest in place.
// The panels of blocked/ instead read and write the whole matrix, between several barriers.
#pragma once

#include "cuda/cyclic/member.cuh"
#include "cuda/lu/pivot_search.cuh"
#include "cuda/tuning.h"
#include "matstack/detail/range.h"

namespace matstack::detail::cuda {

/// A matrix of fewer stripes or slots takes the last ones. So every loop ends at a constant, and
/// skips what is absent just as it skips what elimination has finished.
///
/// Functions that take a `Width<First>` work on the slots from that one on, and those that take a
/// `top` on the stripes from that row's. Only may_be_extreme() waits for the block.
template <class T>
class CyclicMatrix {
 public:
  static constexpr int kSlots = cyclic_slots(sizeof(T));
  static constexpr int kPlaces = kStripes * kRowsPerStripe;
  /// This thread's share of a column, and of a row.
  using Column = T[kPlaces];
  using Row = T[kSlots];

  __device__ CyclicMatrix(CyclicShape shape, int rows, int cols)
      : member(shape),
        by_groups_(shape.groups),
        rows_(rows),
        cols_(cols),
        absent_rows_(shape.most_rows() - shape.padded(rows)),
        absent_slots_(kSlots - 1 - by_groups_.quotient(cols - 1)) {}

  /// These may be outside the matrix.
  [[nodiscard]] __device__ int row_at(int place) const {
    return member.row_at(place) - absent_rows_;
  }
  [[nodiscard]] __device__ int col_at(int slot) const {
    return member.group() + (slot - absent_slots_) * member.shape().groups;
  }
  [[nodiscard]] __device__ bool has_col(int col) const { return col >= 0 && col < cols_; }
  [[nodiscard]] __device__ int group_of(int col) const {
    return col - by_groups_.quotient(col) * member.shape().groups;
  }
  [[nodiscard]] __device__ int warp_of(int col) const { return member.warp_of(group_of(col)); }
  [[nodiscard]] __device__ bool holds_row(int row) const {
    return member.lane() == member.lane_of(row);
  }

  /// Calls `use(Width<slot>)` with a column's slot.
  template <class Use>
  __device__ __forceinline__ void with_slot_of(int col, Use use) const {
    with_constant<0, kSlots>(absent_slots_ + by_groups_.quotient(col), use);
  }

  /// Calls `use(Width<place>)` with a row's place, in the lanes that hold it.
  template <class Use>
  __device__ __forceinline__ void at_row(int row, Use use) const {
    if (holds_row(row)) with_constant<0, kPlaces>(member.place_of(row + absent_rows_), use);
  }

  /// Sets each entry to `value(i, j, entry)`, and those outside the matrix to zero.
  template <class Value>
  __device__ __forceinline__ void transform(Value value) {
#pragma unroll
    for (int slot = kSlots - 1; slot >= 0; --slot) {
      if (slot < absent_slots_) break;
      const int j = col_at(slot);
      for_places(0, [&](int place) {
        const int i = row_at(place);
        const bool inside =
            (place < kPlaces - kRowsPerStripe || i < rows_) && (slot < kSlots - 1 || j < cols_);
        entries[slot][place] = inside ? value(i, j, entries[slot][place]) : constant<T>(0);
      });
    }
  }

  /// Sets each entry to `value(i, j, tile(i, j))`, for a striped_tile().
  template <class Value>
  __device__ __forceinline__ void read(Tile<T> tile, Value value) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (has_col(col_at(slot))) read(&tile(0, col_at(slot)), 0, entries[slot]);
    }
    transform(value);
  }
  __device__ __forceinline__ void read(Tile<T> tile) {
    read(tile, [](int, int, T entry) { return entry; });
  }

  /// Writes the columns from `left` on.
  __device__ __forceinline__ void write(Tile<T> tile, int left = 0) const {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (const int j = col_at(slot); j >= left && j < cols_) write(&tile(0, j), 0, entries[slot]);
    }
  }

  /// From a striped_vector(), or a column of a striped_tile().
  __device__ __forceinline__ void read(const T* from, int top, Column& to) const {
#pragma unroll
    for (int stripe = 0; stripe < kStripes; ++stripe) {
      if (stripe >= stripe_of(top)) member.read(from - absent_rows_, stripe, to);
    }
  }
  __device__ __forceinline__ void write(T* to, int top, const Column& from) const {
#pragma unroll
    for (int stripe = 0; stripe < kStripes; ++stripe) {
      if (stripe >= stripe_of(top)) member.write(to - absent_rows_, stripe, from);
    }
  }

  /// False only if the matrix is finite and not is_extreme().
  [[nodiscard]] __device__ __forceinline__ bool may_be_extreme(const BlockTeam& team) const {
    using V = RealOf<T>;
    int largest = 0;
#pragma unroll
    for (int at = 0; at < kSlots * kPlaces; ++at) {
      const T entry = entries[at % kSlots][at / kSlots];
      largest = ::max(largest, ::max(leading_bits(real(entry)), leading_bits(imag(entry))));
    }
    largest = team.reduce(largest, [](int x, int y) { return ::max(x, y); });
    return largest >= leading_bits(V(kExtreme<V>)) || largest <= leading_bits(V(1 / kExtreme<V>));
  }

  /// Lets the warp that holds a column see it whole.
  __device__ __forceinline__ void publish(int col, int top, T* to) const {
    if (member.group() == group_of(col)) {
      with_slot_of(col, [&]<int Slot>(Width<Slot>) { write(to, top, entries[Slot]); });
    }
    __syncwarp();
  }

  /// products = vᴴ·a.
  template <int First>
  __device__ __forceinline__ void project(Width<First> /*slots*/, int top, const Column& v,
                                          Row& products) const {
#pragma unroll
    for (int slot = First; slot < kSlots; ++slot) products[slot] = constant<T>(0);
    for_places(top, [&](int place) {
#pragma unroll
      for (int slot = First; slot < kSlots; ++slot) {
        products[slot] = add_product(products[slot], conj(v[place]), entries[slot][place]);
      }
    });
    member.template sum_over_lanes<First>(products);
  }

  /// a -= column·row.
  template <int First>
  __device__ __forceinline__ void subtract(Width<First> /*slots*/, int top, const Column& column,
                                           const Row& row) {
    for_places(top, [&](int place) { subtract_at<First>(place, column[place], row); });
  }

  template <int First>
  __device__ __forceinline__ void subtract_at(int place, T factor, const Row& row) {
#pragma unroll
    for (int slot = First; slot < kSlots; ++slot) {
      entries[slot][place] = sub_product(entries[slot][place], factor, row[slot]);
    }
  }

  template <class Body>
  __device__ __forceinline__ void for_places(int top, Body body) const {
#pragma unroll
    for (int stripe = kStripes - 1; stripe >= 0; --stripe) {
      if (stripe < kStripes - 1 && stripe < stripe_of(top)) break;
#pragma unroll
      for (int i = 0; i < kRowsPerStripe; ++i) body(stripe * kRowsPerStripe + i);
    }
  }

  [[nodiscard]] __device__ int stripe_of(int row) const {
    return member.stripe_of(row + absent_rows_);
  }

  CyclicMember<T> member;
  T entries[kSlots][kPlaces] = {};

 private:
  SmallDivisor by_groups_;
  int rows_;
  int cols_;
  int absent_rows_;
  int absent_slots_;
};

}  // namespace matstack::detail::cuda
