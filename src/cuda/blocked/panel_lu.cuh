// Factors a panel in registers, by the method of row_elimination.cuh but across several warps. Rows
// never move: each thread tracks the places that the swaps would have given its own.
#pragma once

#include "cuda/blocked/panels.cuh"
#include "cuda/lu/pivot_search.cuh"
#include "cuda/tuning.h"
#include "kernels/arena.h"
#include "matstack/detail/pivot.h"

namespace matstack::detail::cuda {

template <class T, int W>
class PanelLu {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE PanelLu(int rows, Arena& arena)
      : most_warps_((rows - 1) / (kMostRows * kWarpSize) + 1),
        offers_(arena.vector<Offer>(2 * most_warps_).data),
        sources_(arena.vector<int>(W, sizeof(Packet<int>)).data),
        destinations_(arena.vector<int>(W, sizeof(Packet<int>)).data) {}

  /// Leaves U at the top of `a`, and L below the diagonal of `lower`. Swaps count from `first`, and
  /// are also made in `origins` unless that is empty. It does not wait for the block.
  __device__ __forceinline__ void factor(Tile<T> a, Tile<T> lower, bool pivoting,
                                         VectorView<V> swaps, int first,
                                         VectorView<int> origins) const {
    const Task task{a, lower, pivoting, swaps, first, origins};
    if (kMostRows > 1 && a.rows > kWarpSize) return factor_rows<kMostRows>(task);
    factor_rows<1>(task);
  }

  /// After factor(), makes the swaps in another column, but leaves its top in `top` instead.
  __device__ __forceinline__ void take_pivot_rows(VectorView<T> column,
                                                  PanelLine<T, W>& top) const {
    visit_packets<W>(sources_, [&](int i, int source) { top[i] = column[source]; });
    if (column.size <= W) return;
    constexpr int kInFlight = sizeof(T) == 16 ? 4 : 8;
#pragma unroll
    for (int first = 0; first < W; first += kInFlight) {
      T displaced[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) displaced[i] = column[first + i];
      visit_packets<kInFlight>(destinations_ + first,
                               [&](int i, int place) { column[place] = displaced[i]; });
    }
  }

 private:
  static constexpr int kMostRows = panel_rows_per_thread(sizeof(T) * W);

  /// A warp's best pivot row, from the pivot on.
  struct alignas(Packet<T>) Offer {
    PanelLine<T, W> row;
    Eliminator<T> eliminator;
    BitsOf<V> key;
    int place;
  };

  struct Task {
    Tile<T> a;
    Tile<T> lower;
    bool pivoting;
    VectorView<V> swaps;
    int first;
    VectorView<int> origins;
  };

  template <int Rows>
  struct Held {
    PanelLine<T, W> entries[Rows];
    /// -1 past the last row.
    int places[Rows];
    int first;
    int warps;

    [[nodiscard]] __device__ int index(int r) const { return first + r * kWarpSize; }
    /// A warp with no rows only keeps step.
    [[nodiscard]] __device__ bool is_idle() const { return BlockTeam::rank() >= warps * kWarpSize; }
    __device__ void wait() const { warps == 1 ? WholeWarp::sync() : BlockTeam::sync(); }
  };

  template <int Rows>
  __device__ __forceinline__ void factor_rows(const Task& task) const {
    const Tile<T> a = task.a;
    Held<Rows> held;
    held.warps = (a.rows - 1) / (Rows * kWarpSize) + 1;
    if (held.warps == 1 && held.is_idle()) return;
    held.first = BlockTeam::rank() / kWarpSize * Rows * kWarpSize + WholeWarp::rank();
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      held.places[r] = held.index(r) < a.rows ? held.index(r) : -1;
#pragma unroll
      for (T& entry : held.entries[r]) entry = constant<T>(0);
      if (held.is_idle()) continue;
      visit_packets<W>(
          &a(::min(held.index(r), a.rows - 1), 0),
          [&](int j, T entry) { held.entries[r][j] = entry; }, a.cols);
    }
    eliminate<W>(task, held, 0, ::min(a.cols, W / 2));
    eliminate<W / 2>(task, held, W / 2, a.cols);

    int origins[Rows];
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      if (held.places[r] < 0) continue;
      visit_packets<W>(&task.lower(held.index(r), 0),
                       [&](int j, T entry) { held.entries[r][j] = entry; });
      if (task.origins.size > 0) origins[r] = task.origins[held.index(r)];
    }
    held.wait();
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const int own = held.index(r);
      const int place = held.places[r];
      // A short panel's spare sources name a row that exists.
      if (own < W && place < 0) sources_[own] = 0;
      if (place < 0) continue;
      if (place < W) sources_[place] = own;
      // A row that stays in the top is rewritten there afterwards, so it need not move.
      if (own < W) destinations_[own] = place < W ? own : place;
      if (place == own) continue;
      write_packets<W>(&task.lower(place, 0), held.entries[r]);
      if (task.origins.size > 0) task.origins[place] = origins[r];
    }
  }

  /// Steps `k` to `last`, on rows of which `Width` entries are left.
  template <int Width, int Rows>
  __device__ __forceinline__ void eliminate(const Task& task, Held<Rows>& held, int k,
                                            int last) const {
#pragma unroll 1
    for (; k < last; ++k) {
      // Two sets, since the next step's may be written while this one's is being read.
      Offer* const offers = offers_ + k % 2 * most_warps_;
      if (!held.is_idle()) {
        offer_best<Width>(held, k, task.pivoting ? task.a.rows : k + 1,
                          offers[BlockTeam::rank() / kWarpSize]);
      }
      held.wait();
      if (held.is_idle()) continue;

      const Offer& best = best_of(offers, held.warps);
      const int partner = best.place;
      const Eliminator<T> eliminator = best.eliminator;
      T multipliers[Rows];
#pragma unroll
      for (int r = 0; r < Rows; ++r) multipliers[r] = eliminator.multiplier(held.entries[r][0]);
      visit_packets<Width>(best.row, [&](int j, T above) {
#pragma unroll
        for (int r = 0; r < Rows; ++r) {
          if (j > 0)
            held.entries[r][j - 1] = sub_product(held.entries[r][j], multipliers[r], above);
        }
      });
#pragma unroll
      for (int r = 0; r < Rows; ++r) {
        int& place = held.places[r];
        place = place == partner ? k : place == k ? partner : place;
        if (place > k) task.lower(held.index(r), k) = multipliers[r];
      }
      const int j = BlockTeam::rank();
      if (k + j < task.a.cols) task.a(k, k + j) = best.row[j];
      if (j == 0) task.swaps[k] = index_lane<V>(task.first + partner);
    }
  }

  /// The candidates are the rows whose places are in [first, last).
  template <int Width, int Rows>
  __device__ __forceinline__ static void offer_best(const Held<Rows>& held, int first, int last,
                                                    Offer& offer) {
    BitsOf<V> key = -1;
    int chosen = 0;
    T pivot = held.entries[0][0];
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const BitsOf<V> own = pivot_key(held.entries[r][0]);
      if (held.places[r] >= first && held.places[r] < last && own > key) {
        key = own;
        chosen = r;
        pivot = held.entries[r][0];
      }
    }
    // Every lane makes one, since that overlaps with the search.
    const Eliminator<T> eliminator(pivot);
    if (!holds_greatest<kWarpSize>(key)) return;
    offer.eliminator = eliminator;
    offer.key = key;
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      if (r != chosen) continue;
      write_packets<Width>(offer.row, held.entries[r]);
      offer.place = held.places[r];
    }
  }

  __device__ __forceinline__ static const Offer& best_of(const Offer* offers, int count) {
    if (count == 1) return *offers;
    const Offer* best = offers;
    BitsOf<V> key = best->key;
#pragma unroll 1
    for (const Offer* other = offers + 1; other < offers + count; ++other) {
      if (other->key > key) {
        best = other;
        key = other->key;
      }
    }
    return *best;
  }

  int most_warps_;
  Offer* offers_;
  /// Where each of the panel's top rows comes from, and where each goes.
  int* sources_;
  int* destinations_;
};

}  // namespace matstack::detail::cuda
