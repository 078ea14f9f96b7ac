// A square tile laid out for kernels that hold a row or a column in each thread's registers.
#pragma once

#include "cuda/warp_team.cuh"
#include "kernels/range.h"

namespace matstack::detail::cuda {

/// A register array can only be indexed by constants, so one kernel of N registers serves all sizes
/// up to N. The matrix takes the *last* n of them: a small one then skips the longest steps.
/// Rows are aligned and padded for 16-byte accesses without bank conflicts.
template <class T, int N>
class RegisterTile {
 public:
  MATSTACK_INLINE RegisterTile(int n, Arena& arena)
      : data_(arena.strip<T>(n * kPitch, sizeof(Chunk)).data), n_(n) {}

  [[nodiscard]] MATSTACK_INLINE int size() const { return n_; }
  /// The register that holds index 0.
  [[nodiscard]] MATSTACK_INLINE int first() const { return N - n_; }
  [[nodiscard]] MATSTACK_INLINE Tile<T> matrix() const {
    return {data_ + first(), n_, n_, kPitch, 1};
  }

  /// Reads at least registers [begin, end) of a row.
  __device__ __forceinline__ void read_row(int i, T (&row)[N], int begin = 0, int end = N) const {
#pragma unroll
    for (int c = 0; c < N / kPerChunk; ++c) {
      if ((c + 1) * kPerChunk <= begin || c * kPerChunk >= end) continue;
      const Chunk chunk = chunks(i)[c];
#pragma unroll
      for (int j = 0; j < kPerChunk; ++j) row[c * kPerChunk + j] = chunk.elements[j];
    }
  }

  __device__ __forceinline__ void write_row(int i, const T (&row)[N]) const {
#pragma unroll
    for (int c = 0; c < N / kPerChunk; ++c) {
      Chunk chunk;
#pragma unroll
      for (int j = 0; j < kPerChunk; ++j) chunk.elements[j] = row[c * kPerChunk + j];
      chunks(i)[c] = chunk;
    }
  }

  /// x = L⁻¹·x for one column, where `finish(i, value)` divides by the diagonal. Unused registers
  /// must be zero, in x and in the rows.
  template <class Finish>
  __device__ __forceinline__ void solve_lower(T (&x)[N], Finish finish) const {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (i < first()) continue;
      T row[N];
      read_row(i - first(), row, 0, i);
#pragma unroll
      for (int j = 0; j < N; ++j) {
        if (j < i) x[i] = sub_product(x[i], row[j], x[j]);
      }
      x[i] = finish(i - first(), x[i]);
    }
  }

  /// x = U⁻¹·x, likewise.
  template <class Finish>
  __device__ __forceinline__ void solve_upper(T (&x)[N], Finish finish) const {
#pragma unroll
    for (int i = N - 1; i >= 0; --i) {
      if (i < first()) continue;
      T row[N];
      read_row(i - first(), row, i + 1, N);
#pragma unroll
      for (int j = N - 1; j >= 0; --j) {
        if (j > i) x[i] = sub_product(x[i], row[j], x[j]);
      }
      x[i] = finish(i - first(), x[i]);
    }
  }

 private:
  static constexpr int kPerChunk = 16 / sizeof(T);
  static constexpr int kPitch = N + kPerChunk;

  struct alignas(16) Chunk {
    T elements[kPerChunk];
  };

  [[nodiscard]] __device__ Chunk* chunks(int i) const {
    return reinterpret_cast<Chunk*>(data_ + i * kPitch);
  }

  T* data_;
  int n_;
};

/// Calls `launcher(Width<N>)` with the least register count N that holds n.
template <class Launcher>
void with_register_count(std::int64_t n, const Launcher& launcher) {
  if (n <= 8) return launcher(std::integral_constant<int, 8>{});
  if (n <= 16) return launcher(std::integral_constant<int, 16>{});
  launcher(std::integral_constant<int, 32>{});
}

}  // namespace matstack::detail::cuda
