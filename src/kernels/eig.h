// The kernel for general eigenproblems.
#pragma once

#include "kernels/results.h"
#include "kernels/traits.h"
#include "matstack/detail/eig.h"

namespace matstack::detail {

/// Both outputs are complex whatever `a` is, and `vectors` may be absent. Vectors have unit norm.
/// A real matrix's results are exactly real, or come in exact conjugate pairs.
struct EigProblem {
  Operand a;
  Operand values;
  Operand vectors;
  Operand status;
};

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

template <>
struct Traits<EigProblem> {
  template <class T>
  using Kernel = EigKernel<T>;
  static constexpr Routes kRoutes{
      .per_core = true, .tiles_in_blocks = BlockWork::lines, .small_teams = true};
  static constexpr Footprint footprint(const EigProblem& p) { return footprint_of(p.a, 40); }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
