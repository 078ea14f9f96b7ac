// The LU family's kernels for sizes that need more than one thread: LAPACK's gesv and getrf, and an
// inverse, all over the elimination in registers of elimination.cuh.
#pragma once

#include "cuda/lu/elimination.cuh"
#include "kernels/lu.h"
#include "kernels/results.h"

namespace matstack::detail::cuda {

/// Aligned so that a real one moves in a single access.
template <class T>
struct alignas(kIsComplex<T> ? alignof(T) : 2 * sizeof(T)) Pivot {
  Divisor<T> divisor;
};

// These kernels lay out their vectors first, with room for N elements whatever the size, which
// makes every offset into shared memory a constant.

/// gesv for one right-hand side, which is eliminated along with the rows, so L is never stored.
template <class T, int N>
class RegisterVectorSolveKernel {
 public:
  using Problem = SolveProblem;
  using Rows = RowElimination<T, N>;
  static constexpr int kHeldRegisters = RowLayout<T, N>::kRegisters;

  MATSTACK_INLINE RegisterVectorSolveKernel(const Problem& problem, Arena& arena)
      : pivots_(arena.vector<Pivot<T>>(N)),
        work_(equilibration_work<RealOf<T>>(arena, N)),
        b_(arena.vector<T>(N).head(extent(problem.a.rows))),
        a_(b_.size, arena) {}

  __device__ __forceinline__ void run(const typename Rows::Team& team,
                                      const Problem& problem) const {
    team.load(a_.matrix(), problem.a);
    team.load(b_.as_column(), problem.b);
    team.loaded();
    const RealOf<T> b_exponent = equilibrate(team, b_.as_column());
    Rows rows(team, a_, b_.as_column(), work_);
    const RealOf<T> exponent = rows.scaling.solution_exponent() - b_exponent;
    T b[Rows::kRows];
    read_own(team, rows, b);
    rows.template run<false>(
        problem.pivot, [&](int k, int r) { b_[k] = b[r]; },
        [&](int k, const Eliminator<T>& eliminator) {
          if (team.rank() == 0) pivots_[k] = {eliminator.divisor()};
        },
        [&](int k, int r, T multiplier) { b[r] = sub_product(b[r], multiplier, b_[k]); });

    // The threads now take the rows of U in the same pattern.
    read_own(team, rows, b);
    const Tile<T> u = a_.sheared();
#pragma unroll
    for (int r = Rows::kRows - 1; r >= 0; --r) {
      for (int member = ::min(team.size(), u.rows - r * team.size()) - 1; member >= 0; --member) {
        const int k = member + r * team.size();
        const T solved = pivots_[k].divisor.divide(team.from_member(b[r], member));
        if (team.rank() == member) b_[k] = solved;
        if (team.rank() < member) b[r] = sub_product(b[r], u(rows.row_index(r), k), solved);
#pragma unroll
        for (int above = 0; above < r; ++above) {
          b[above] = sub_product(b[above], u(rows.row_index(above), k), solved);
        }
      }
    }
    store_solution(team, problem, b_.as_column(), exponent, rows.status());
  }

 private:
  __device__ __forceinline__ void read_own(const typename Rows::Team& team, const Rows& rows,
                                           T (&b)[Rows::kRows]) const {
#pragma unroll
    for (int r = 0; r < Rows::kRows; ++r) b[r] = b_[::min(rows.row_index(r), b_.size - 1)];
    team.sync();
  }

  VectorView<Pivot<T>> pivots_;
  Tile<RealOf<T>> work_;
  VectorView<T> b_;
  AlignedRows<T, N> a_;
};

/// Elimination leaves U and L⁻¹. Then each thread takes columns of L⁻¹, and solves with U. getri
/// does the opposite: it inverts U, and solves with L.
template <class T, int N>
class RegisterInverseKernel {
 public:
  using Problem = SolveProblem;
  using Rows = RowElimination<T, N>;
  static constexpr int kHeldRegisters = RowLayout<T, N>::kRegisters;

  MATSTACK_INLINE RegisterInverseKernel(const Problem& problem, Arena& arena)
      : pivots_(arena.vector<Pivot<T>>(N)),
        origins_(arena.vector<int>(N)),
        work_(equilibration_work<RealOf<T>>(arena, N)),
        a_(extent(problem.a.rows), arena) {}

  __device__ __forceinline__ void run(const typename Rows::Team& team,
                                      const Problem& problem) const {
    const Tile<T> a = a_.matrix();
    team.load(a, problem.a);
    team.loaded();
    Rows rows(team, a_, {}, work_);
    rows.template run<true>(
        problem.pivot, [&](int k, int r) { origins_[k] = rows.row_index(r); },
        [&](int k, const Eliminator<T>& eliminator) {
          if (team.rank() == 0) pivots_[k] = {eliminator.divisor()};
        },
        [](int, int, T) {});
    const RealOf<T> status = rows.status();

    // x[r][t] is the element t places from the end of this thread's r-th column.
    T x[Rows::kRows][N];
#pragma unroll
    for (int t = 0; t < N; ++t) {
      const int k = a.rows - 1 - t;
      if (k < 0) break;
#pragma unroll
      for (int r = 0; r < Rows::kRows; ++r) {
        const int column = rows.row_index(r);
        x[r][t] = column < k ? a(k, N - k + column) : constant<T>(column == k ? 1 : 0);
      }
      const auto subtract = [&](int j, T u) {
#pragma unroll
        for (int r = 0; r < Rows::kRows; ++r) {
          if (j > 0 && j <= t) x[r][t] = sub_product(x[r][t], u, x[r][t - j]);
        }
      };
      visit_packets<N>(a_.row(k), subtract, t + 1);
#pragma unroll
      for (int r = 0; r < Rows::kRows; ++r) x[r][t] = pivots_[k].divisor.divide(x[r][t]);
    }
    team.sync();
#pragma unroll
    for (int r = 0; r < Rows::kRows; ++r) {
      if (rows.row_index(r) >= a.cols) continue;
      const VectorView<T> column = a.upside_down().col(origins_[rows.row_index(r)]);
#pragma unroll
      for (int t = 0; t < N; ++t) {
        if (t < a.rows) column[t] = x[r][t];
      }
    }
    store_inverse(team, problem, a, rows.scaling, status);
  }

 private:
  VectorView<Pivot<T>> pivots_;
  /// The row that each step chose.
  VectorView<int> origins_;
  Tile<RealOf<T>> work_;
  AlignedRows<T, N> a_;
};

/// getrf's factors and swaps, in the form that FactorKernel and FactorAndSolveKernel expect.
template <class T, int N>
class RegisterFactors {
 public:
  using Element = T;
  using V = RealOf<T>;
  using Rows = RowElimination<T, N>;

  MATSTACK_INLINE RegisterFactors(int n, Arena& arena)
      : a_(n, arena), multipliers_(arena.tile<T>(n, n)), swaps_(arena.vector<V>(n)) {}

  [[nodiscard]] MATSTACK_INLINE Tile<T> input() const { return a_.matrix(); }
  [[nodiscard]] MATSTACK_INLINE Tile<T> lu() const { return a_.sheared(); }
  [[nodiscard]] MATSTACK_INLINE VectorView<V> swaps() const { return swaps_; }

  __device__ __forceinline__ Equilibration<V> factor(const typename Rows::Team& team, bool pivoting,
                                                     Tile<T> b, Tile<V> work) const {
    Rows rows(team, a_, b, work);
    // Where the swaps so far would have put each row.
    int places[Rows::kRows];
#pragma unroll
    for (int r = 0; r < Rows::kRows; ++r) places[r] = rows.row_index(r);
    rows.template run<false>(
        pivoting, [&](int k, int r) { swaps_[k] = index_lane<V>(places[r]); },
        [](int, const Eliminator<T>&) {},
        [&](int k, int r, T multiplier) {
          const int partner = static_cast<int>(swaps_[k]);
          places[r] = places[r] == partner ? k : places[r] == k ? partner : places[r];
          if (rows.row_index(r) < a_.size()) multipliers_(k, rows.row_index(r)) = multiplier;
        });
#pragma unroll
    for (int r = 0; r < Rows::kRows; ++r) {
      if (rows.row_index(r) >= a_.size()) continue;
      for (int k = 0; k < places[r]; ++k) lu()(places[r], k) = multipliers_(k, rows.row_index(r));
    }
    team.sync();
    return rows.scaling;
  }

 private:
  AlignedRows<T, N> a_;
  Tile<T> multipliers_;
  VectorView<V> swaps_;
};

}  // namespace matstack::detail::cuda
