// Cholesky's factorisation from 33×33 on. LAPACK's potrf is left-looking, but this is
// right-looking: it factors a panel in registers, and then takes its product from the rest of the
// lower triangle.
#pragma once

#include "cuda/blocked/triangular.cuh"
#include "kernels/arena.h"
#include "kernels/cholesky.h"

namespace matstack::detail::cuda {

/// The method that CholeskySolveKernel and BlockedCholeskyKernel factor and solve with.
template <class T, int W>
class BlockedCholesky : public BlockedSubstitution<T, W> {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE BlockedCholesky(int rows, int cols, Arena& arena)
      : BlockedSubstitution<T, W>(rows, rows > cols ? rows : cols, arena),
        scales_(arena.vector<V>(W)) {}

  __device__ __forceinline__ Normalised<V> factor(const BlockTeam& team, Tile<T> a) const {
    const Normalised<V> outcome = factor_lower(team, a);
    mirror_lower(team, a);
    return outcome;
  }

  /// Replaces the lower triangle with L, and leaves the rest meaningless.
  __device__ __forceinline__ Normalised<V> factor_lower(const BlockTeam& team, Tile<T> a) const {
    V probe(0);
    for_each(team, a.rows, [&](int i) { a(i, i) = T(real(a(i, i))); });
    for_each(team, a, [&](int i, int j) {
      if (j <= i) probe = probe + finite_probe(a(i, j));
    });
    V status = is_nan(team_sum(team, probe)) ? V(kStatusNonFinite) : V(0);
    const V exponent = equilibrate_positive_definite(team, a);

    for (int first = 0; first < a.rows; first += W) {
      const Tile<T> rest = a.from(first, first);
      const int width = ::min(W, rest.rows);
      if (team.rank() < kWarpSize) factor_first_rows(rest, width, first, status);
      team.sync();
      for (int i = kWarpSize + team.rank(); i < rest.rows; i += team.size()) solve_row(rest, i);
      team.sync();
      this->panels.template subtract_product<Reach::lower>(rest.from(width, width), width, width);
      team.sync();
    }
    return {exponent, team.from_leader(status)};
  }

 private:
  /// One warp takes the panel's triangle, and as many rows below it as it has lanes for.
  __device__ __forceinline__ void factor_first_rows(Tile<T> a, int width, int first,
                                                    V& status) const {
    const int own = BlockTeam::rank();
    PanelLine<T, W> row = {};
    if (own < a.rows) {
      visit_packets<W>(
          &a(own, 0), [&](int j, T entry) { row[j] = entry; }, width);
    }
#pragma unroll
    for (int k = 0; k < W; ++k) {
      if (k >= width) break;
      const V square = broadcast_in_warp(real(row[k]), k);
      if (!(square > 0)) status = first_failure(status, index_lane<V>(first + k + 1));
      const V root = detail::sqrt(square > 0 ? square : V(1));
      const V scale = reciprocal(root);
      row[k] = own == k ? T(root) : row[k] * scale;
      if (own == 0) scales_[k] = scale;
      if (own < a.rows) this->panels.wide(k, own) = conj(row[k]);
      __syncwarp();
      visit_packets<W>(&this->panels.wide(k, 0), [&](int j, T above) {
        if (j > k) row[j] = sub_product(row[j], row[k], above);
      });
    }
    if (own >= a.rows) return;
    write_packets<W>(this->panels.tall_row(own), row);
    write_packets<W>(&a(own, 0), row, 0, width);
  }

  __device__ __forceinline__ void solve_row(Tile<T> a, int i) const {
    PanelLine<T, W> x;
    visit_packets<W>(&a(i, 0), [&](int j, T entry) { x[j] = conj(entry); });
    substitute(this->panels.tall(W), W, x, [&](int k, T entry) { return entry * scales_[k]; });
    this->panels.set_wide_column(i, x);
#pragma unroll
    for (int j = 0; j < W; ++j) x[j] = conj(x[j]);
    write_packets<W>(this->panels.tall_row(i), x);
    write_packets<W>(&a(i, 0), x);
  }

  VectorView<V> scales_;
};

template <class T, int W>
class BlockedCholeskyKernel {
 public:
  using Problem = CholeskyProblem;

  MATSTACK_INLINE BlockedCholeskyKernel(const Problem& problem, Arena& arena)
      : a_(aligned_tile<T>(arena, extent(problem.a.rows), extent(problem.a.rows))),
        method_(a_.rows, a_.rows, arena) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    team.load(a_, problem.a, [](int i, int j) { return j <= i; });
    team.loaded();
    const Normalised<RealOf<T>> outcome = method_.factor_lower(team, a_);
    rescale(team, a_, -outcome.exponent);
    team.store_each(problem.factor, a_, [&](int i, int j) {
      return !is_zero(outcome.status) ? not_a_number<T>() : j <= i ? a_(i, j) : constant<T>(0);
    });
    team.store_index(problem.status, outcome.status);
  }

 private:
  Tile<T> a_;
  BlockedCholesky<T, W> method_;
};

template <class T, int W>
using BlockedCholeskySolveKernel = CholeskySolveKernel<T, BlockedCholesky<T, W>>;

}  // namespace matstack::detail::cuda
