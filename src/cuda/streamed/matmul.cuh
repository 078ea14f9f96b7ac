// Products that are narrow, as gemv's are, or that have a small result and long sums, as a Gram
// product has. They use each element of the long factor only a few times, so staging it in shared
// memory would cost more than it saves. Each thread reads straight from device memory.
#pragma once

#include "cuda/access.cuh"
#include "cuda/streamed/plan.h"
#include "kernels/arena.h"
#include "kernels/matmul.h"

namespace matstack::detail::cuda {

/// A thread sums a Rows×Cols patch over every `lanes`-th term. A patch's rows and columns are
/// spread out, so that those of neighbouring patches are neighbours.
template <class T, int Rows, int Cols>
__device__ __forceinline__ void multiply_patch(const MatmulProblem& problem, const Grid& grid,
                                               const ProductPatches& patches, std::int64_t first) {
  const Operand& a = problem.a;
  const Operand& b = problem.b;
  const Operand& product = problem.product;
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned lane = thread & (patches.lanes - 1);
  const unsigned patch = thread >> floor_log2(patches.lanes);
  const unsigned line = patch / patches.across;
  const unsigned in_launch = line / patches.down;
  const std::int64_t top = line - in_launch * patches.down;
  const std::int64_t left = patch - line * patches.across;
  // Threads past the end repeat the last matrix, to keep in step with their warp.
  const bool present = first + in_launch < grid.count;
  const std::int64_t matrix = present ? first + in_launch : grid.count - 1;

  std::int64_t in_a[Rows];
  std::int64_t in_b[Cols];
  const std::int64_t a_origin = a.offset(grid, matrix);
  const std::int64_t b_origin = b.offset(grid, matrix);
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    const std::int64_t row = top + i * patches.down;
    in_a[i] = a_origin + element_offset(a, row < a.rows ? row : top, lane);
  }
#pragma unroll
  for (int j = 0; j < Cols; ++j) {
    const std::int64_t col = left + j * patches.across;
    in_b[j] = b_origin + element_offset(b, lane, col < b.cols ? col : left);
  }

  T sums[Rows][Cols] = {};
  const std::int64_t a_step = patches.lanes * a.col_stride;
  const std::int64_t b_step = patches.lanes * b.row_stride;
  const int depth = extent(a.cols);
#pragma unroll(Cols * sizeof(T) <= 16 ? 4 : 2)
  for (int k = static_cast<int>(lane); k < depth; k += patches.lanes) {
    T from_b[Cols];
#pragma unroll
    for (int j = 0; j < Cols; ++j) {
      from_b[j] = read_element<T>(b, in_b[j]);
      in_b[j] += b_step;
    }
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
      const T from_a = read_element<T>(a, in_a[i]);
      in_a[i] += a_step;
#pragma unroll
      for (int j = 0; j < Cols; ++j) sums[i][j] = add_product(sums[i][j], from_a, from_b[j]);
    }
  }

#pragma unroll 1
  for (int distance = patches.lanes / 2; distance > 0; distance /= 2) {
#pragma unroll
    for (int at = 0; at < Rows * Cols; ++at) {
      T& sum = sums[at / Cols][at % Cols];
      sum = sum + exchange_in_warp(sum, distance);
    }
  }
  if (!present || lane != 0) return;
  const std::int64_t origin = product.offset(grid, matrix);
#pragma unroll
  for (int at = 0; at < Rows * Cols; ++at) {
    const std::int64_t i = top + at / Cols * patches.down;
    const std::int64_t j = left + at % Cols * patches.across;
    if (i < product.rows && j < product.cols)
      write_element(product, origin + element_offset(product, i, j), sums[at / Cols][at % Cols]);
  }
}

}  // namespace matstack::detail::cuda
