// Cholesky's factor alone. It is so little work that the shared kernel's passes over the upper
// triangle would take as long, so this one only writes zeros there.
#pragma once

#include "kernels/cholesky.h"
#include "kernels/results.h"
#include "matstack/detail/cholesky.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T, int N>
class PackedCholeskyKernel {
 public:
  using Problem = CholeskyProblem;
  using V = RealOf<T>;

  PackedCholeskyKernel(const Problem& problem, Arena& arena)
      : a_(arena.tile<T>(extent(problem.a.rows), extent(problem.a.rows))) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<T, N, N> a = with_constant_pitch();
    team.load(a, problem.a);
    for (int k = 0; k < a.rows; ++k) a(k, k) = T(real(a(k, k)));
    auto [exponent, status] = eliminate_cholesky<Above::zeros>(team, a);
    finish_result(team, a, -exponent, status);
    team.store(problem.factor, a);
    if (any(!is_zero(status))) {
      // Only now is it worth looking for values that are not finite.
      team.load(a, problem.a);
      status = first_failure(mirror_and_check(team, a), status);
    }
    team.store_index(problem.status, status);
  }

 private:
  /// The arena pads no row that is this short.
  [[nodiscard]] MATSTACK_INLINE Tile<T, N, N> with_constant_pitch() const {
    if constexpr (N == kDynamic) {
      return a_;
    } else {
      return Tile<T, N, N>(a_.data);
    }
  }

  Tile<T> a_;
};

template <class T>
using AnyCholeskyKernel = PackedCholeskyKernel<T, kDynamic>;

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
