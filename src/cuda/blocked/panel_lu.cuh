// Factors a panel, as getf2 does for getrf, but in registers: it is lu/elimination.cuh across
// several warps. Rows never move: each thread tracks the places that the swaps would have given its
// own.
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
        candidates_(arena.vector<PivotRow>(2 * most_warps_).data),
        sources_(arena.vector<int>(W, sizeof(Packet<int>)).data),
        destinations_(arena.vector<int>(W, sizeof(Packet<int>)).data) {}

  /// Leaves U at the top of `a`, and L below the diagonal of `lower`. Swaps count from `first`, and
  /// are also made in `origins` unless that is empty. It does not wait for the block.
  __device__ __forceinline__ void factor(Tile<T> a, Tile<T> lower, bool pivoting,
                                         VectorView<V> swaps, int first,
                                         VectorView<int> origins) const {
    const Arguments arguments{a, lower, pivoting, swaps, first, origins};
    if (kMostRows > 1 && a.rows > kWarpSize) return factor_rows<kMostRows>(arguments);
    factor_rows<1>(arguments);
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
  struct alignas(Packet<T>) PivotRow {
    PanelLine<T, W> row;
    Eliminator<T> eliminator;
    BitsOf<V> key;
    int place;
  };

  struct Arguments {
    Tile<T> a;
    Tile<T> lower;
    bool pivoting;
    VectorView<V> swaps;
    int first;
    VectorView<int> origins;
  };

  template <int Rows>
  struct HeldRows {
    PanelLine<T, W> entries[Rows];
    /// Where the swaps so far would have put each row, or -1 past the last.
    int places[Rows];
    int first;
    int warps;

    [[nodiscard]] __device__ int index(int r) const { return first + r * kWarpSize; }
    /// A warp with no rows only keeps step.
    [[nodiscard]] __device__ bool is_idle() const { return BlockTeam::rank() >= warps * kWarpSize; }
    __device__ void wait() const { warps == 1 ? WholeWarp::sync() : BlockTeam::sync(); }
  };

  template <int Rows>
  __device__ __forceinline__ void factor_rows(const Arguments& arguments) const {
    const Tile<T> a = arguments.a;
    HeldRows<Rows> held;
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
    eliminate<W>(arguments, held, 0, ::min(a.cols, W / 2));
    eliminate<W / 2>(arguments, held, W / 2, a.cols);

    int origins[Rows];
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      if (held.places[r] < 0) continue;
      visit_packets<W>(&arguments.lower(held.index(r), 0),
                       [&](int j, T entry) { held.entries[r][j] = entry; });
      if (arguments.origins.size > 0) origins[r] = arguments.origins[held.index(r)];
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
      write_packets<W>(&arguments.lower(place, 0), held.entries[r]);
      if (arguments.origins.size > 0) arguments.origins[place] = origins[r];
    }
  }

  /// Steps `k` to `last`, on rows of which `Width` entries are left.
  template <int Width, int Rows>
  __device__ __forceinline__ void eliminate(const Arguments& arguments, HeldRows<Rows>& held, int k,
                                            int last) const {
#pragma unroll 1
    for (; k < last; ++k) {
      // Two sets, since the next step's may be written while this one's is being read.
      PivotRow* const candidates = candidates_ + k % 2 * most_warps_;
      if (!held.is_idle()) {
        propose_pivot<Width>(held, k, arguments.pivoting ? arguments.a.rows : k + 1,
                             candidates[BlockTeam::rank() / kWarpSize]);
      }
      held.wait();
      if (held.is_idle()) continue;

      const PivotRow& best = best_of(candidates, held.warps);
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
        if (place > k) arguments.lower(held.index(r), k) = multipliers[r];
      }
      const int j = BlockTeam::rank();
      if (k + j < arguments.a.cols) arguments.a(k, k + j) = best.row[j];
      if (j == 0) arguments.swaps[k] = index_lane<V>(arguments.first + partner);
    }
  }

  /// Writes the warp's best pivot row, of those whose places are in [first, last).
  template <int Width, int Rows>
  __device__ __forceinline__ static void propose_pivot(const HeldRows<Rows>& held, int first,
                                                       int last, PivotRow& candidate) {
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
    candidate.eliminator = eliminator;
    candidate.key = key;
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      if (r != chosen) continue;
      write_packets<Width>(candidate.row, held.entries[r]);
      candidate.place = held.places[r];
    }
  }

  __device__ __forceinline__ static const PivotRow& best_of(const PivotRow* candidates, int count) {
    if (count == 1) return *candidates;
    const PivotRow* best = candidates;
    BitsOf<V> key = best->key;
#pragma unroll 1
    for (const PivotRow* other = candidates + 1; other < candidates + count; ++other) {
      if (other->key > key) {
        best = other;
        key = other->key;
      }
    }
    return *best;
  }

  int most_warps_;
  PivotRow* candidates_;
  /// Where each of the panel's top rows comes from, and where each goes.
  int* sources_;
  int* destinations_;
};

}  // namespace matstack::detail::cuda
