// The kernel for general eigenproblems.
#pragma once

#include "kernels/problems.h"
#include "kernels/results.h"
#include "matstack/detail/eig.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
class EigKernel {
 public:
  using Problem = EigProblem;
  using V = RealOf<T>;
  using C = Complex<V>;

  MATSTACK_INLINE EigKernel(const Problem& problem, Arena& arena)
      : tiles_(lay_out(extent(problem.a.rows), problem.vectors.present(), arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const auto [exponent, status] = tiles_.decompose(team, [&](Tile<T> a) {
      team.load(a, problem.a);
      team.loaded();
    });
    tiles_.finish(team, exponent);
    if (problem.vectors.present()) store_result(team, problem.vectors, tiles_.vectors(), status);
    store_result(team, problem.values, tiles_.values.as_column(), status);
    team.store_index(problem.status, status);
  }

 private:
  MATSTACK_INLINE static Eig<T> lay_out(int n, bool with_vectors, Arena& arena) {
    return {arena.tile<C>(n + 1, n + 1),
            arena.tile<C>(with_vectors ? n : 0, n + 1),
            arena.tile<C>(Eig<T>::work_rows(with_vectors), n, n, alignof(C)),
            arena.vector<C>(n),
            {arena.vector<V>(n), arena.vector<V>(n)}};
  }

  Eig<T> tiles_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
