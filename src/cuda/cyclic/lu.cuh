// The LU family in a block's registers, as LAPACK's getf2: a column at a time, with one barrier for
// each. Rows really move, so that the finished ones can be skipped.
#pragma once

#include "cuda/blocked/triangular.cuh"
#include "cuda/cyclic/substitution.cuh"
#include "cuda/lu/pivot_search.cuh"
#include "kernels/lu.h"

namespace matstack::detail::cuda {

/// What a kernel needs of L: its effect on a few right-hand sides, or L itself.
enum class Lower { applied, stored };

template <class T, Lower Use>
class CyclicLu {
 public:
  using V = RealOf<T>;
  static constexpr int kMostThreads = most_cyclic_threads(sizeof(T));

  static CyclicShape shape_for(const Operand& a) {
    if (a.rows > kHeld * kWarpSize) return {};
    return cyclic_shape(a.rows, a.rows, kSlots);
  }

  MATSTACK_INLINE CyclicLu(CyclicShape shape, int n, Arena& arena)
      : lu(striped_tile<T>(arena, shape, n, n)),
        swaps(arena.vector<V>(n)),
        shape_(shape),
        multipliers_(striped_tile<T>(arena, shape, n, 2)),
        rows_(arena.tile<T>(2 * shape.groups, kSlots, kSlots, sizeof(Packet<T>))) {}

  /// Starts with equilibrate_system(). With Lower::applied, it multiplies `b` by L⁻¹·P.
  __device__ __forceinline__ Equilibration<V> factor(const BlockTeam& team, bool pivoting,
                                                     Tile<T> b, Tile<V> work) const {
    CyclicMatrix<T> a(shape_, lu.rows, lu.rows);
    a.read(lu);
    Equilibration<V> scaling{V(0), work.row(0).head(0), V(0)};
    if (a.may_be_extreme(team) || has_tiny_row<V>(team, lu)) [[unlikely]] {
      scaling = equilibrate_extreme_system(team, lu, b, work);
      a.read(lu);
      team.sync();
    }
#pragma unroll 1
    for (int k = 0; k < lu.rows; ++k) {
      T* const multipliers = &multipliers_(0, k % 2);
      if (a.member.warp() == a.warp_of(k)) {
        a.publish(k, k, multipliers);
        choose_pivot(k, pivoting, multipliers);
      }
      a.at_row(k, [&]<int Place>(Width<Place>) { save_row<Place>(a, kDisplaced); });
      team.sync();
      const int pivot = static_cast<int>(swaps[k]);
      if (k + 1 < lu.rows) update(a, k, pivot, multipliers);
      // The warp that chooses the next pivot holds up the rest, so another one has time for this.
      const int idle_warp = a.warp_of(k + 1) == 0 && team.size() > kWarpSize ? 1 : 0;
      if (a.member.warp() != idle_warp) continue;
      if constexpr (Use == Lower::applied) {
        eliminate_in_sides(b, k, pivot, multipliers);
      } else if (pivot != k) {
        for (int j = WholeWarp::rank(); j < k; j += kWarpSize)
          exchange_if<T>(true, lu(k, j), lu(pivot, j));
      }
    }
    team.sync();
    return scaling;
  }

  Tile<T> lu;
  VectorView<V> swaps;

 private:
  static constexpr int kSlots = CyclicMatrix<T>::kSlots;
  /// The entries of a column that each lane of a warp takes.
  static constexpr int kHeld = 4;
  /// The rows that each group passes among its lanes.
  static constexpr int kDisplaced = 0;
  static constexpr int kPivotRow = 1;

  /// Turns the column into multipliers, in the order that the rows have after the swap.
  __device__ __forceinline__ void choose_pivot(int k, bool pivoting, T* column) const {
    const int first = k + WholeWarp::rank();
    T entries[kHeld];
#pragma unroll
    for (int t = 0; t < kHeld; ++t) {
      entries[t] = first + t * kWarpSize < lu.rows ? column[first + t * kWarpSize] : constant<T>(0);
    }
    const T displaced = column[k];
    bool chosen[kHeld];
    Candidates<kWarpSize, kHeld>(WholeWarp::rank(), lu.rows - k).choose(entries, pivoting, chosen);
    int own = 0;
#pragma unroll
    for (int t = 0; t < kHeld; ++t) own = chosen[t] ? first + t * kWarpSize : own;
    const int row = greatest_in_group<kWarpSize>(own);
    const T pivot = column[row];
    __syncwarp();
    const Eliminator<T> eliminator(pivot);
#pragma unroll
    for (int t = 0; t < kHeld; ++t) {
      const int i = first + t * kWarpSize;
      const T multiplier = eliminator.multiplier(chosen[t] ? displaced : entries[t]);
      if (i < lu.rows) column[i] = lu(i, k) = i == k ? pivot : multiplier;
    }
    if (first == k) swaps[k] = index_lane<V>(row);
  }

  [[nodiscard]] __device__ T* passed_row(const CyclicMatrix<T>& a, int which) const {
    return &rows_(which * shape_.groups + a.member.group(), 0);
  }

  template <int Place>
  __device__ __forceinline__ void save_row(const CyclicMatrix<T>& a, int which) const {
    T* const to = passed_row(a, which);
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) to[slot] = a.entries[slot][Place];
  }

  /// The finished rows and columns are in the tile, so their registers may take anything.
  __device__ __forceinline__ void update(CyclicMatrix<T>& a, int k, int pivot,
                                         const T* multipliers) const {
    typename CyclicMatrix<T>::Column column;
    a.read(multipliers, k + 1, column);
    a.at_row(pivot, [&]<int Place>(Width<Place>) {
      save_row<Place>(a, kPivotRow);
      const T* const displaced = passed_row(a, kDisplaced);
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) a.entries[slot][Place] = displaced[slot];
    });
    __syncwarp();
    const T* const pivot_row = passed_row(a, kPivotRow);
    typename CyclicMatrix<T>::Row row;
    read_packets(pivot_row, row);
    if (const int slot = a.member.lane(); slot < kSlots) {
      if (const int j = a.col_at(slot); j > k && j < lu.cols) lu(k, j) = pivot_row[slot];
    }
    a.with_slot_of(k + 1, [&](auto slots) { a.subtract(slots, k + 1, column, row); });
  }

  __device__ __forceinline__ static void eliminate_in_sides(Tile<T> b, int k, int pivot,
                                                            const T* multipliers) {
#pragma unroll 1
    for (int j = 0; j < b.cols; ++j) {
      const T top = b(pivot, j);
      const T displaced = b(k, j);
      T entries[kHeld];
#pragma unroll
      for (int t = 0; t < kHeld; ++t) {
        const int i = ::min(k + WholeWarp::rank() + t * kWarpSize, b.rows - 1);
        entries[t] = sub_product(i == pivot ? displaced : b(i, j), multipliers[i], top);
      }
      __syncwarp();
#pragma unroll
      for (int t = 0; t < kHeld; ++t) {
        const int i = k + WholeWarp::rank() + t * kWarpSize;
        if (i < b.rows) b(i, j) = i == k ? top : entries[t];
      }
    }
  }

  CyclicShape shape_;
  /// Steps take turns on two columns, so that none waits for the last one's reads.
  Tile<T> multipliers_;
  Tile<T> rows_;
};

template <class T>
class CyclicFactorKernel {
 public:
  using Problem = LuFactorProblem;
  using Lu = CyclicLu<T, Lower::stored>;
  static constexpr int kMostThreads = Lu::kMostThreads;

  static CyclicShape shape_for(const Problem& problem) { return Lu::shape_for(problem.a); }

  MATSTACK_INLINE CyclicFactorKernel(const Problem& problem, CyclicShape shape, Arena& arena)
      : lu_(shape, extent(problem.a.rows), arena),
        work_(equilibration_work<RealOf<T>>(arena, may_scale_rows(problem) ? lu_.lu.rows : 0)) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    team.load(lu_.lu, problem.a);
    team.loaded();
    const auto scaling = lu_.factor(team, problem.pivot, {}, work_);
    store_factorisation(team, problem, lu_.lu, lu_.swaps, scaling);
  }

 private:
  Lu lu_;
  Tile<RealOf<T>> work_;
};

/// For a few right-hand sides.
template <class T>
class CyclicSolveKernel {
 public:
  using Problem = SolveProblem;
  using Lu = CyclicLu<T, Lower::applied>;
  static constexpr int kMostThreads = Lu::kMostThreads;

  static CyclicShape shape_for(const Problem& problem) { return Lu::shape_for(problem.a); }

  MATSTACK_INLINE CyclicSolveKernel(const Problem& problem, CyclicShape shape, Arena& arena)
      : lu_(shape, extent(problem.a.rows), arena),
        b_(arena.tile<T>(lu_.lu.rows, extent(problem.b.cols))),
        work_(equilibration_work<RealOf<T>>(arena, b_.rows)) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    team.load(lu_.lu, problem.a);
    team.load(b_, problem.b);
    team.loaded();
    const RealOf<T> b_exponent = equilibrate(team, b_);
    const RealOf<T> exponent = lu_.factor(team, problem.pivot, b_, work_).solution_exponent();
    for (int j = team.rank() / kWarpSize; j < b_.cols; j += team.size() / kWarpSize) {
      solve_in_warp(lu_.lu.reversed(), Diagonal::stored, b_.upside_down().col(j));
    }
    store_solution(team, problem, b_, exponent - b_exponent, zero_pivot_status(team, lu_.lu));
  }

 private:
  Lu lu_;
  Tile<T> b_;
  Tile<RealOf<T>> work_;
};

/// Solves against the identity, and makes the swaps in the columns of the result.
template <class T>
class CyclicInverseKernel {
 public:
  using Problem = SolveProblem;
  using Lu = CyclicLu<T, Lower::stored>;
  static constexpr int kMostThreads = Lu::kMostThreads;

  static CyclicShape shape_for(const Problem& problem) { return Lu::shape_for(problem.a); }

  MATSTACK_INLINE CyclicInverseKernel(const Problem& problem, CyclicShape shape, Arena& arena)
      : shape_(shape),
        lu_(shape, extent(problem.a.rows), arena),
        pivots_(arena.vector<Divisor<T>>(lu_.lu.rows)),
        origins_(arena.vector<int>(pivots_.size)),
        places_(arena.vector<int>(pivots_.size)),
        work_(equilibration_work<RealOf<T>>(arena, pivots_.size)) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const Tile<T> a = lu_.lu;
    team.load(a, problem.a);
    team.loaded();
    const auto scaling = lu_.factor(team, problem.pivot, {}, work_);
    const RealOf<T> status = zero_pivot_status(team, a);
    for_each(team, a.rows, [&](int row) {
      pivots_[row] = Divisor<T>(a(row, row));
      places_[row] = place_after_swaps(row);
      origins_[places_[row]] = row;
    });

    CyclicMatrix<T> x(shape_, a.rows, a.rows);
    x.transform([](int i, int j, T) { return constant<T>(i == j ? 1 : 0); });
    invert_unit_lower(a, x);
    solve_upper(a, pivots_, x, [](int) { return 0; });
    team.sync();
    x.write(a);
    unscale_inverse(team, a, scaling, [&](int k) { return origins_[k]; });
    team.store_each(problem.x, a, [&](int i, int j) {
      return is_zero(status) ? a(i, places_[j]) : not_a_number<T>();
    });
    team.store_index(problem.status, status);
  }

 private:
  [[nodiscard]] __device__ int place_after_swaps(int row) const {
#pragma unroll 4
    for (int k = 0; k < pivots_.size; ++k) {
      const int other = static_cast<int>(lu_.swaps[k]);
      row = row == k ? other : row == other ? k : row;
    }
    return row;
  }

  CyclicShape shape_;
  Lu lu_;
  VectorView<Divisor<T>> pivots_;
  /// The row of the input that each row of the factors came from, and the reverse.
  VectorView<int> origins_;
  VectorView<int> places_;
  Tile<RealOf<T>> work_;
};

}  // namespace matstack::detail::cuda
