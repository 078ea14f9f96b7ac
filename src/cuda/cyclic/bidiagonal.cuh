// The first of rotation_log.cuh's launches for the SVD, in a block's registers: LAPACK's gebd2, and
// ungbr for the vectors. Shared memory has room for just one set of reflectors, so the right ones
// wait in the result vh.
#pragma once

#include "cuda/blocked/rotation_log.cuh"
#include "cuda/cyclic/householder.cuh"
#include "kernels/svd.h"
#include "matstack/detail/register_scaling.h"

namespace matstack::detail::cuda {

template <class T>
class CyclicSvdReducer {
 public:
  using V = RealOf<T>;
  using Problem = Reduction<SvdProblem, V>;
  static constexpr int kMostThreads = most_cyclic_threads(sizeof(T));

  static CyclicShape shape_for(const Problem& problem) {
    const SvdProblem& given = problem.given;
    return cyclic_shape(given.a.rows, std::max(given.a.cols, given.u.cols), kSlots);
  }

  MATSTACK_INLINE CyclicSvdReducer(const Problem& problem, CyclicShape shape, Arena& arena)
      : shape_(shape),
        both_(striped_tile<T>(arena, shape, extent(problem.given.a.rows),
                              detail::max(problem.log.order, extent(problem.given.u.cols)))),
        shares_(striped_tile<T>(arena, shape, both_.rows, shape.groups)),
        product_(striped_vector<T>(arena, shape, both_.rows)),
        left_(shape, both_.rows, problem.log.order, arena),
        row_(arena.vector<T>(problem.log.order)),
        right_taus_(arena.vector<T>(row_.size - 1)),
        diagonal_(arena.vector<V>(row_.size)),
        above_(arena.vector<V>(row_.size)) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const SvdProblem& given = problem.given;
    const int n = row_.size;
    const Tile<T> input = both_.head(both_.rows, n);
    team.load(input, given.a);
    team.loaded();
    CyclicMatrix<T> a(shape_, input.rows, n);
    a.read(input);
    const auto [exponent, status] = normalise(team, a.entries);
    left_.reset(team);
#pragma unroll 1
    for (int k = 0;; ++k) {
      const T* const v = left_.make(team, a, input, k, k);
      if (k + 1 == n) break;
      reflect(a, k, k + 1, v, conj(left_.taus[k]));
      make_right_reflector(team, a, k);
      if (problem.log.sides > 0) {
        for (int j = k + 2 + team.rank(); j < n; j += team.size())
          team.store_element(given.vh, k, j, row_[j]);
      }
      reflect_rows(team, a, k + 1, right_taus_[k]);
    }
    for_each(team, n, [&](int i) {
      diagonal_[i] = real(input(i, i));
      if (i + 1 == n) above_[i] = V(0);
    });
    problem.log.save(team, team.matrix() - problem.first, diagonal_, above_,
                     {exponent, status, false});
#pragma unroll 1
    for (int side = 0; side < problem.log.sides; ++side) {
      const Tile<T> q = side == 0 ? both_ : both_.head(n, n);
      if (side == 1) {
        team.load(q, given.vh.transposed());
        team.loaded();
      }
      expand_reflectors(team, shape_, q, side == 0 ? left_.taus : right_taus_, side);
      team.store(side == 0 ? given.u : given.vh.adjoint(), q);
    }
  }

 private:
  static constexpr int kSlots = CyclicMatrix<T>::kSlots;

  /// Leaves its tail in row_, and waits for the block.
  __device__ __forceinline__ void make_right_reflector(const BlockTeam& team,
                                                       const CyclicMatrix<T>& a, int k) const {
    a.at_row(k, [&]<int Place>(Width<Place>) {
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) {
        if (a.has_col(a.col_at(slot))) row_[a.col_at(slot)] = conj(a.entries[slot][Place]);
      }
    });
    team.sync();
    if (a.member.warp() == 0) {
      const Reflection<T> reflection = make_reflector_in_warp(row_.from(k + 1), &row_[k + 1]);
      if (team.rank() == 0) {
        right_taus_[k] = reflection.tau;
        above_[k] = reflection.beta;
      }
    }
    team.sync();
  }

  /// a = a·(I - tau·u·uᴴ), from row and column `head` on. A row is spread over all warps, so its
  /// sum goes through shared memory.
  __device__ __forceinline__ void reflect_rows(const BlockTeam& team, CyclicMatrix<T>& a, int head,
                                               T tau) const {
    typename CyclicMatrix<T>::Row u;
    typename CyclicMatrix<T>::Column column;
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const int j = a.col_at(slot);
      u[slot] = j > head && j < row_.size ? row_[j] : constant<T>(j == head ? 1 : 0);
    }
    a.with_slot_of(head, [&]<int First>(Width<First>) {
      a.for_places(head, [&](int place) {
        column[place] = a.entries[First][place] * u[First];
#pragma unroll
        for (int slot = First + 1; slot < kSlots; ++slot) {
          column[place] = add_product(column[place], a.entries[slot][place], u[slot]);
        }
      });
    });
    a.write(&shares_(0, a.member.group()), head, column);
    team.sync();

    const int top = head & -shape_.stripe_height();
    for (int i = top + team.rank(); i < product_.size; i += team.size()) {
      T sum = constant<T>(0);
#pragma unroll 8
      for (int group = 0; group < shares_.cols; ++group) sum = sum + shares_(i, group);
      product_[i] = sum * tau;
    }
    team.sync();

    a.read(product_.data, head, column);
#pragma unroll
    for (T& entry : u) entry = conj(entry);
    a.with_slot_of(head, [&](auto slots) { a.subtract(slots, head, column, u); });
  }

  CyclicShape shape_;
  /// Holds a, then u, and then the adjoint of vh.
  Tile<T> both_;
  /// Each group's share of a·u.
  Tile<T> shares_;
  VectorView<T> product_;
  CyclicReflectors<T> left_;
  VectorView<T> row_;
  VectorView<T> right_taus_;
  VectorView<V> diagonal_;
  VectorView<V> above_;
};

}  // namespace matstack::detail::cuda
