// Householder tridiagonalisation by a block, as LAPACK's hetd2. That passes over the matrix twice
// at each step, for hemv and her2. Here a step's update waits for the next step's reflector, so
// that one pass both updates the matrix and multiplies by it.
#pragma once

#include "cuda/blocked/panels.cuh"
#include "kernels/arena.h"
#include "matstack/detail/householder.h"

namespace matstack::detail::cuda {

/// The block needs a thread for each packet of a row.
template <class T>
class Tridiagonaliser {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE Tridiagonaliser(int n, Arena& arena)
      : diagonal(arena.vector<V>(n)),
        off(arena.vector<V>(n)),
        taus(arena.vector<T>(n)),
        v_(arena.vector<T>(whole_patches(n), sizeof(Packet<T>))),
        w_(arena.vector<T>(whole_patches(n), sizeof(Packet<T>))),
        next_(arena.vector<T>(n)),
        sums_(arena.vector<T>(kMostTridiagonalGroups * whole_patches(n), sizeof(Packet<T>))) {}

  /// `a` is an aligned_tile() with both triangles. It keeps the reflectors below its subdiagonal.
  __device__ __forceinline__ void reduce(const BlockTeam& team, Tile<T> a) const {
    for_each(team, v_.size, [&](int i) { v_[i] = w_[i] = constant<T>(0); });
    const bool leads = team.rank() < kWarpSize;
    for (int k = 0;; ++k) {
      if (leads) next_reflector(a, k);
      team.sync();
      if (k + 1 == a.rows) return;
      const int first_packet = (k + 1) / kSize;
      const int across = (a.cols - 1) / kSize + 1 - first_packet;
      const SmallDivisor by_group(across);
      const int groups = ::min(by_group.quotient(team.size()), kMostTridiagonalGroups);
      if (const int group = by_group.quotient(team.rank()); group < groups) {
        const int column = (first_packet + team.rank() - group * across) * kSize;
        update_and_multiply(a, k + 1 + group, groups, column, &sums_[group * v_.size + column]);
      }
      team.sync();
      if (leads) next_update(a.rows, k, groups);
    }
  }

  VectorView<V> diagonal;
  VectorView<V> off;
  VectorView<T> taus;

 private:
  static constexpr int kSize = Packet<T>::kSize;

  __device__ __forceinline__ void next_reflector(Tile<T> a, int k) const {
    const WholeWarp warp;
    const VectorView<T> column = next_.from(k);
    for_each(warp, column.size, [&](int i) {
      column[i] = sub_product(sub_product(conj(a(k, k + i)), v_[k + i], conj(w_[k])), w_[k + i],
                              conj(v_[k]));
    });
    Reflection<T> reflection{constant<T>(0), V(0)};
    if (column.size > 1) reflection = make_reflector(warp, column.from(1));
    for (int i = 2 + warp.rank(); i < column.size; i += warp.size()) a(k + i, k) = column[i];
    if (warp.rank() > 0) return;
    diagonal[k] = real(column[0]);
    off[k] = reflection.beta;
    taus[k] = reflection.tau;
    if (column.size > 1) column[1] = constant<T>(1);
    // A pass covers whole packets, and must not change the finished columns among them.
    v_[k] = w_[k] = constant<T>(0);
  }

  /// Takes v·wᴴ + w·vᴴ from every `step`-th row of a packet of columns, and sums aᴴ·next over them.
  __device__ __forceinline__ void update_and_multiply(Tile<T> a, int first_row, int step,
                                                      int column, T* to) const {
    const auto packet_at = [](T& first) -> Packet<T>& {
      return reinterpret_cast<Packet<T>&>(first);
    };
    const Packet<T> v = packet_at(v_[column]);
    const Packet<T> w = packet_at(w_[column]);
    T sums[kSize] = {};
    read_then_write(
        0, (a.rows - first_row + step - 1) / step,
        [&](int at) {
          const int i = first_row + at * step;
          Packet<T> packet = packet_at(a(i, column));
#pragma unroll
          for (int j = 0; j < kSize; ++j) {
            T& entry = packet.elements[j];
            entry = sub_product(sub_product(entry, v_[i], conj(w.elements[j])), w_[i],
                                conj(v.elements[j]));
            sums[j] = add_product(sums[j], conj(entry), next_[i]);
          }
          return packet;
        },
        [&](int at, const Packet<T>& packet) {
          packet_at(a(first_row + at * step, column)) = packet;
        });
    write_packets<kSize>(to, sums);
  }

  /// Makes v and w such that Hᴴ·a·H = a - v·wᴴ - w·vᴴ.
  __device__ __forceinline__ void next_update(int n, int k, int groups) const {
    const WholeWarp warp;
    const T tau = taus[k];
    V overlap(0);
    for (int i = k + 1 + warp.rank(); i < n; i += warp.size()) {
      T sum = sums_[i];
#pragma unroll
      for (int group = 1; group < kMostTridiagonalGroups; ++group) {
        if (group < groups) sum = sum + sums_[group * v_.size + i];
      }
      v_[i] = next_[i];
      w_[i] = sum * tau;
      overlap = overlap + real(conj(next_[i]) * sum);
    }
    const V correction = V(0.5) * abs2(tau) * team_sum(warp, overlap);
    for (int i = k + 1 + warp.rank(); i < n; i += warp.size()) w_[i] = w_[i] - v_[i] * correction;
  }

  VectorView<T> v_;
  VectorView<T> w_;
  VectorView<T> next_;
  VectorView<T> sums_;
};

}  // namespace matstack::detail::cuda
