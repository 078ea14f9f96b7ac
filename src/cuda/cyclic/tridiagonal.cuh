// The first of rotation_log.cuh's launches for eigh, in a block's registers: LAPACK's hetd2, and
// ungtr for the vectors. Both triangles are held, so that a·v is a sum down each column.
#pragma once

#include "cuda/blocked/rotation_log.cuh"
#include "cuda/cyclic/householder.cuh"
#include "kernels/eigh.h"
#include "matstack/detail/register_scaling.h"

namespace matstack::detail::cuda {

template <class T>
class CyclicEighReducer {
 public:
  using V = RealOf<T>;
  using Problem = Reduction<EighProblem, V>;
  static constexpr int kMostThreads = most_cyclic_threads(sizeof(T));

  static CyclicShape shape_for(const Problem& problem) {
    return cyclic_shape(problem.log.order, problem.log.order, CyclicMatrix<T>::kSlots);
  }

  MATSTACK_INLINE CyclicEighReducer(const Problem& problem, CyclicShape shape, Arena& arena)
      : shape_(shape),
        tile_(striped_tile<T>(arena, shape, problem.log.order, problem.log.order)),
        reflectors_(shape, tile_.rows, tile_.rows - 1, arena),
        product_(striped_vector<T>(arena, shape, tile_.rows)),
        overlaps_(arena.vector<V>(shape.threads() / kWarpSize)),
        diagonal_(arena.vector<V>(tile_.rows)),
        off_(arena.vector<V>(tile_.rows)) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const int n = tile_.rows;
    team.load(tile_, problem.given.a, [](int i, int j) { return j <= i; });
    for (int i = team.rank(); i < product_.size; i += team.size()) product_[i] = constant<T>(0);
    team.loaded();
    CyclicMatrix<T> a(shape_, n, n);
    a.read(tile_, [&](int i, int j, T entry) {
      return i > j ? entry : i == j ? T(real(entry)) : conj(tile_(j, i));
    });
    const auto [exponent, status] = normalise(team, a.entries);
    reflectors_.reset(team);
#pragma unroll 1
    for (int k = 0; k + 1 < n; ++k) {
      const T* const v = reflectors_.make(team, a, tile_, k, k + 1);
      reflect_both_sides(team, a, k, v, reflectors_.taus[k]);
    }
    a.write(tile_, n - 1);
    for_each(team, n, [&](int i) {
      diagonal_[i] = real(tile_(i, i));
      off_[i] = i + 1 < n ? real(tile_(i + 1, i)) : V(0);
    });
    problem.log.save(team, team.matrix() - problem.first, diagonal_, off_,
                     {exponent, status, false});
    if (problem.log.sides == 0) return;
    expand_reflectors(team, shape_, tile_, reflectors_.taus, 1);
    team.store(problem.given.vectors, tile_);
  }

 private:
  /// With p = tau·a·v, Hᴴ·a·H is a - p·vᴴ - v·(p - |tau|²·(vᴴ·a·v)·v)ᴴ.
  __device__ __forceinline__ void reflect_both_sides(const BlockTeam& team, CyclicMatrix<T>& a,
                                                     int k, const T* v, T tau) const {
    constexpr int kSlots = CyclicMatrix<T>::kSlots;
    typename CyclicMatrix<T>::Column column;
    a.read(v, k + 1, column);
    a.with_slot_of(k, [&]<int First>(Width<First> slots) {
      typename CyclicMatrix<T>::Row row;
      typename CyclicMatrix<T>::Row v_adjoint;
      a.project(slots, k + 1, column, row);
      V overlap(0);
#pragma unroll
      for (int slot = First; slot < kSlots; ++slot) {
        const int j = a.col_at(slot);
        const bool live = j > k && j < tile_.cols;
        v_adjoint[slot] = live ? conj(v[j]) : constant<T>(0);
        overlap = overlap + real(row[slot] * conj(v_adjoint[slot]));
        row[slot] = live ? row[slot] * conj(tau) : constant<T>(0);
        if (a.member.lane() == 0 && j < tile_.cols) product_[j] = conj(row[slot]);
      }
      overlap = a.member.sum_over_groups_of_warp(overlap);
      if (WholeWarp::rank() == 0) overlaps_[a.member.warp()] = overlap;
      team.sync();

      overlap = V(0);
#pragma unroll 2
      for (int warp = 0; warp < overlaps_.size; ++warp) overlap = overlap + overlaps_[warp];
#pragma unroll
      for (int slot = First; slot < kSlots; ++slot) {
        row[slot] = row[slot] - v_adjoint[slot] * (abs2(tau) * overlap);
      }
      a.subtract(slots, k + 1, column, row);
      a.read(product_.data, k + 1, column);
      a.subtract(slots, k + 1, column, v_adjoint);
    });
  }

  CyclicShape shape_;
  Tile<T> tile_;
  CyclicReflectors<T> reflectors_;
  VectorView<T> product_;
  /// Each warp's share of vᴴ·a·v.
  VectorView<V> overlaps_;
  VectorView<V> diagonal_;
  VectorView<V> off_;
};

}  // namespace matstack::detail::cuda
