// Householder reflectors, made and applied a panel at a time.
#pragma once

#include "cuda/blocked/panels.cuh"
#include "kernels/householder.h"

namespace matstack::detail::cuda {

template <class T>
class BlockedReflectors {
 public:
  MATSTACK_INLINE BlockedReflectors(int rows, int cols, Arena& arena)
      : panels_(rows, kPanelWidth<T> + cols, arena), taus_(arena.strip<T>(kPanelWidth<T>)) {}

  /// Like factor_qr().
  __device__ __forceinline__ void factor(const BlockTeam& team, Tile<T> a, Strip<T> taus) const {
    for (int first = 0; first < taus.size; first += kPanelWidth<T>) {
      const Tile<T> rest = a.from(first, first);
      const Tile<T> columns = rest.head(rest.rows, ::min(kPanelWidth<T>, rest.cols));
      const Tile<T> panel = panels_.tall(columns.rows, columns.cols);
      const Strip<T> own_taus = taus.from(first).head(::min(kPanelWidth<T>, taus.size - first));
      team.copy(columns, panel);
      factor_panel(team, panel, own_taus);
      team.copy(panel, columns);
      team.sync();
      if (rest.cols == columns.cols) break;
      take_reflectors(team, panel, own_taus, Direction::forwards);
      apply(team, rest.from(0, kPanelWidth<T>));
    }
  }

  /// Makes `q` the product of the reflectors in `stored`, which may be the same tile. Reflector k
  /// has its 1 in row k + shift of column k.
  __device__ __forceinline__ void expand(const BlockTeam& team, Tile<T> q, Tile<T> stored,
                                         Strip<T> taus, int shift) const {
    for (int first = (q.cols - 1) / kPanelWidth<T> * kPanelWidth<T>; first >= 0;
         first -= kPanelWidth<T>) {
      const int count = ::min(kPanelWidth<T>, taus.size - first);
      team.sync();
      if (count > 0) {
        take_reflectors(team, stored.from(first + shift, first), taus.from(first).head(count),
                        Direction::backwards);
      }
      const Tile<T> columns = q.from(0, first).head(q.rows, ::min(kPanelWidth<T>, q.cols - first));
      for_each(team, columns,
               [&](int i, int j) { columns(i, j) = constant<T>(i == first + j ? 1 : 0); });
      if (count > 0) apply(team, q.from(first + shift, first));
    }
  }

 private:
  /// The order in which reflectors act: forwards for Qᴴ, and backwards for Q.
  enum class Direction { forwards, backwards };

  /// A group of lanes takes each column. The warp that finishes the next one makes its reflector.
  __device__ __forceinline__ static void factor_panel(const BlockTeam& team, Tile<T> a,
                                                      Strip<T> taus) {
    const int shift = ::min(31 - __clz(team.size() / kPanelWidth<T>), 5);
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

  /// Fills the tall panel with whole vectors in the order that they act, and with zeros to spare.
  __device__ __forceinline__ void take_reflectors(const BlockTeam& team, Tile<T> stored,
                                                  Strip<T> taus, Direction direction) const {
    const bool forwards = direction == Direction::forwards;
    const auto slot = [&](int k) { return forwards ? k : kPanelWidth<T> - 1 - k; };
    Walk(stored.head(stored.rows, kPanelWidth<T>))
        .transfer(
            team,
            [&](int i, int k) {
              return k < taus.size && i > k ? stored(i, k) : constant<T>(k < taus.size && i == k);
            },
            [&](int i, int k, T entry) { panels_.tall_row(i)[slot(k)] = entry; });
    if (const int k = team.rank(); k < kPanelWidth<T>) {
      const T tau = k < taus.size ? taus[k] : constant<T>(0);
      taus_[slot(k)] = forwards ? conj(tau) : tau;
    }
    team.sync();
  }

  /// Each reflector's weights are corrected for those before it, by their inner products.
  __device__ __forceinline__ void apply(const BlockTeam& team, Tile<T> c) const {
    panels_.template project<true>(c, 0);
    team.sync();
    for (int j = kPanelWidth<T> + team.rank(); j < kPanelWidth<T> + c.cols; j += team.size()) {
      PanelLine<T> weights;
#pragma unroll
      for (int k = 0; k < kPanelWidth<T>; ++k) weights[k] = panels_.wide(k, j);
      substitute(panels_.wide_head(kPanelWidth<T>), kPanelWidth<T>, weights,
                 [&](int k, T weight) { return weight * taus_[k]; });
      panels_.set_wide_column(j, weights);
    }
    team.sync();
    panels_.subtract_product(c, 0, kPanelWidth<T>);
    team.sync();
  }

  Panels<T> panels_;
  Strip<T> taus_;
};

template <class T>
class BlockedQrKernel {
 public:
  using Problem = QrProblem;

  MATSTACK_INLINE BlockedQrKernel(const Problem& problem, Arena& arena)
      : both_(aligned_tile<T>(
            arena, extent(problem.a.rows),
            extent(problem.r.rows > problem.a.cols ? problem.r.rows : problem.a.cols))),
        reflectors_(both_.rows, both_.cols, arena),
        taus_(arena.strip<T>(
            extent(problem.a.rows < problem.a.cols ? problem.a.rows : problem.a.cols))) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const Tile<T> a = both_.head(both_.rows, extent(problem.a.cols));
    const Tile<T> r = a.head(extent(problem.r.rows), a.cols);
    team.load(a, problem.a);
    team.loaded();
    const RealOf<T> exponent = centre_range(team, a);
    reflectors_.factor(team, a, taus_);
    rescale_upper(team, r, -exponent);
    team.store_each(problem.r, r, [&](int i, int j) { return i <= j ? r(i, j) : constant<T>(0); });
    if (!problem.q.present()) return;
    const Tile<T> q = both_.head(both_.rows, r.rows);
    reflectors_.expand(team, q, q, taus_, 0);
    team.store(problem.q, q);
  }

 private:
  /// Holds a, and then q.
  Tile<T> both_;
  BlockedReflectors<T> reflectors_;
  Strip<T> taus_;
};

}  // namespace matstack::detail::cuda
