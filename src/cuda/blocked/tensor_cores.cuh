// The panels' products on the double-precision tensor cores, which sm_80 and later have. Those
// round as a chain of fused multiply-adds does, so nothing is traded for their speed.
//
// A complex product is a real one of twice the depth and width: the left factor and the result are
// read as rows of reals, and each element of the right factor as a 2×2 block.
#pragma once

#include "cuda/block_team.cuh"

namespace matstack::detail::cuda {

#if __CUDA_ARCH__ >= 800
template <class T>
inline constexpr bool kHasTensorCores = sizeof(RealOf<T>) == 8;
#else
template <class T>
inline constexpr bool kHasTensorCores = false;
#endif

/// One lane's part in products of 8×4 and 4×8 reals, two of which it takes side by side.
template <class T>
class TensorLane {
 public:
  static constexpr int kSide = 8;
  static constexpr int kDepth = 4 / kParts<T>;
  static constexpr int kAcross = 2;
  static constexpr int kWidth = kAcross * kSide / kParts<T>;
  using Sums = Packet<T>[kAcross];

  /// Of the left factor and of the sums.
  [[nodiscard]] __device__ int row() const { return quad_; }
  /// Which of the kDepth terms this lane supplies, on both sides.
  [[nodiscard]] __device__ int term() const { return within_ / kParts<T>; }
  [[nodiscard]] __device__ int factor_col(int half) const {
    return (half * kSide + quad_) / kParts<T>;
  }
  [[nodiscard]] __device__ int sum_col(int half) const {
    return (half * kSide + 2 * within_) / kParts<T>;
  }

  [[nodiscard]] __device__ double left_part(const T& entry) const {
    return reinterpret_cast<const double*>(&entry)[within_ % kParts<T>];
  }
  template <bool ConjugatesLeft>
  [[nodiscard]] __device__ double right_part(const T& entry) const {
    const double part = reinterpret_cast<const double*>(&entry)[(within_ ^ quad_) % kParts<T>];
    return kIsComplex<T> && within_ % 2 == 1 && quad_ % 2 == int{ConjugatesLeft} ? -part : part;
  }

  /// The whole warp must call it.
  __device__ __forceinline__ static void add_products(Sums& sums, double left,
                                                      const double (&right)[kAcross]) {
#pragma unroll
    for (int half = 0; half < kAcross; ++half) {
      double* const pair = reinterpret_cast<double*>(&sums[half]);
      asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                   : "+d"(pair[0]), "+d"(pair[1])
                   : "d"(left), "d"(right[half]));
    }
  }

 private:
  int quad_ = WholeWarp::rank() / 4;
  int within_ = WholeWarp::rank() % 4;
};

/// c -= a·b, for a depth of W.
template <int W, class T>
__device__ __forceinline__ void subtract_on_tensor_cores(Tile<T> c, Tile<T> a, Tile<T> b) {
  using Lane = TensorLane<T>;
  // A warp keeps its columns of b in registers for this many rows.
  constexpr int kHeight = 32;
  constexpr int kSteps = W / Lane::kDepth;
  const Lane lane;
  const int across = (c.cols - 1) / Lane::kWidth + 1;
  const int parts = ((c.rows - 1) / kHeight + 1) * across;
  const SmallDivisor by_row(across);
#pragma unroll 1
  for (int at = BlockTeam::rank() / kWarpSize; at < parts; at += BlockTeam::size() / kWarpSize) {
    const int left = (at - by_row.quotient(at) * across) * Lane::kWidth;
    const int end = ::min(by_row.quotient(at) * kHeight + kHeight, c.rows);
    double right[kSteps][Lane::kAcross];
#pragma unroll
    for (int k = 0; k < kSteps * Lane::kAcross; ++k) {
      const int j = ::min(left + lane.factor_col(k % Lane::kAcross), c.cols - 1);
      right[k / Lane::kAcross][k % Lane::kAcross] =
          -lane.template right_part<false>(b(k / Lane::kAcross * Lane::kDepth + lane.term(), j));
    }
#pragma unroll 1
    for (int top = by_row.quotient(at) * kHeight; top < end; top += 2 * Lane::kSide) {
      typename Lane::Sums sums[2] = {};
      const auto for_each_sum = [&](auto use) {
#pragma unroll
        for (int k = 0; k < 2 * Lane::kAcross; ++k) {
          const int i = top + k / Lane::kAcross * Lane::kSide + lane.row();
          const int j = left + lane.sum_col(k % Lane::kAcross);
          if (i >= end || j >= c.cols) continue;
          use(sums[k / Lane::kAcross][k % Lane::kAcross], *reinterpret_cast<Packet<T>*>(&c(i, j)));
        }
      };
      for_each_sum([](Packet<T>& sum, const Packet<T>& stored) { sum = stored; });
      __syncwarp();
#pragma unroll
      for (int k = 0; k < 2 * kSteps; ++k) {
        const int i = ::min(top + k % 2 * Lane::kSide + lane.row(), end - 1);
        const double factor = lane.left_part(a(i, k / 2 * Lane::kDepth + lane.term()));
        Lane::add_products(sums[k % 2], factor, right[k / 2]);
      }
      for_each_sum([](const Packet<T>& sum, Packet<T>& stored) { stored = sum; });
    }
  }
}

/// product = aᴴ·b for an `a` of W columns, where b is `first` and then `second`, side by side.
/// The first must have whole multiples of TensorLane::kWidth columns.
template <int W, class T>
__device__ __forceinline__ void project_on_tensor_cores(Tile<T> product, Tile<T> a, Tile<T> first,
                                                        Tile<T> second) {
  using Lane = TensorLane<T>;
  constexpr int kDown = W / Lane::kSide;
  const Lane lane;
#pragma unroll 1
  for (int left = BlockTeam::rank() / kWarpSize * Lane::kWidth; left < product.cols;
       left += BlockTeam::size() / kWarpSize * Lane::kWidth) {
    const Tile<T> b = left < first.cols ? first.from(0, left) : second.from(0, left - first.cols);
    typename Lane::Sums sums[kDown] = {};
    __syncwarp();
#pragma unroll 2
    for (int start = 0; start < a.rows; start += Lane::kDepth) {
      const bool counts = start + lane.term() < a.rows;
      const int k = ::min(start + lane.term(), a.rows - 1);
      double right[Lane::kAcross];
#pragma unroll
      for (int half = 0; half < Lane::kAcross; ++half) {
        const T& entry = b(k, ::min(lane.factor_col(half), b.cols - 1));
        const double part = lane.template right_part<true>(entry);
        right[half] = counts ? part : 0;
      }
#pragma unroll
      for (int down = 0; down < kDown; ++down) {
        const double factor = lane.left_part(a(k, down * Lane::kSide + lane.row()));
        Lane::add_products(sums[down], counts ? factor : 0, right);
      }
    }
#pragma unroll
    for (int k = 0; k < kDown * Lane::kAcross; ++k) {
      const int j = left + lane.sum_col(k % Lane::kAcross);
      if (j >= product.cols) continue;
      *reinterpret_cast<Packet<T>*>(&product(k / Lane::kAcross * Lane::kSide + lane.row(), j)) =
          sums[k / Lane::kAcross][k % Lane::kAcross];
    }
  }
}

}  // namespace matstack::detail::cuda
