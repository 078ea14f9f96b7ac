// Householder reflectors on a CyclicMatrix, one at a time as in LAPACK's geqr2 and ung2r.
#pragma once

#include "cuda/cyclic/matrix.cuh"
#include "matstack/detail/register_householder.h"

namespace matstack::detail::cuda {

/// make_reflector() by a warp, which writes the tail of v to `copy` as well.
template <class T>
__device__ __forceinline__ Reflection<T> make_reflector_in_warp(VectorView<T> x, T* copy) {
  constexpr int kHeld = 4;
  const int first = 1 + WholeWarp::rank();
  if (x.size > 1 + kHeld * kWarpSize) {
    const Reflection<T> reflection = make_reflector(WholeWarp{}, x);
    for (int i = first; i < x.size; i += kWarpSize) copy[i] = x[i];
    return reflection;
  }
  T tail[kHeld];
#pragma unroll
  for (int t = 0; t < kHeld; ++t) {
    tail[t] = first + t * kWarpSize < x.size ? x[first + t * kWarpSize] : constant<T>(0);
  }
  const Reflection<T> reflection = make_reflector(WholeWarp{}, x[0], tail, 0);
#pragma unroll
  for (int t = 0; t < kHeld; ++t) {
    if (const int i = first + t * kWarpSize; i < x.size) x[i] = copy[i] = tail[t];
  }
  __syncwarp();
  return reflection;
}

/// a = (I - tau·v·vᴴ)·a, in the columns from `left` on. v is zero above `top`.
template <class T>
__device__ __forceinline__ void reflect(CyclicMatrix<T>& a, int top, int left, const T* stored,
                                        T tau) {
  typename CyclicMatrix<T>::Column v;
  a.read(stored, top, v);
  a.with_slot_of(left, [&]<int First>(Width<First> slots) {
    typename CyclicMatrix<T>::Row weights;
    a.project(slots, top, v, weights);
#pragma unroll
    for (int slot = First; slot < a.kSlots; ++slot) weights[slot] = weights[slot] * tau;
    a.subtract(slots, top, v, weights);
  });
}

/// Makes a tile's columns into reflectors, and leaves them there as LAPACK does.
template <class T>
class CyclicReflectors {
 public:
  MATSTACK_INLINE CyclicReflectors(CyclicShape shape, int rows, int count, Arena& arena)
      : taus(arena.vector<T>(count)), whole_(striped_tile<T>(arena, shape, rows, 2)) {}

  /// Starts a matrix, and waits for the block.
  __device__ __forceinline__ void reset(const BlockTeam& team) const {
    for_each(team, 2 * whole_.col_stride, [&](int i) { whole_.data[i] = constant<T>(0); });
  }

  /// Makes reflector k from the part of column k that starts at row `head`, and waits for the
  /// block. Returns v with its zeros and its one written out.
  __device__ __forceinline__ const T* make(const BlockTeam& team, const CyclicMatrix<T>& a,
                                           Tile<T> tile, int k, int head) const {
    // Steps take turns on two vectors, so that none waits for the last one's reads.
    T* const v = &whole_(0, k % 2);
    if (a.member.warp() == a.warp_of(k)) {
      a.publish(k, 0, &tile(0, k));
      const Reflection<T> reflection =
          make_reflector_in_warp<T>({&tile(head, k), tile.rows - head, 1}, v + head);
      const int lane = WholeWarp::rank();
      if (lane <= ::min(head, 2)) v[head - lane] = constant<T>(lane == 0 ? 1 : 0);
      if (lane == 0) {
        tile(head, k) = T(reflection.beta);
        taus[k] = reflection.tau;
      }
    }
    team.sync();
    return v;
  }

  /// geqr2 with `count` reflectors, which act on all the columns after them. `a` holds the tile.
  __device__ __forceinline__ void factor(const BlockTeam& team, CyclicMatrix<T>& a, Tile<T> tile,
                                         int count) const {
    reset(team);
#pragma unroll 1
    for (int k = 0; k < count; ++k) {
      const T* const v = make(team, a, tile, k, k);
      if (k + 1 < tile.cols) reflect(a, k, k + 1, v, conj(taus[k]));
    }
    a.write(tile, count);
    team.sync();
  }

  VectorView<T> taus;

 private:
  Tile<T> whole_;
};

/// ung2r: makes a striped_tile() the product of the reflectors in it, of which the k-th has its one
/// in row k + shift. Columns are independent, so the warps do not wait for each other's steps.
template <class T>
__device__ __forceinline__ void expand_reflectors(const BlockTeam& team, CyclicShape shape,
                                                  Tile<T> q, VectorView<T> taus, int shift) {
  CyclicMatrix<T> a(shape, q.rows, q.cols);
  team.sync();
  a.read(q, [&](int i, int j, T entry) {
    return i > j + shift ? entry : constant<T>(i == j + shift ? 1 : 0);
  });
  a.write(q);
  team.sync();
  a.transform([](int i, int j, T) { return constant<T>(i == j ? 1 : 0); });
#pragma unroll 1
  for (int k = taus.size - 1; k >= 0; --k) reflect(a, k + shift, k + shift, &q(0, k), taus[k]);
  team.sync();
  a.write(q);
}

}  // namespace matstack::detail::cuda
