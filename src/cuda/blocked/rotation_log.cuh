// The QR iteration of LAPACK's steqr and bdsqr, in three launches. Its recurrence is serial, and a
// block that held a whole matrix while one thread ran it would leave the multiprocessor idle. So
// blocks only reduce the matrices to two diagonals; a few lanes for each iterate on those, and log
// their rotations; and then warps replay the logs, each on a few rows of the vectors.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "cuda/block_driver.cuh"
#include "cuda/cyclic/driver.cuh"
#include "cuda/warp_driver.cuh"
#include "kernels/arena.h"
#include "kernels/diagonals.h"
#include "matstack/detail/rotation.h"

namespace matstack::detail::cuda {

/// Entries for the rotations of one side of a matrix, a little more than a random one needs.
constexpr int log_capacity(int order, std::size_t real_bytes) {
  return order * (order + 8) * (real_bytes == 4 ? 9 : 10) / 8 + 2;
}

/// What passes between the launches, for the matrices of a range.
template <class V>
struct RotationLog {
  struct Summary {
    /// The matrix was multiplied by 2^exponent.
    V exponent;
    V status;
    /// The log filled up, and the iteration has yet to finish.
    bool cut_short;
  };

  int order;
  /// The sets of vectors: 2 for the SVD, 1 for eigh, and 0 if only values are wanted.
  int sides;
  /// Entries in each side's log. A sweep is its first and last index, and then its rotations. An
  /// empty sweep ends the log.
  int capacity;
  Summary* summaries;
  V* diagonals;
  Rotation<V>* entries;

  [[nodiscard]] __device__ Rotation<V>* of(std::int64_t matrix, int side) const {
    return entries + (matrix * sides + side) * capacity;
  }

  template <class Team>
  __device__ void save(const Team& team, std::int64_t matrix, VectorView<V> diagonal,
                       VectorView<V> off, const Summary& summary) const {
    V* const saved = diagonals + matrix * 2 * order;
    for (int i = team.rank(); i < order; i += team.size()) {
      saved[i] = diagonal[i];
      saved[order + i] = off[i];
    }
    if (team.rank() == 0) summaries[matrix] = summary;
  }

  template <class Team>
  __device__ Summary restore(const Team& team, std::int64_t matrix, VectorView<V> diagonal,
                             VectorView<V> off) const {
    const V* const saved = diagonals + matrix * 2 * order;
    const Summary summary = summaries[matrix];
    for_each(team, order, [&](int i) {
      diagonal[i] = saved[i];
      off[i] = saved[order + i];
    });
    return summary;
  }
};

/// The first launch's problem.
template <class Given, class V>
struct Reduction {
  Given given;
  RotationLog<V> log;
  /// The matrix that is first in the log.
  std::int64_t first;
};

/// Where the last launch stores its results. `vectors` is U and V, or the eigenvectors alone.
struct Spectrum {
  Operand values;
  Operand vectors[2];
  Operand status;
};

/// `Diagonals` is Tridiagonal or Bidiagonal.
template <class V, class Diagonals>
class LoggingKernel {
 public:
  using Problem = RotationLog<V>;

  MATSTACK_INLINE LoggingKernel(const Problem& log, Arena& arena)
      : matrix_(lay_out_diagonals<Diagonals>(log.order, arena)) {}

  __device__ __forceinline__ void run(const WarpTeam<>& team, const Problem& log) const {
    const std::int64_t own = team.matrix();
    const int sides = team.has_matrix() ? log.sides : 0;
    auto summary = log.restore(team, own, matrix_.diagonal, matrix_.off_diagonal());
    int used = 0;
    const auto append = [&](Sweep sweep) {
      for (int side = 0; side < sides; ++side) {
        Rotation<V>* const entries = log.of(own, side) + used;
        if (team.rank() == 0) entries[0] = {index_lane<V>(sweep.first), index_lane<V>(sweep.last)};
        for (int i = sweep.first + team.rank(); i < sweep.last; i += team.size()) {
          entries[1 + i - sweep.first] = matrix_.rotations(side)[i];
        }
      }
      if (sides > 0 && sweep.last > 0) used += 1 + sweep.last - sweep.first;
    };
    const V status = iterate(
        team, matrix_.diagonal, matrix_.off_diagonal(),
        [&](Progress<V>& progress) {
          summary.cut_short = sides > 0 && used + log.order >= log.capacity;
          return summary.cut_short ? Sweep{0, 0} : matrix_.advance(progress);
        },
        [&](Sweep sweep) {
          team.sync();
          append(sweep);
        });
    append({0, 0});
    summary.status = first_failure(summary.status, status);
    if (team.has_matrix()) log.save(team, own, matrix_.diagonal, matrix_.off_diagonal(), summary);
  }

 private:
  Diagonals matrix_;
};

/// A warp rotates, sorts and stores a slab of the vectors' rows, with a lane for each real row.
template <class T, class Diagonals>
class Replay {
 public:
  using V = RealOf<T>;
  static constexpr int kRows = kWarpSize / kParts<T>;

  MATSTACK_INLINE Replay(const RotationLog<V>& log, Arena& arena)
      : slab_(arena.tile<T>(log.sides > 0 ? log.order : 0, kRows).transposed()),
        window_(arena.vector<Rotation<V>>(log.sides > 0 ? 2 * log.order + kWarpSize : 0)),
        matrix_(lay_out_diagonals<Diagonals>(log.order, arena)),
        sorted_(arena.vector<int>(log.order)) {}

  MATSTACK_INLINE static int slabs_in(const Operand& vectors) {
    return vectors.present() ? extent(vectors.rows - 1) / kRows + 1 : 0;
  }

  __device__ __forceinline__ void run(const BlockTeam& team, const RotationLog<V>& log,
                                      std::int64_t index, int part, const Spectrum& results) const {
    const int side = log.sides > 1 && part >= slabs_in(results.vectors[0]) ? 1 : 0;
    const int top = (part - side * slabs_in(results.vectors[0])) * kRows;
    Operand vectors = results.vectors[side];
    vectors.data = static_cast<V*>(vectors.data) + top * vectors.row_stride;
    const Tile<T> slab =
        slab_.head(log.sides > 0 ? ::min(kRows, extent(vectors.rows) - top) : 0, log.order);
    const Tile<V> reals{reinterpret_cast<V*>(slab.data), slab.rows * kParts<T>, slab.cols, 1,
                        (kRows + 1) * kParts<T>};

    team.load(slab, vectors);
    const auto summary = log.restore(team, index, matrix_.diagonal, matrix_.off_diagonal());
    team.loaded();
    if (log.sides > 0) replay(team, log.of(index, side), log.capacity, reals);
    const V status =
        summary.cut_short ? first_failure(summary.status, finish(reals, side)) : summary.status;
    sort(team);

    // Singular values give up their signs to the right vectors.
    const VectorView<V> values = matrix_.diagonal;
    const bool failed = !is_zero(status);
    team.store_each(vectors, slab.head(slab.rows, failed ? extent(vectors.cols) : slab.cols),
                    [&](int i, int j) {
                      if (failed) return not_a_number<T>();
                      const T entry = slab(i, sorted_[j]);
                      return side == 1 && values[sorted_[j]] < 0 ? -entry : entry;
                    });
    if (part > 0) return;
    team.store_each(results.values, values.as_column(), [&](int i, int) {
      const V value = kSingular ? abs(values[sorted_[i]]) : values[sorted_[i]];
      return failed ? not_a_number<V>() : times_power_of_two(value, -summary.exponent);
    });
    team.store_index(results.status, status);
  }

 private:
  static constexpr bool kSingular = Diagonals::kSides == 2;

  __device__ __forceinline__ void replay(const BlockTeam& team, const Rotation<V>* entries,
                                         int left, Tile<V> reals) const {
    for (int at = 0, held = 0;;) {
      if (at >= held || at + extent(window_[at].s - window_[at].c) >= held) {
        entries += at;
        left -= at;
        at = 0;
        held = ::min(left, window_.size);
        for_each(team, held, [&](int i) {
          __pipeline_memcpy_async(&window_[i], entries + i, sizeof(Rotation<V>));
        });
        team.loaded();
      }
      const Sweep sweep{extent(window_[at].c), extent(window_[at].s)};
      if (sweep.last == 0) return;
      rotate_columns(WholeWarp{}, reals, window_.from(at + 1 - sweep.first), sweep);
      at += 1 + sweep.last - sweep.first;
    }
  }

  /// Every slab runs the rest of the iteration for itself, with the same result.
  __device__ __forceinline__ V finish(Tile<V> reals, int side) const {
    return iterate(
        WholeWarp{}, matrix_.diagonal, matrix_.off_diagonal(),
        [&](Progress<V>& progress) { return matrix_.advance(progress); },
        [&](Sweep sweep) { rotate_columns(WholeWarp{}, reals, matrix_.rotations(side), sweep); });
  }

  __device__ __forceinline__ void sort(const BlockTeam& team) const {
    const auto key = [&](int i) {
      return kSingular ? -abs(matrix_.diagonal[i]) : matrix_.diagonal[i];
    };
    for_each(team, sorted_.size, [&](int j) { sorted_[j] = j; });
    for_each(team, sorted_.size, [&](int j) {
      const V own = key(j);
      int place = 0;
      for (int i = 0; i < sorted_.size; ++i) place += key(i) < own || (key(i) == own && i < j);
      sorted_[place] = j;
    });
  }

  Tile<T> slab_;
  VectorView<Rotation<V>> window_;
  Diagonals matrix_;
  VectorView<int> sorted_;
};

template <class T, class Diagonals>
__global__ void __launch_bounds__(kWarpSize)
    replay_logs(const __grid_constant__ RotationLog<RealOf<T>> log,
                const __grid_constant__ Spectrum results, const __grid_constant__ Grid grid,
                std::int64_t first, unsigned parts) {
  extern __shared__ __align__(16) char shared_memory[];
  Arena arena(shared_memory);
  const unsigned index = blockIdx.x / parts;
  Replay<T, Diagonals>(log, arena)
      .run(BlockTeam(grid, first + index), log, index, static_cast<int>(blockIdx.x % parts),
           results);
}

/// The first launch's kernel is `CyclicReducer` where that fits, and otherwise `Reducer`. It stores
/// the reduction's vectors in `results`.
template <class T, class CyclicReducer, class Reducer, class Diagonals, class Given>
bool launch_logged(const Launch& launch, const Given& given, const BlockPlan& plan,
                   const Spectrum& results) {
  using V = RealOf<T>;
  using Log = RotationLog<V>;
  using Last = Replay<T, Diagonals>;
  if (!plan.suits) return false;
  const int n = extent(results.values.rows);
  const int sides = results.vectors[0].present() ? Diagonals::kSides : 0;
  // So few matrices fill a log that the tests must shorten it.
  static const int shortening = std::getenv("MATSTACK_CUDA_SHORT_LOGS") != nullptr ? 3 : 1;
  Log log{.order = n, .sides = sides, .capacity = log_capacity(n, sizeof(V)) / shortening};
  Arena arena;
  const Last measured(log, arena);
  const int available =
      limits_of(launch.execution.device).shared_bytes_per_block - kStaticSharedBytes;
  if (arena.bytes_used() > available) return false;

  const std::size_t log_bytes = sizeof(Rotation<V>) * sides * log.capacity;
  const std::size_t diagonal_bytes = sizeof(V) * 2 * n;
  const auto most = static_cast<std::int64_t>(
      kMostLogBytes / (log_bytes + diagonal_bytes + sizeof(typename Log::Summary)));
  const std::int64_t count = launch.grid.count;
  const std::int64_t each = (count - 1) / ((count - 1) / most + 1) + 1;
  const Buffer summaries(each * sizeof(typename Log::Summary), launch.execution);
  const Buffer diagonals(each * diagonal_bytes, launch.execution);
  log.summaries = static_cast<typename Log::Summary*>(summaries.data());
  log.diagonals = static_cast<V*>(diagonals.data());

  const int parts =
      std::max(1, Last::slabs_in(results.vectors[0]) + Last::slabs_in(results.vectors[1]));
  const auto replay = replay_logs<T, Diagonals>;
  allow_shared_bytes(reinterpret_cast<const void*>(replay), available);
  for (std::int64_t first = 0; first < count; first += each) {
    const BatchRange range{first, std::min(each, count - first)};
    const Reduction<Given, V> reduction{given, log, first};
    const bool reduced = (plan.cyclic && launch_cyclic<CyclicReducer>(launch, reduction, range)) ||
                         launch_blocks<T, Reducer>(launch, reduction, plan, range);
    if (!reduced) return false;
    // Taken only now, so that it can reuse the memory into which the blocks overflowed.
    const Buffer entries(range.count * log_bytes, launch.execution);
    log.entries = static_cast<Rotation<V>*>(entries.data());
    const Launch serial{launch.execution, launch.dtype, {range.count, 1, {range.count}}};
    launch_teams<V, LoggingKernel<V, Diagonals>>(
        serial, log, tuning_of(launch.execution.device).warps.least_logging_team);
    replay<<<static_cast<unsigned>(range.count * parts), kWarpSize, arena.bytes_used(),
             stream_of(launch.execution)>>>(log, results, launch.grid, first, parts);
    check(cudaGetLastError(), "launching a kernel");
  }
  return true;
}

}  // namespace matstack::detail::cuda
