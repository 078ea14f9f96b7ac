// What the blocked algorithms share. A matrix lives in a tile that is on chip if it fits, and
// otherwise in device memory. Each step copies a few of its columns and rows to two panels that are
// always on chip, and does nearly all of its arithmetic as a product, in registers.
#pragma once

#include "cuda/block_team.cuh"
#include "cuda/blocked/tensor_cores.cuh"
#include "cuda/tuning.h"
#include "kernels/arena.h"

namespace matstack::detail::cuda {

/// A Patch has this many rows, and at most as many columns. Tiles are padded to whole patches
/// across.
inline constexpr int kPatchSide = 4;

MATSTACK_INLINE int whole_patches(int extent) {
  return (extent + kPatchSide - 1) / kPatchSide * kPatchSide;
}

/// Rows are aligned for packets, and an odd number of them apart, which spreads them over the
/// banks.
template <class T>
MATSTACK_INLINE Tile<T> aligned_tile(Arena& arena, int rows, int cols) {
  const int pitch = (whole_patches(cols) / Packet<T>::kSize | 1) * Packet<T>::kSize;
  return arena.tile<T>(rows, cols, pitch, sizeof(Packet<T>));
}

/// One row or column of a panel, in registers.
template <class T, int W>
using PanelLine = T[W];

/// The columns of the block of a product that one thread sums in registers, which BLIS calls a
/// micro-tile.
template <class T>
class Patch {
 public:
  static constexpr int kCols = sizeof(T) == 16 ? 2 : kPatchSide;

  /// The `index`-th patch of a row. Every other four take their packets in the opposite order, so
  /// that eight neighbours cover the banks once.
  __device__ explicit Patch(int index) {
#pragma unroll
    for (int h = 0; h < kPackets; ++h) {
      offsets_[h] = index * kCols + (h ^ (index / 4 % kPackets)) * kSize;
    }
  }

  __device__ __forceinline__ void read(const T* row, T (&values)[kCols]) const {
#pragma unroll
    for (int h = 0; h < kPackets; ++h) {
      visit_packets<kSize>(row + offsets_[h], [&](int j, T x) { values[h * kSize + j] = x; });
    }
  }

  __device__ __forceinline__ void write(T* row, const T (&values)[kCols]) const {
#pragma unroll
    for (int h = 0; h < kPackets; ++h) {
      Packet<T> packet;
#pragma unroll
      for (int j = 0; j < kSize; ++j) packet.elements[j] = values[h * kSize + j];
      *reinterpret_cast<Packet<T>*>(row + offsets_[h]) = packet;
    }
  }

 private:
  static constexpr int kSize = Packet<T>::kSize;
  static constexpr int kPackets = kCols / kSize;

  int offsets_[kPackets];
};

/// Whether a product updates a whole square, as gemm does, or its lower triangle, as herk does.
enum class Reach { all, lower };

/// A tall panel of W columns, and a wide one of as many rows. W is kPanelWidth, or half that.
/// Tiles given to it are parts of an aligned_tile() that start at a whole patch. Nothing here waits
/// for the block.
template <class T, int W>
class Panels {
 public:
  static constexpr int kPitch = W + Packet<T>::kSize;
  static constexpr int kCols = Patch<T>::kCols;

  MATSTACK_INLINE Panels(int rows, int cols, Arena& arena)
      : tall_(arena.vector<T>(kPitch * whole_patches(rows > W ? rows : W), 16).data),
        wide_pitch_(whole_patches(cols > W ? cols : W)),
        wide_(arena.vector<T>(W * wide_pitch_, 16).data) {}

  MATSTACK_INLINE static int bytes(int rows, int cols) {
    Arena arena;
    const Panels measured(rows, cols, arena);
    return arena.bytes_used();
  }

  [[nodiscard]] __device__ T* tall_row(int i) const { return tall_ + i * kPitch; }
  [[nodiscard]] __device__ Tile<T> tall(int rows, int cols = W) const {
    return {tall_, rows, cols, kPitch, 1};
  }
  [[nodiscard]] __device__ T& wide(int i, int j) const { return wide_[i * wide_pitch_ + j]; }
  [[nodiscard]] __device__ Tile<T> wide_head(int cols) const {
    return {wide_, W, cols, wide_pitch_, 1};
  }

  __device__ __forceinline__ void set_wide_column(int j, const PanelLine<T, W>& column) const {
#pragma unroll
    for (int i = 0; i < W; ++i) wide(i, j) = column[i];
  }

  /// c -= tall·wide, taking the tall panel from row `top` and the wide one from column `left`.
  /// Terms are taken in order and round as in substitute(), so equal rows cancel exactly.
  template <Reach Extent = Reach::all>
  __device__ __forceinline__ void subtract_product(Tile<T> c, int top, int left) const {
    if (c.rows <= 0 || c.cols <= 0) return;
    const int down = (c.rows - 1) / kPatchSide + 1;
    if constexpr (Extent == Reach::lower) {
      constexpr int kPerSquare = kPatchSide / kCols;
      for (int at = BlockTeam::rank(); at < down * (down + 1) / 2 * kPerSquare;
           at += BlockTeam::size()) {
        // The 2 keeps the root clear of whole numbers, so that its rounding does not matter.
        const int i =
            static_cast<int>(::sqrtf(static_cast<float>(at / kPerSquare * 8 + 2)) - 1) / 2;
        subtract_patch(c, i * kPatchSide, Patch<T>(at - i * (i + 1) / 2 * kPerSquare), top, left);
      }
    } else {
      const int across = (c.cols - 1) / kCols + 1;
      const SmallDivisor by_row(across);
      for (int at = BlockTeam::rank(); at < down * across; at += BlockTeam::size()) {
        const int i = by_row.quotient(at);
        subtract_patch(c, i * kPatchSide, Patch<T>(at - i * across), top, left);
      }
    }
  }

  /// The same for a block reflector, whose whole panel acts. The tensor cores gain here, but lose
  /// in LU and Cholesky once the matrix is in device memory.
  __device__ __forceinline__ void subtract_reflection(Tile<T> c, int left) const {
    if constexpr (kHasTensorCores<T>) {
      if (c.rows <= 0 || c.cols <= 0) return;
      subtract_on_tensor_cores<W>({c.data, c.rows, c.cols, c.row_stride, 1}, tall(c.rows),
                                  wide_head(left + c.cols).from(0, left));
    } else {
      subtract_product(c, 0, left);
    }
  }

  /// wide = tallᴴ·c, with the tall panel from row `top`. With `WithGram`, the wide panel starts
  /// with tallᴴ·tall, and the rest follows that.
  template <bool WithGram>
  __device__ __forceinline__ void project(Tile<T> c, int top) const {
    if constexpr (kHasTensorCores<T>) {
      const Tile<T> own = tall(top + c.rows).from(top, 0);
      const Tile<T> gram = own.head(c.rows, WithGram ? W : 0);
      project_on_tensor_cores<W>(wide_head(gram.cols + c.cols), own, gram,
                                 {c.data, c.rows, c.cols, c.row_stride, 1});
    } else {
      project_patches<WithGram>(c, top);
    }
  }

  /// Takes at least the first `depth` terms of tall·wide into a patch, each by `step(sum, x, y)`.
  template <class Step>
  __device__ __forceinline__ void accumulate(T (&sums)[kPatchSide][kCols], int first_row,
                                             const Patch<T>& patch, int left, int depth,
                                             Step step) const {
    constexpr int kDepth = Packet<T>::kSize;
#pragma unroll(sizeof(T) == 4 ? 4 : 2)
    for (int first = 0; first < W; first += kDepth) {
      if (first % kPatchSide == 0 && first >= depth) break;
      Packet<T> factors[kPatchSide];
#pragma unroll
      for (int i = 0; i < kPatchSide; ++i) {
        factors[i] = *reinterpret_cast<const Packet<T>*>(tall_row(first_row + i) + first);
      }
#pragma unroll
      for (int k = 0; k < kDepth; ++k) {
        T entries[kCols];
        patch.read(&wide(first + k, left), entries);
#pragma unroll
        for (int at = 0; at < kPatchSide * kCols; ++at) {
          T& sum = sums[at / kCols][at % kCols];
          sum = step(sum, factors[at / kCols].elements[k], entries[at % kCols]);
        }
      }
    }
  }

 private:
  template <bool WithGram>
  __device__ __forceinline__ void project_patches(Tile<T> c, int top) const {
    constexpr int kLeading = WithGram ? W / kCols : 0;
    const int across = kLeading + (c.cols + kCols - 1) / kCols;
    const SmallDivisor by_row(across);
    for (int at = BlockTeam::rank(); at < W / kPatchSide * across; at += BlockTeam::size()) {
      const int first_row = by_row.quotient(at) * kPatchSide;
      const int index = at - by_row.quotient(at) * across;
      const Patch<T> patch(index);
      const T* row = index < kLeading ? tall_row(top) : c.data - kLeading * kCols;
      const int pitch = index < kLeading ? kPitch : c.row_stride;
      T sums[kPatchSide][kCols] = {};
#pragma unroll(sizeof(T) == 16 ? 2 : 4)
      for (int k = 0; k < c.rows; ++k, row += pitch) {
        T entries[kCols];
        patch.read(row, entries);
        visit_packets<kPatchSide>(tall_row(top + k) + first_row, [&](int i, T factor) {
#pragma unroll
          for (int j = 0; j < kCols; ++j) {
            sums[i][j] = add_product(sums[i][j], conj(factor), entries[j]);
          }
        });
      }
#pragma unroll
      for (int i = 0; i < kPatchSide; ++i) patch.write(&wide(first_row + i, 0), sums[i]);
    }
  }

  __device__ __forceinline__ void subtract_patch(Tile<T> c, int first_row, const Patch<T>& patch,
                                                 int top, int left) const {
    T sums[kPatchSide][kCols];
#pragma unroll
    for (int i = 0; i < kPatchSide; ++i)
      patch.read(&c(::min(first_row + i, c.rows - 1), 0), sums[i]);
    accumulate(sums, top + first_row, patch, left, W,
               [](T sum, T x, T y) { return sub_product(sum, x, y); });
#pragma unroll
    for (int i = 0; i < kPatchSide; ++i) {
      if (first_row + i < c.rows) patch.write(&c(first_row + i, 0), sums[i]);
    }
  }

  T* tall_;
  int wide_pitch_;
  T* wide_;
};

/// Forward substitution of the first `width` of x, with the part of `lower` below its diagonal.
/// `finish(i, entry)` stands for the division. The rest of x is left meaningless.
template <class T, int W, class Finish>
__device__ __forceinline__ void substitute(Tile<T> lower, int width, PanelLine<T, W>& x,
                                           Finish finish) {
#pragma unroll
  for (int i = 0; i < W; ++i) {
    // A test at every row would keep the rows from overlapping in the pipeline.
    if (i % kPatchSide == 0 && i >= width) break;
    const auto subtract = [&](int k, T factor) {
      if (k < i) x[i] = sub_product(x[i], factor, x[k]);
    };
    visit_packets<W>(&lower(i, 0), subtract, i);
    x[i] = finish(i, x[i]);
  }
}

}  // namespace matstack::detail::cuda
