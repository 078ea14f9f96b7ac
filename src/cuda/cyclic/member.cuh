// One thread's place in a CyclicShape.
#pragma once

#include "cuda/block_team.cuh"
#include "cuda/cyclic/shape.h"
#include "kernels/arena.h"

namespace matstack::detail::cuda {

/// Calls `use(Width<index>)`. Registers can be indexed only by constants.
template <int First, int Last, class Use>
__device__ __forceinline__ void with_constant(int index, Use use) {
  constexpr int kMiddle = (First + Last) / 2;
  if constexpr (First + 1 == Last) {
    use(Width<First>{});
  } else if (index < kMiddle) {
    with_constant<First, kMiddle>(index, use);
  } else {
    with_constant<kMiddle, Last>(index, use);
  }
}

/// Columns are contiguous, have whole stripes, and are an odd number of packets apart.
template <class T>
MATSTACK_INLINE Tile<T> striped_tile(Arena& arena, CyclicShape shape, int rows, int cols) {
  const int pitch = shape.padded(rows) + Packet<T>::kSize;
  return {arena.vector<T>(cols * pitch, sizeof(Packet<T>)).data, rows, cols, 1, pitch};
}

template <class T>
MATSTACK_INLINE VectorView<T> striped_vector(Arena& arena, CyclicShape shape, int rows) {
  return arena.vector<T>(shape.padded(rows), sizeof(Packet<T>));
}

/// A stripe's rows are dealt to a group's lanes a packet at a time. A thread numbers its own rows
/// from 0, and these numbers are its *places*.
template <class T>
class CyclicMember {
 public:
  static constexpr int kPacket = Packet<T>::kSize;

  /// Neighbouring threads are of different groups, and so read the same packets. Shared memory
  /// serves that twice as fast.
  __device__ explicit CyclicMember(CyclicShape shape)
      : shape_(shape),
        lane_bits_(floor_log2(shape.lanes)),
        lane_(WholeWarp::rank() >> (kWarpBits - lane_bits_)),
        group_(warp() * groups_per_warp() + (WholeWarp::rank() & (groups_per_warp() - 1))) {}

  __device__ static int warp() { return BlockTeam::rank() / kWarpSize; }
  [[nodiscard]] __device__ CyclicShape shape() const { return shape_; }
  [[nodiscard]] __device__ int lane() const { return lane_; }
  [[nodiscard]] __device__ int group() const { return group_; }
  [[nodiscard]] __device__ int warp_of(int group) const {
    return group >> (kWarpBits - lane_bits_);
  }

  [[nodiscard]] __device__ int row_at(int place) const {
    return (((place / kPacket) << lane_bits_) + lane_) * kPacket + place % kPacket;
  }
  [[nodiscard]] __device__ int lane_of(unsigned row) const {
    return static_cast<int>(row / kPacket) & (shape_.lanes - 1);
  }
  [[nodiscard]] __device__ int place_of(unsigned row) const {
    return static_cast<int>((row / kPacket >> lane_bits_) * kPacket + row % kPacket);
  }
  [[nodiscard]] __device__ int stripe_of(unsigned row) const {
    return static_cast<int>(row / kRowsPerStripe >> lane_bits_);
  }

  /// Reads this thread's share of one stripe of a contiguous column.
  template <int N>
  __device__ __forceinline__ void read(const T* column, int stripe, T (&to)[N]) const {
#pragma unroll
    for (int place = stripe * kRowsPerStripe; place < (stripe + 1) * kRowsPerStripe;
         place += kPacket) {
      visit_packets<kPacket>(column + row_at(place), [&](int i, T x) { to[place + i] = x; });
    }
  }

  template <int N>
  __device__ __forceinline__ void write(T* column, int stripe, const T (&from)[N]) const {
#pragma unroll
    for (int place = stripe * kRowsPerStripe; place < (stripe + 1) * kRowsPerStripe;
         place += kPacket) {
      Packet<T> packet;
#pragma unroll
      for (int i = 0; i < kPacket; ++i) packet.elements[i] = from[place + i];
      *reinterpret_cast<Packet<T>*>(column + row_at(place)) = packet;
    }
  }

  /// The value that one lane of this thread's group holds.
  template <class U>
  [[nodiscard]] __device__ U from_lane(U value, int lane) const {
    const int in_warp = group_ & (groups_per_warp() - 1);
    return broadcast_in_warp(value, (lane << (kWarpBits - lane_bits_)) + in_warp);
  }

  /// Replaces each value, from the `First` on, with its sum over the group.
  template <int First, int N>
  __device__ __forceinline__ void sum_over_lanes(T (&values)[N]) const {
#pragma unroll
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      if (distance < kWarpSize / 4 && distance < groups_per_warp()) break;
#pragma unroll
      for (int j = First; j < N; ++j) values[j] = values[j] + exchange_in_warp(values[j], distance);
    }
  }

  template <class U>
  [[nodiscard]] __device__ U sum_over_groups_of_warp(U value) const {
#pragma unroll
    for (int distance = 1; distance < kWarpSize / 4; distance *= 2) {
      if (distance < groups_per_warp()) value = value + exchange_in_warp(value, distance);
    }
    return value;
  }

 private:
  static constexpr int kWarpBits = 5;

  [[nodiscard]] __device__ int groups_per_warp() const { return kWarpSize >> lane_bits_; }

  CyclicShape shape_;
  int lane_bits_;
  int lane_;
  int group_;
};

}  // namespace matstack::detail::cuda
