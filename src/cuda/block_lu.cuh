// The LU family from 33×33 on, with the matrix spread over a block's registers.
//
// Each warp holds a band of adjacent columns, and each of its lanes every 32nd row of that band. So
// one warp can find a pivot alone, and a step needs one barrier. As in the smaller kernels rows
// never move: the pivot row goes to its final place in shared memory, and is read from there.
#pragma once

#include "cuda/block_team.cuh"
#include "cuda/pivot_search.cuh"
#include "kernels/lu.h"

namespace matstack::detail::cuda {

template <class T>
inline constexpr int kBandWidth = sizeof(T) == 16 ? 8 : 16;

/// For matrices of up to 32·Rows rows.
template <class T, int Rows>
class BandedLu {
 public:
  using V = RealOf<T>;
  static constexpr int kBand = kBandWidth<T>;
  static constexpr int kMostThreads = kWarpSize * (kWarpSize * Rows / kBand);

  MATSTACK_INLINE BandedLu(int n, Arena& arena)
      : n_(n),
        pitch_((n + kBand - 1) / kBand * kBand + Chunk<T>::kSize),
        data_(arena.strip<T>(n * pitch_, sizeof(Chunk<T>)).data),
        multipliers_(arena.strip<T>(2 * Rows * kWarpSize).data),
        pivots_(arena.strip<T>(n)),
        swaps_(arena.strip<V>(n)),
        origins_(arena.strip<int>(n)) {}

  [[nodiscard]] MATSTACK_INLINE Tile<T> matrix() const { return {data_, n_, n_, pitch_, 1}; }
  [[nodiscard]] MATSTACK_INLINE Strip<V> swaps() const { return swaps_; }

  /// Leaves U in the matrix, and below it L or, with `InvertL`, L⁻¹.
  template <bool InvertL>
  __device__ __forceinline__ void factor(const BlockTeam& team, bool pivoting) const {
    T entries[Rows][kBand];
    // Where the swaps so far would have put each row.
    int places[Rows];
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      places[r] = row_index(r);
      visit_chunks<kBand>(band_of(::min(row_index(r), n_ - 1)),
                          [&](int j, T entry) { entries[r][j] = entry; });
    }

#pragma unroll 1
    for (int k = 0; k < n_; ++k) {
      // Two buffers, since the next step's may be written while this one's is being read.
      T* const multipliers = multipliers_ + k % 2 * Rows * kWarpSize;
      const int own_column = k - first_column();
      if (own_column >= 0 && own_column < kBand) {
        publish_step<InvertL>(k, entries, places, pivoting, multipliers);
      }
      __syncthreads();

      const int partner = static_cast<int>(swaps_[k]);
#pragma unroll
      for (int r = 0; r < Rows; ++r) {
        if (places[r] == partner) write_chunks<kBand>(band_of(k), entries[r]);
        places[r] = places[r] == partner ? k : places[r] == k ? partner : places[r];
      }
      __syncwarp();
      if (!InvertL && own_column >= kBand) continue;

      T own[Rows];
#pragma unroll
      for (int r = 0; r < Rows; ++r) own[r] = multipliers[row_index(r)];
      visit_chunks<kBand>(band_of(k), [&](int j, T above) {
#pragma unroll
        for (int r = 0; r < Rows; ++r) {
          if (InvertL || j > own_column) entries[r][j] = sub_product(entries[r][j], own[r], above);
        }
      });
    }
    for_each(team, n_, [&](int k) { matrix()(k, k) = pivots_[k]; });
  }

  /// After factor<true>(), replaces the matrix with U⁻¹·L⁻¹·P. Each warp solves for its own band.
  __device__ __forceinline__ void finish_inverse() const {
    const Tile<T> a = matrix();
    T x[Rows][kBand];
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const int i = ::min(row_index(r), n_ - 1);
      visit_chunks<kBand>(band_of(i), [&](int j, T entry) {
        x[r][j] = first_column() + j < i ? entry : constant<T>(first_column() + j == i ? 1 : 0);
      });
    }
#pragma unroll
    for (int r = Rows - 1; r >= 0; --r) {
      const int own_row = ::min(row_index(r), n_ - 1);
      const Divisor<T> own_pivot(pivots_[own_row]);
#pragma unroll 1
      for (int member = ::min(kWarpSize, n_ - r * kWarpSize) - 1; member >= 0; --member) {
        const int k = member + r * kWarpSize;
        T u[Rows];
#pragma unroll
        for (int above = 0; above <= r; ++above) u[above] = a(::min(row_index(above), k), k);
#pragma unroll
        for (int j = 0; j < kBand; ++j) {
          const T solved = broadcast_in_warp(own_pivot.divide(x[r][j]), member);
#pragma unroll
          for (int above = 0; above <= r; ++above) {
            if (above < r || lane() < member)
              x[above][j] = sub_product(x[above][j], u[above], solved);
          }
        }
      }
#pragma unroll
      for (int j = 0; j < kBand; ++j) x[r][j] = own_pivot.divide(x[r][j]);
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < kBand; ++j) {
#pragma unroll
      for (int r = 0; r < Rows; ++r) {
        if (first_column() + j < n_ && row_index(r) < n_) {
          a(row_index(r), origins_[first_column() + j]) = x[r][j];
        }
      }
    }
    __syncthreads();
  }

 private:
  __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }
  __device__ static int row_index(int r) { return lane() + r * kWarpSize; }
  __device__ static int first_column() { return static_cast<int>(threadIdx.x / kWarpSize) * kBand; }
  [[nodiscard]] __device__ T* band_of(int row) const {
    return data_ + row * pitch_ + first_column();
  }

  /// In the warp that holds column k: chooses the pivot, and tells the others.
  template <bool InvertL>
  __device__ __forceinline__ void publish_step(int k, T (&entries)[Rows][kBand],
                                               const int (&places)[Rows], bool pivoting,
                                               T* multipliers) const {
    const int own_column = k - first_column();
    T column[Rows];
    unsigned candidates = 0;
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      column[r] = entries[r][0];
#pragma unroll
      for (int j = 1; j < kBand; ++j) column[r] = select(j == own_column, entries[r][j], column[r]);
      const bool eligible = pivoting ? places[r] >= k && places[r] < n_ : places[r] == k;
      candidates |= eligible ? 1U << r : 0;
    }
    const int chosen = find_pivot<kWarpSize>(column, candidates);
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      if (r != chosen) continue;
      pivots_[k] = column[r];
      swaps_[k] = index_lane<V>(places[r]);
      origins_[k] = row_index(r);
    }
    __syncwarp();

    const Eliminator<T> eliminator(pivots_[k]);
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const T multiplier = eliminator.multiplier(column[r]);
      multipliers[row_index(r)] = multiplier;
      // For L⁻¹ the column starts again as a column of the identity, and is updated like the rest.
      const T kept = InvertL ? constant<T>(r == chosen ? 1 : 0) : multiplier;
#pragma unroll
      for (int j = 0; j < kBand; ++j) entries[r][j] = select(j == own_column, kept, entries[r][j]);
    }
  }

  int n_;
  int pitch_;
  T* data_;
  T* multipliers_;
  Strip<T> pivots_;
  Strip<V> swaps_;
  /// The row that each step chose.
  Strip<int> origins_;
};

template <class T, int Rows>
class BlockInverseKernel {
 public:
  using Problem = SolveProblem;

  MATSTACK_INLINE BlockInverseKernel(const Problem& problem, Arena& arena)
      : lu_(extent(problem.a.rows), arena) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const Tile<T> a = lu_.matrix();
    team.load(a, problem.a);
    team.loaded();
    const RealOf<T> exponent = centre_range(team, a.transposed());
    lu_.template factor<true>(team, problem.pivot);
    const RealOf<T> status = zero_pivot_status(team, a);
    lu_.finish_inverse();
    store_solution(team, problem, a, exponent, status);
  }

 private:
  BandedLu<T, Rows> lu_;
};

/// In the form that FactorKernel and FactorAndSolveKernel expect.
template <class T, int Rows>
class BlockFactors {
 public:
  using Element = T;

  MATSTACK_INLINE BlockFactors(int n, Arena& arena) : lu_(n, arena) {}

  [[nodiscard]] MATSTACK_INLINE Tile<T> input() const { return lu_.matrix(); }
  [[nodiscard]] MATSTACK_INLINE Tile<T> lu() const { return lu_.matrix(); }
  [[nodiscard]] MATSTACK_INLINE Strip<RealOf<T>> swaps() const { return lu_.swaps(); }

  __device__ __forceinline__ RealOf<T> factor(const BlockTeam& team, bool pivoting) const {
    const RealOf<T> exponent = centre_range(team, input().transposed());
    lu_.template factor<false>(team, pivoting);
    return exponent;
  }

 private:
  BandedLu<T, Rows> lu_;
};

}  // namespace matstack::detail::cuda
