// LU factorisation with a row in each thread's registers, and the kernels built on it.
// Rows never move: each thread tracks its row's position instead.
#pragma once

#include "cuda/register_tile.cuh"
#include "kernels/lu.h"

namespace matstack::detail::cuda {

/// A bit for each member whose key is the greatest.
template <int N>
__device__ __forceinline__ unsigned members_with_greatest(const WarpTeam<N>& team, int key) {
#if __CUDA_ARCH__ >= 800
  if constexpr (N == kWarpSize) return team.ballot(key == __reduce_max_sync(kWholeWarp, key));
#endif
  return team.ballot(key == team.reduce(key, [](int x, int y) { return x > y ? x : y; }));
}

/// The first candidate with the greatest size. The bits of sizes sort as they do, with NaN last.
template <int N, class V>
__device__ __forceinline__ int choose_pivot(const WarpTeam<N>& team, V size, bool candidate) {
  constexpr int kLowBits = 8 * sizeof(V) - 32;
  const BitsOf<V> bits = bit_cast<BitsOf<V>>(size);
  const int high = static_cast<int>(bits >> kLowBits) & 0x7FFFFFFF;
  unsigned winners = members_with_greatest(team, candidate ? high : -1);
  if (kLowBits > 0 && team.any_of(__popc(winners) > 1)) {
    const int low = static_cast<int>(static_cast<unsigned>(bits) >> 1);
    winners = members_with_greatest(team, (winners >> team.rank() & 1) != 0 ? low : -1);
  }
  return __ffs(static_cast<int>(winners)) - 1;
}

template <class T, int N>
struct RowOfLu {
  T entries[N];
  /// This row's diagonal entry in U.
  T pivot = constant<T>(1);
  /// Its index in the factors, or -1 for a thread with no row.
  int position;

  /// `on_step(source, multiplier, below)` follows each step, whose pivot row is in member
  /// `source`. With `SwapOrder`, positions follow LAPACK's swaps, and `swaps` gets their record.
  template <bool SwapOrder, class OnStep>
  __device__ __forceinline__ void factor(const WarpTeam<N>& team, const RegisterTile<T, N>& tile,
                                         bool pivoting, RealOf<T>* swaps, OnStep on_step) {
    const bool has_row = team.rank() < tile.size();
    tile.read_row(has_row ? team.rank() : 0, entries);
    position = has_row ? (SwapOrder ? team.rank() : N) : -1;
#pragma unroll
    for (int k = 0; k < N; ++k) {
      const int step = k - tile.first();
      if (step < 0) {
        entries[k] = constant<T>(0);
        continue;
      }
      const int source = pivoting ? choose_pivot(team, abs1(entries[k]), position >= step) : step;
      if constexpr (SwapOrder) {
        const int partner = team.from_member(position, source);
        if (position == step) position = partner;
        if (team.rank() == 0) swaps[step] = index_lane<RealOf<T>>(partner);
      }
      if (team.rank() == source) {
        position = step;
        pivot = entries[k];
      }
      if (k + 1 == N) break;
      const bool below = position > step;
      const T multiplier =
          Eliminator<T>(team.from_member(entries[k], source)).multiplier(entries[k]);
      if (below) entries[k] = multiplier;
#pragma unroll
      for (int j = 0; j < N; ++j) {
        if (j <= k) continue;
        const T above = team.from_member(entries[j], source);
        if (below) entries[j] = sub_product(entries[j], multiplier, above);
      }
      on_step(source, multiplier, below);
    }
    team.sync();
  }

  __device__ __forceinline__ void write(const WarpTeam<N>& team,
                                        const RegisterTile<T, N>& tile) const {
    if (position >= 0) tile.write_row(position, entries);
    team.sync();
  }
};

template <class T, int N>
class RegisterLuFactorKernel {
 public:
  using Problem = LuFactorProblem;

  MATSTACK_INLINE RegisterLuFactorKernel(const Problem& problem, Arena& arena)
      : a_(extent(problem.a.rows), arena), swaps_(arena.strip<RealOf<T>>(a_.size())) {}

  __device__ __forceinline__ void run(const WarpTeam<N>& team, const Problem& problem) const {
    team.load(a_.matrix(), problem.a);
    team.loaded();
    const RealOf<T> exponent = centre_range(team, a_.matrix().transposed());
    RowOfLu<T, N> row;
    row.template factor<true>(team, a_, problem.pivot, swaps_.data, [](int, T, bool) {});
    row.write(team, a_);
    store_factorisation(team, problem, a_.matrix(), swaps_, exponent);
  }

 private:
  RegisterTile<T, N> a_;
  Strip<RealOf<T>> swaps_;
};

/// One right-hand side, which rides along with the rows.
template <class T, int N>
class RegisterVectorSolveKernel {
 public:
  using Problem = SolveProblem;

  MATSTACK_INLINE RegisterVectorSolveKernel(const Problem& problem, Arena& arena)
      : a_(extent(problem.a.rows), arena), b_(arena.strip<T>(a_.size())) {}

  __device__ __forceinline__ void run(const WarpTeam<N>& team, const Problem& problem) const {
    const Tile<T> a = a_.matrix();
    team.load(a, problem.a);
    team.load(b_.as_column(), problem.b);
    team.loaded();
    const RealOf<T> exponent =
        centre_range(team, a.transposed()) - centre_range(team, b_.as_column());
    T b = b_[team.rank() < a.rows ? team.rank() : 0];
    RowOfLu<T, N> row;
    row.template factor<false>(team, a_, problem.pivot, nullptr,
                               [&](int source, T multiplier, bool below) {
                                 const T above = team.from_member(b, source);
                                 if (below) b = sub_product(b, multiplier, above);
                               });

    const Divisor<T> pivot(row.pivot);
#pragma unroll
    for (int k = N - 1; k > 0; --k) {
      const int step = k - a_.first();
      if (step <= 0) break;
      const int source = __ffs(static_cast<int>(team.ballot(row.position == step))) - 1;
      const T solved = team.from_member(pivot.divide(b), source);
      if (row.position < step) b = sub_product(b, row.entries[k], solved);
    }
    if (row.position >= 0) {
      b_[row.position] = pivot.divide(b);
      a(row.position, row.position) = row.pivot;
    }
    store_solution(team, problem, b_.as_column(), exponent, zero_pivot_status(team, a));
  }

 private:
  RegisterTile<T, N> a_;
  Strip<T> b_;
};

/// Many right-hand sides, or the identity. After the factorisation each thread takes a column.
template <class T, int N>
class RegisterSolveKernel {
 public:
  using Problem = SolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE RegisterSolveKernel(const Problem& problem, Arena& arena)
      : a_(extent(problem.a.rows), arena),
        b_(arena.tile<T>(a_.size(), extent(problem.b.cols))),
        pivots_(arena.strip<Divisor<T>>(a_.size())),
        origins_(arena.strip<int>(a_.size())) {}

  __device__ __forceinline__ void run(const WarpTeam<N>& team, const Problem& problem) const {
    const bool inverse = !problem.b.present();
    team.load(a_.matrix(), problem.a);
    if (!inverse) team.load(b_, problem.b);
    team.loaded();
    V exponent = centre_range(team, a_.matrix().transposed());
    if (!inverse) exponent -= centre_range(team, b_);

    RowOfLu<T, N> row;
    row.template factor<false>(team, a_, problem.pivot, nullptr, [](int, T, bool) {});
    if (row.position >= 0) {
      pivots_[row.position] = Divisor<T>(row.pivot);
      origins_[row.position] = team.rank();
    }
    row.write(team, a_);
    const V status = zero_pivot_status(team, a_.matrix());

    // An inverse needs one pass, and can then overwrite the factors.
    const Tile<T> x = inverse ? a_.matrix() : b_;
    // Column j of the permuted identity has its 1 where row j went.
    const int one = inverse && row.position >= 0 ? row.position + a_.first() : -1;
    for (int left = 0; left < x.cols; left += N) {
      const int column = left + team.rank();
      T values[N];
#pragma unroll
      for (int i = 0; i < N; ++i) values[i] = constant<T>(i == one ? 1 : 0);
      if (!inverse && column < x.cols) {
#pragma unroll
        for (int i = 0; i < N; ++i) {
          if (i >= a_.first()) values[i] = b_(origins_[i - a_.first()], column);
        }
      }
      a_.solve_lower(values, [](int, T value) { return value; });
      a_.solve_upper(values, [&](int i, T value) { return pivots_[i].divide(value); });
      team.sync();
#pragma unroll
      for (int i = 0; i < N; ++i) {
        if (i >= a_.first() && column < x.cols) x(i - a_.first(), column) = values[i];
      }
    }
    store_solution(team, problem, x, exponent, status);
  }

 private:
  RegisterTile<T, N> a_;
  Tile<T> b_;
  Strip<Divisor<T>> pivots_;
  Strip<int> origins_;
};

}  // namespace matstack::detail::cuda
