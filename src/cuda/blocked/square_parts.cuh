// sgemm for row-major matrices whose rows are whole packets. A block sums a 64×64 part of the
// product, with 8×8 of it in each thread's registers. In complex64, cuBLAS is quicker than this.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "cuda/access.cuh"
#include "kernels/matmul.h"

namespace matstack::detail::cuda {

inline constexpr int kSquareSide = 64;

class SquarePart {
  using T = float;
  static constexpr int kPacketSize = Packet<T>::kSize;
  /// Each thread has a patch of kRows rows, and kPackets packets in each.
  static constexpr int kRows = 2 * kPacketSize;
  static constexpr int kThreadsAcross = 8;
  static constexpr int kThreadsDown = kSquareSide / kRows;
  static constexpr int kPacketsAcross = kSquareSide / kPacketSize;
  static constexpr int kPackets = kPacketsAcross / kThreadsAcross;
  /// The terms that a stage holds.
  static constexpr int kPacketsDeep = 4;
  static constexpr int kDepth = kPacketsDeep * kPacketSize;
  static constexpr int kStages = 3;

 public:
  static constexpr int kThreads = kThreadsDown * kThreadsAcross;

  struct Stages {
    /// The spare packet puts neighbouring rows in different banks.
    Packet<T> a[kStages][kSquareSide][kPacketsDeep + 1];
    Packet<T> b[kStages][kDepth][kPacketsAcross];
  };

  __device__ SquarePart(const MatmulProblem& problem, const Grid& grid, std::int64_t matrix,
                        int top, int left, Stages& stages)
      : a_(window(problem.a, grid, matrix, top, 0)),
        b_(window(problem.b, grid, matrix, 0, left)),
        product_(window(problem.product, grid, matrix, top, left)),
        stages_(stages) {}

  __device__ __forceinline__ void run() const {
    // Shared memory serves 16 bytes at its full rate only to lanes that read the same in pairs.
    const int own_row = (rank() & 1) | (rank() >> 4 << 1);
    const int own_packet = (rank() >> 1) % kThreadsAcross;
    Packet<T> sums[kRows][kPackets] = {};
    const int steps = (b_.rows - 1) / kDepth + 1;
    for (int step = 0; step < kStages - 1; ++step) fetch(step);
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      __pipeline_wait_prior(kStages - 2);
      __syncthreads();
      fetch(step + kStages - 1);
      accumulate(sums, step % kStages, own_row, own_packet);
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int j = 0; j < kPackets; ++j) {
        const int row = own_row + i * kThreadsDown;
        const int packet = own_packet + j * kThreadsAcross;
        if (product_.has(row, packet)) *product_.at(row, packet) = sums[i][j];
      }
    }
  }

 private:
  /// What lies below and to the right of a corner, counted in rows and packets.
  struct Window {
    Packet<T>* corner;
    int pitch;
    int rows;
    int packets;

    [[nodiscard]] __device__ bool has(int row, int packet) const {
      return row < rows && packet < packets;
    }
    [[nodiscard]] __device__ Packet<T>* at(int row, int packet) const {
      return corner + (row * pitch + packet);
    }
  };

  __device__ static Window window(const Operand& x, const Grid& grid, std::int64_t matrix, int top,
                                  int left) {
    T* const corner =
        static_cast<T*>(x.data) + x.offset(grid, matrix) + element_offset(x, top, left);
    return {reinterpret_cast<Packet<T>*>(corner), static_cast<int>(x.row_stride / kPacketSize),
            static_cast<int>(x.rows) - top, (static_cast<int>(x.cols) - left) / kPacketSize};
  }

  __device__ static int rank() { return static_cast<int>(threadIdx.x % kThreads); }

  /// Zeros stand for whatever lies beyond the matrix.
  template <int Packets, int Rows, int Pitch>
  __device__ __forceinline__ static void fetch_panel(Packet<T> (&panel)[Rows][Pitch],
                                                     const Window& from, int top, int left) {
    const int packet = rank() % Packets;
#pragma unroll
    for (int first = 0; first < Rows; first += kThreads / Packets) {
      const int row = first + rank() / Packets;
      if (from.has(top + row, left + packet)) {
        __pipeline_memcpy_async(&panel[row][packet], from.at(top + row, left + packet),
                                sizeof(Packet<T>));
      } else {
        panel[row][packet] = {};
      }
    }
  }

  __device__ __forceinline__ void fetch(int step) const {
    if (step * kDepth < b_.rows) {
      fetch_panel<kPacketsDeep>(stages_.a[step % kStages], a_, 0, step * kPacketsDeep);
      fetch_panel<kPacketsAcross>(stages_.b[step % kStages], b_, step * kDepth, 0);
    }
    __pipeline_commit();
  }

  __device__ __forceinline__ void accumulate(Packet<T> (&sums)[kRows][kPackets], int stage,
                                             int own_row, int own_packet) const {
#pragma unroll
    for (int deep = 0; deep < kPacketsDeep; ++deep) {
      Packet<T> x[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) x[i] = stages_.a[stage][own_row + i * kThreadsDown][deep];
#pragma unroll
      for (int k = 0; k < kPacketSize; ++k) {
#pragma unroll
        for (int j = 0; j < kPackets; ++j) {
          const Packet<T> y =
              stages_.b[stage][deep * kPacketSize + k][own_packet + j * kThreadsAcross];
#pragma unroll
          for (int i = 0; i < kRows; ++i) add_multiple(sums[i][j], x[i].elements[k], y);
        }
      }
    }
  }

  __device__ __forceinline__ static void add_multiple(Packet<T>& sum, T x, const Packet<T>& y) {
#pragma unroll
    for (int e = 0; e < kPacketSize; ++e) {
      sum.elements[e] = add_product(sum.elements[e], x, y.elements[e]);
    }
  }

  Window a_;
  Window b_;
  Window product_;
  Stages& stages_;
};

}  // namespace matstack::detail::cuda
