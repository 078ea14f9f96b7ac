// A whole block's product c = a·b of tiles that are about square. Each form waits for the block
// before and after, and `c` is neither of the others.
#pragma once

#include "cuda/blocked/tensor_cores.cuh"

namespace matstack::detail::cuda {

template <class T>
__device__ void multiply_on_tensor_cores(Tile<T> c, Tile<T> a, Tile<T> b) {
  using Lane = TensorLane<T>;
  constexpr int kDown = 4;
  constexpr int kHeight = kDown * Lane::kSide;
  const Lane lane;
  const int across = (c.cols - 1) / Lane::kWidth + 1;
  const int parts = ((c.rows - 1) / kHeight + 1) * across;
  BlockTeam::sync();
#pragma unroll 1
  for (int at = BlockTeam::rank() / kWarpSize; at < parts; at += BlockTeam::size() / kWarpSize) {
    const int top = at / across * kHeight + lane.row();
    const int left = at % across * Lane::kWidth;
    // Beyond the edges, the last row or column is summed again and dropped.
    const T* rows[kDown];
    const T* cols[Lane::kAcross];
#pragma unroll
    for (int i = 0; i < kDown; ++i) rows[i] = &a(::min(top + i * Lane::kSide, c.rows - 1), 0);
#pragma unroll
    for (int j = 0; j < Lane::kAcross; ++j)
      cols[j] = &b(0, ::min(left + lane.factor_col(j), c.cols - 1));

    typename Lane::Sums sums[kDown] = {};
    const auto add_terms = [&](int k, bool counts) {
      double right[Lane::kAcross];
#pragma unroll
      for (int j = 0; j < Lane::kAcross; ++j)
        right[j] = counts ? lane.template right_part<false>(cols[j][k * b.row_stride]) : 0;
      double factors[kDown];
#pragma unroll
      for (int i = 0; i < kDown; ++i)
        factors[i] = counts ? lane.left_part(rows[i][k * a.col_stride]) : 0;
#pragma unroll
      for (int i = 0; i < kDown; ++i) Lane::add_products(sums[i], factors[i], right);
    };
    __syncwarp();
    int start = 0;
#pragma unroll 2
    for (; start + Lane::kDepth <= a.cols; start += Lane::kDepth)
      add_terms(start + lane.term(), true);
    if (start < a.cols) add_terms(start + lane.term(), start + lane.term() < a.cols);

    constexpr int kEach = Lane::kAcross * Packet<T>::kSize;
#pragma unroll
    for (int k = 0; k < kDown * kEach; ++k) {
      const int half = k % kEach / Packet<T>::kSize;
      const int i = top + k / kEach * Lane::kSide;
      const int j = left + lane.sum_col(half) + k % Packet<T>::kSize;
      if (i < c.rows && j < c.cols) c(i, j) = sums[k / kEach][half].elements[k % Packet<T>::kSize];
    }
  }
  BlockTeam::sync();
}

/// Whether each row is whole packets, of which the last may end in padding.
template <class T>
__device__ bool has_packet_rows(Tile<T> tile) {
  return tile.col_stride == 1 && tile.row_stride >= tile.cols &&
         tile.row_stride % Packet<T>::kSize == 0 &&
         reinterpret_cast<std::uintptr_t>(tile.data) % sizeof(Packet<T>) == 0;
}

/// Each thread sums four rows by four columns, from a quarter of the loads that elements would
/// take.
template <class T>
__device__ void multiply_by_packets(Tile<T> c, Tile<T> a, Tile<T> b) {
  constexpr int kSide = 4;
  constexpr int kSize = Packet<T>::kSize;
  constexpr int kPackets = kSide / kSize;
  const int down = (c.rows - 1) / kSide + 1;
  const int across = (c.cols - 1) / kSide + 1;
  const int last_packet = (c.cols - 1) / kSize * kSize;
  const auto packet_at = [](const T* first) { return *reinterpret_cast<const Packet<T>*>(first); };
  BlockTeam::sync();
#pragma unroll 1
  for (int at = BlockTeam::rank(); at < down * across; at += BlockTeam::size()) {
    const int top = at / across;
    const int left = at - top * across;
    const T* rows[kSide];
    const T* cols[kPackets];
#pragma unroll
    for (int i = 0; i < kSide; ++i) rows[i] = &a(::min(top + i * down, c.rows - 1), 0);
#pragma unroll
    for (int j = 0; j < kPackets; ++j)
      cols[j] = &b(0, ::min((left + j * across) * kSize, last_packet));

    T sums[kSide][kSide] = {};
    const auto add_terms = [&](int start, int count) {
      Packet<T> factors[kSide];
#pragma unroll
      for (int i = 0; i < kSide; ++i) factors[i] = packet_at(rows[i] + start);
#pragma unroll
      for (int k = 0; k < kSize * kPackets; ++k) {
        if (k / kPackets >= count) continue;
        const Packet<T> right =
            packet_at(cols[k % kPackets] + (start + k / kPackets) * b.row_stride);
#pragma unroll
        for (int e = 0; e < kSide * kSize; ++e) {
          T& sum = sums[e / kSize][k % kPackets * kSize + e % kSize];
          sum = add_product(sum, factors[e / kSize].elements[k / kPackets],
                            right.elements[e % kSize]);
        }
      }
    };
    int start = 0;
#pragma unroll 2
    for (; start + kSize <= a.cols; start += kSize) add_terms(start, kSize);
    if (start < a.cols) add_terms(start, a.cols - start);

#pragma unroll
    for (int e = 0; e < kSide * kSide; ++e) {
      const int i = top + e / kSide * down;
      const int j = (left + e % kSide / kSize * across) * kSize + e % kSize;
      if (i < c.rows && j < c.cols) c(i, j) = sums[e / kSide][e % kSide];
    }
  }
  BlockTeam::sync();
}

}  // namespace matstack::detail::cuda
