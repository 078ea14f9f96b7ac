// BLAS's trsm on right-hand sides in a block's registers. The triangle is in a striped_tile(), and
// columns are independent, so nothing here waits for the block.
#pragma once

#include "cuda/cyclic/matrix.cuh"
#include "matstack/detail/range.h"

namespace matstack::detail::cuda {

/// Gives each thread its group's share of a row.
template <class T>
__device__ __forceinline__ void share_row(const CyclicMatrix<T>& x, int k,
                                          typename CyclicMatrix<T>::Row& row) {
#pragma unroll
  for (T& entry : row) entry = constant<T>(0);
  x.at_row(k, [&]<int Place>(Width<Place>) {
    // This keeps the branches, which would otherwise become a choice among all of the registers.
    asm volatile("");
#pragma unroll
    for (int slot = 0; slot < x.kSlots; ++slot) row[slot] = x.entries[slot][Place];
  });
#pragma unroll
  for (T& entry : row) entry = x.member.from_lane(entry, x.member.lane_of(k));
}

/// x -= (column k of the triangle, without its diagonal)·row, in the slots from First on.
template <int First, class T>
__device__ __forceinline__ void eliminate_with(CyclicMatrix<T>& x, int k,
                                               typename CyclicMatrix<T>::Column& column,
                                               const typename CyclicMatrix<T>::Row& row) {
#pragma unroll
  for (int stripe = 0; stripe < kStripes; ++stripe) {
    if (stripe < x.stripe_of(0)) continue;
    const bool is_diagonal = stripe == x.stripe_of(k);
    if (is_diagonal) {
#pragma unroll
      for (int place = stripe * kRowsPerStripe; place < (stripe + 1) * kRowsPerStripe; ++place) {
        if (x.row_at(place) >= k) column[place] = constant<T>(0);
      }
    }
#pragma unroll
    for (int place = stripe * kRowsPerStripe; place < (stripe + 1) * kRowsPerStripe; ++place) {
      x.template subtract_at<First>(place, column[place], row);
    }
    if (is_diagonal) break;
  }
}

/// x = u⁻¹·x, with the Divisors of u's diagonal. Row k of x is zero before column `left(k)`.
template <class T, class Left>
__device__ __forceinline__ void solve_upper(Tile<T> u, VectorView<Divisor<T>> pivots,
                                            CyclicMatrix<T>& x, Left left) {
#pragma unroll 1
  for (int k = pivots.size - 1; k > 0; --k) {
    typename CyclicMatrix<T>::Column column;
    typename CyclicMatrix<T>::Row row;
    x.read(&u(0, k), 0, column);
    const Divisor<T> pivot = pivots[k];
    share_row(x, k, row);
    x.with_slot_of(left(k), [&]<int First>(Width<First>) {
#pragma unroll
      for (int slot = First; slot < x.kSlots; ++slot) row[slot] = pivot.divide(row[slot]);
      eliminate_with<First>(x, k, column, row);
    });
  }
  // Dividing all rows now saves finding each one's registers a second time.
  x.transform([&](int i, int, T entry) { return pivots[i].divide(entry); });
}

}  // namespace matstack::detail::cuda
