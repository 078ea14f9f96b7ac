// Gaussian elimination, as LAPACK's getf2, but with a few rows in each thread's registers.
//
// Registers can only be indexed by constants, and unrolling every step would overflow the
// instruction cache. So each step shifts the rows left as it updates them, which costs nothing, and
// the pivot column is always in register 0. Rows never move between threads: a step's pivot row
// goes to shared memory, where the others read it and where it stays as a row of U.
#pragma once

#include <bit>

#include "cuda/lu/pivot_search.cuh"
#include "cuda/tuning.h"
#include "cuda/warp_team.cuh"
#include "kernels/arena.h"
#include "matstack/detail/equilibration.h"
#include "matstack/detail/pivot.h"

namespace matstack::detail::cuda {

/// For matrices of up to N columns.
template <class T, int N>
struct RowLayout {
  static constexpr int kRowBytes = N * sizeof(T);
  static constexpr int kRows = register_rows_per_thread(N, kRowBytes);
  static constexpr int kRegisters = kRows * kRowBytes / 4;
  static constexpr int kTeamSize = std::bit_ceil(static_cast<unsigned>((N - 1) / kRows + 1));
  using Team = WarpTeam<kTeamSize>;
};

/// A square tile whose rows are aligned and padded for 16-byte accesses without bank conflicts.
template <class T, int N>
class AlignedRows {
 public:
  MATSTACK_INLINE AlignedRows(int n, Arena& arena)
      : data_(arena.vector<T>(n * kPitch, sizeof(Packet<T>)).data), n_(n) {}

  [[nodiscard]] MATSTACK_INLINE int size() const { return n_; }
  [[nodiscard]] MATSTACK_INLINE Tile<T> matrix() const { return {data_, n_, n_, kPitch, 1}; }
  /// The matrix whose row k starts at its diagonal, as elimination leaves U. The part below the
  /// diagonal falls on the unused ends of the rows.
  [[nodiscard]] MATSTACK_INLINE Tile<T> sheared() const { return {data_, n_, n_, kPitch - 1, 1}; }

  [[nodiscard]] MATSTACK_INLINE T* row(int i) const { return data_ + i * kPitch; }

 private:
  static constexpr int kPitch = N + Packet<T>::kSize;

  T* data_;
  int n_;
};

template <class T, int N>
class RowElimination {
 public:
  using V = RealOf<T>;
  using Team = typename RowLayout<T, N>::Team;
  static constexpr int kRows = RowLayout<T, N>::kRows;
  static constexpr int kTeamSize = RowLayout<T, N>::kTeamSize;

  /// Takes the matrix out of `tile`, after equilibrate_system() with `b` and `work`.
  __device__ __forceinline__ RowElimination(const Team& team, const AlignedRows<T, N>& tile,
                                            Tile<T> b, Tile<V> work)
      : scaling{V(0), work.row(0).head(0), V(0)},
        team_(team),
        tile_(tile),
        candidates_(team.rank(), tile.size()) {
    read_rows();
    if (team.any_of(may_be_extreme())) {
      scaling = equilibrate_system(team, tile.matrix(), b, work);
      read_rows();
    }
    team.sync();
  }

  /// The index in the matrix of this thread's r-th row, which may be past the last.
  [[nodiscard]] __device__ int row_index(int r) const { return team_.rank() + r * team_.size(); }

  /// Runs every step k. The pivot row's thread calls `chosen(k, r)`; then after a sync all call
  /// `known(k, eliminator)`, and `eliminated(k, r, multiplier)` for each of their rows.
  ///
  /// With `InvertL`, each freed register takes up a column of L⁻¹, so that row k of the tile ends
  /// with the first k elements of that row of L⁻¹. Without it the rows get shorter.
  template <bool InvertL, int Width = N, class Chosen, class Known, class Eliminated>
  __device__ __forceinline__ void run(bool pivoting, Chosen chosen, Known known,
                                      Eliminated eliminated, int k = 0) {
    constexpr int kNextWidth = InvertL ? 0 : Width - register_row_step(N);
#pragma unroll 1
    for (; k < tile_.size() - kNextWidth; ++k) {
      T column[kRows];
#pragma unroll
      for (int r = 0; r < kRows; ++r) column[r] = rows_[r][0];
      bool is_pivot_row[kRows];
      candidates_.choose(column, pivoting, is_pivot_row);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (!is_pivot_row[r]) continue;
        write_packets<Width>(tile_.row(k), rows_[r]);
        chosen(k, r);
      }
      team_.sync();

      const T pivot = tile_.matrix()(k, 0);
      if (is_zero(pivot)) first_zero_ = ::min(first_zero_, k);
      const Eliminator<T> eliminator(pivot);
      known(k, eliminator);
      // Finished rows are updated too, which is quicker than asking, and harms nothing.
      T multipliers[kRows];
#pragma unroll
      for (int r = 0; r < kRows; ++r) multipliers[r] = eliminator.multiplier(rows_[r][0]);
      visit_packets<Width>(tile_.row(k), [&](int j, T above) {
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          if (j > 0) rows_[r][j - 1] = sub_product(rows_[r][j], multipliers[r], above);
        }
      });
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if constexpr (InvertL) rows_[r][N - 1] = -multipliers[r];
        eliminated(k, r, multipliers[r]);
      }
    }
    if constexpr (kNextWidth > 0) {
      run<InvertL, kNextWidth>(pivoting, chosen, known, eliminated, k);
    } else {
      team_.sync();
    }
  }

  /// After run(), and before the tile changes. A NaN anywhere in the matrix reaches the last pivot,
  /// and is no failure.
  [[nodiscard]] __device__ __forceinline__ V status() const {
    const bool failed = first_zero_ < N && !is_nan(tile_.matrix()(tile_.size() - 1, 0));
    return index_lane<V>(failed ? first_zero_ + 1 : 0);
  }

  Equilibration<V> scaling;

 private:
  __device__ __forceinline__ void read_rows() {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const bool exists = row_index(r) < tile_.size();
      visit_packets<N>(tile_.row(exists ? row_index(r) : 0),
                       [&](int j, T entry) { rows_[r][j] = entry; });
    }
  }

  /// A quick test of this thread's rows that errs on the side of yes.
  [[nodiscard]] __device__ __forceinline__ bool may_be_extreme() const {
    int largest = 0;
#pragma unroll
    for (int j = 0; j < N; ++j) {
      int in_column = largest;
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        in_column = ::max(in_column,
                          ::max(leading_bits(real(rows_[r][j])), leading_bits(imag(rows_[r][j]))));
      }
      largest = j < tile_.size() ? in_column : largest;
    }
    bool suspect = largest >= leading_bits(V{kExtreme<V>});
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int i = ::min(row_index(r), tile_.size() - 1);
      suspect |= abs_max(tile_.matrix()(i, i)) < 1 / kExtreme<V>;
    }
    return suspect;
  }

  const Team& team_;
  const AlignedRows<T, N>& tile_;
  T rows_[kRows][N];
  Candidates<kTeamSize, kRows> candidates_;
  int first_zero_ = N;
};

/// Calls `launcher(Width<N>)` with the least N that holds n.
template <int N = 8, class Launcher>
void with_row_length(std::int64_t n, const Launcher& launcher) {
  if (n <= N) return launcher(Width<N>{});
  if constexpr (N < kWarpSize) with_row_length<N + register_row_step(N)>(n, launcher);
}

}  // namespace matstack::detail::cuda
