// Householder reflectors, made and applied a panel at a time, as in LAPACK's geqrf and ungqr. Where
// larft forms the triangular factor of the compact WY form, this solves with its inverse, which is
// only the reflectors' inner products: the UT transform of Joffrain, Low, Quintana-Ortí, van de
// Geijn and Van Zee (2006).
#pragma once

#include "cuda/blocked/panels.cuh"
#include "kernels/arena.h"
#include "matstack/detail/householder.h"

namespace matstack::detail::cuda {

template <class T, int W>
class BlockedReflectors {
 public:
  MATSTACK_INLINE BlockedReflectors(int rows, int cols, Arena& arena)
      : panels_(rows, W + cols, arena), taus_(arena.vector<T>(W)) {}

  /// geqrf: leaves R above the diagonal and the reflectors below it.
  __device__ __forceinline__ void factor(const BlockTeam& team, Tile<T> a,
                                         VectorView<T> taus) const {
    for (int first = 0; first < taus.size; first += W) {
      const Tile<T> rest = a.from(first, first);
      const Tile<T> columns = rest.head(rest.rows, ::min(W, rest.cols));
      const Tile<T> panel = panels_.tall(columns.rows, columns.cols);
      const VectorView<T> own_taus = taus.from(first).head(::min(W, taus.size - first));
      team.copy(columns, panel);
      factor_panel(team, panel, own_taus);
      team.copy(panel, columns);
      team.sync();
      if (rest.cols == columns.cols) break;
      take_reflectors(team, panel, own_taus, Direction::forwards);
      apply(team, rest.from(0, W));
    }
  }

  /// ungqr: makes `q` the product of the reflectors in `stored`, which may be the same tile.
  /// Reflector k has its 1 in row k + shift of column k.
  __device__ __forceinline__ void expand(const BlockTeam& team, Tile<T> q, Tile<T> stored,
                                         VectorView<T> taus, int shift) const {
    for (int first = (q.cols - 1) / W * W; first >= 0; first -= W) {
      const int count = ::min(W, taus.size - first);
      team.sync();
      if (count > 0) {
        take_reflectors(team, stored.from(first + shift, first), taus.from(first).head(count),
                        Direction::backwards);
      }
      const Tile<T> columns = q.from(0, first).head(q.rows, ::min(W, q.cols - first));
      for_each(team, columns,
               [&](int i, int j) { columns(i, j) = constant<T>(i == first + j ? 1 : 0); });
      if (count > 0) apply(team, q.from(first + shift, first));
    }
  }

 private:
  /// The order in which reflectors act: forwards for Qᴴ, and backwards for Q.
  enum class Direction { forwards, backwards };

  /// geqr2. A group of lanes takes each column. The warp that finishes the next one makes its
  /// reflector.
  __device__ __forceinline__ static void factor_panel(const BlockTeam& team, Tile<T> a,
                                                      VectorView<T> taus) {
    const int shift = ::min(floor_log2(team.size() / W), 5);
    const int lanes = 1 << shift;
    const int own = team.rank() >> shift;
    const int member = team.rank() & (lanes - 1);
    const int warp_start = team.rank() / kWarpSize * kWarpSize >> shift;
    const int warp_end = ::min(a.cols, warp_start + (kWarpSize >> shift));
    team.sync();
    for (int k = -1; k < taus.size; ++k) {
      if (k >= 0 && warp_end > k + 1 && warp_start < warp_end) {
        const int rows = own > k && own < a.cols ? a.rows : 0;
        const auto v = [&](int i) { return i == k ? constant<T>(1) : a(i, k); };
        T weight = constant<T>(0);
#pragma unroll 4
        for (int i = k + member; i < rows; i += lanes) {
          weight = add_product(weight, conj(v(i)), a(i, own));
        }
        for (int distance = lanes / 2; distance > 0; distance /= 2) {
          weight = weight + exchange_in_warp(weight, distance);
        }
        weight = weight * conj(taus[k]);
        const int start = k + member;
        read_then_write(
            0, (rows - start + lanes - 1) >> shift,
            [&](int step) {
              const int i = start + step * lanes;
              return sub_product(a(i, own), v(i), weight);
            },
            [&](int step, T entry) { a(start + step * lanes, own) = entry; });
      }
      const int next = k + 1;
      if (next < taus.size && next >= warp_start && next < warp_end) {
        const Reflection<T> reflection = make_reflector(WholeWarp{}, a.col(next).from(next));
        if (WholeWarp::rank() == 0) {
          a(next, next) = T(reflection.beta);
          taus[next] = reflection.tau;
        }
      }
      team.sync();
    }
  }

  /// Copies the reflectors to the tall panel in the order that they act, with their leading zeros
  /// and ones written out. Columns that are left over get zeros.
  __device__ __forceinline__ void take_reflectors(const BlockTeam& team, Tile<T> stored,
                                                  VectorView<T> taus, Direction direction) const {
    const bool forwards = direction == Direction::forwards;
    const auto slot = [&](int k) { return forwards ? k : W - 1 - k; };
    Walk(stored.head(stored.rows, W))
        .transfer(
            team,
            [&](int i, int k) {
              return k < taus.size && i > k ? stored(i, k) : constant<T>(k < taus.size && i == k);
            },
            [&](int i, int k, T entry) { panels_.tall_row(i)[slot(k)] = entry; });
    if (const int k = team.rank(); k < W) {
      const T tau = k < taus.size ? taus[k] : constant<T>(0);
      taus_[slot(k)] = forwards ? conj(tau) : tau;
    }
    team.sync();
  }

  /// larfb. Each reflector's weights are corrected for those before it, by their inner products.
  __device__ __forceinline__ void apply(const BlockTeam& team, Tile<T> c) const {
    panels_.template project<true>(c, 0);
    team.sync();
    for (int j = W + team.rank(); j < W + c.cols; j += team.size()) {
      PanelLine<T, W> weights;
#pragma unroll
      for (int k = 0; k < W; ++k) weights[k] = panels_.wide(k, j);
      substitute(panels_.wide_head(W), W, weights,
                 [&](int k, T weight) { return weight * taus_[k]; });
      panels_.set_wide_column(j, weights);
    }
    team.sync();
    panels_.subtract_reflection(c, W);
    team.sync();
  }

  Panels<T, W> panels_;
  VectorView<T> taus_;
};

}  // namespace matstack::detail::cuda
