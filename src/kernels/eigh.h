// The kernel for Hermitian eigenproblems.
#pragma once

#include "kernels/diagonals.h"
#include "kernels/traits.h"
#include "kernels/unrolled_size.h"
#include "matstack/detail/eigh.h"
#include "matstack/detail/unrolled_eigh.h"

namespace matstack::detail {

/// a·v = λ·b·v, ascending, with vᴴ·b·v = I. `b` and `vectors` may be absent. Triangles
/// and statuses are as for a CholeskyProblem.
struct EighProblem {
  Operand a;
  Operand b;
  Operand values;
  Operand vectors;
  Operand status;
};

inline namespace MATSTACK_TARGET {

template <AnyTeam Team, class T>
MATSTACK_INLINE void store_eigh(const Team& team, const EighProblem& problem,
                                VectorView<RealOf<T>> values, Tile<T> vectors, RealOf<T> status) {
  team.store(problem.values, values.as_column());
  team.store_index(problem.status, status);
  if (problem.vectors.present()) team.store(problem.vectors, vectors);
}

template <class T>
class EighKernel {
 public:
  using Problem = EighProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE EighKernel(const Problem& problem, Arena& arena)
      : b_(arena.tile<T>(extent(problem.b.rows), extent(problem.b.rows))),
        eigh_(lay_out(extent(problem.a.rows), arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(eigh_.a, problem.a);
    if (problem.b.present()) team.load(b_, problem.b);
    team.loaded();
    const V status = eigh_.decompose(team, problem.vectors.present(), b_);
    store_eigh(team, problem, eigh_.values(), eigh_.a, status);
  }

 private:
  MATSTACK_INLINE static Eigh<T> lay_out(int n, Arena& arena) {
    return {arena.tile<T>(n, n), arena.vector<T>(n), arena.vector<T>(n),
            lay_out_diagonals<Tridiagonal<V>>(n, arena)};
  }

  Tile<T> b_;
  Eigh<T> eigh_;
};

/// Without a `b`.
template <class T, int N>
class UnrolledEighKernel {
 public:
  using Problem = EighProblem;
  static constexpr int kHeldRegisters = unrolled_registers<T>(N, 1);

  MATSTACK_INLINE UnrolledEighKernel(const Problem& /*problem*/, Arena& arena)
      : eigh_{arena.tile<T>(N, N), arena.vector<RealOf<T>>(N)} {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(eigh_.a, problem.a);
    team.loaded();
    const RealOf<T> status = eigh_.decompose(team, problem.vectors.present());
    store_eigh(team, problem, eigh_.values(), eigh_.a, status);
  }

 private:
  UnrolledEigh<T, N> eigh_;
};

template <>
struct Traits<EighProblem> {
  template <class T>
  using Kernel = EighKernel<T>;
  template <class T, int N>
  using Unrolled = UnrolledEighKernel<T, N>;
  static bool is_plain(const EighProblem& p) { return !p.b.present(); }
  static constexpr Routes kRoutes{
      .unrolled = true, .per_core = true, .blocks = true, .small_teams = true, .rotated_sides = 1};
  static constexpr Footprint footprint(const EighProblem& p) { return footprint_of(p.a, 8); }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
