// The polar decomposition, from the SVD.
#pragma once

#include "kernels/results.h"
#include "kernels/svd.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
class PolarKernel {
 public:
  using Problem = PolarProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE PolarKernel(const Problem& problem, Arena& arena)
      : svd_(SvdTiles<T>::thin(problem.a, arena)),
        u_(arena.tile<T>(svd_.u.rows, svd_.u.cols)),
        p_(arena.tile<T>(extent(problem.p.rows), extent(problem.p.rows))) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const bool wide = problem.a.rows < problem.a.cols;
    team.load(svd_.input(), wide ? problem.a.transposed() : problem.a);
    team.loaded();
    const auto [exponent, status, orientation] = svd_.decompose(team);
    const VectorView<V> s = svd_.values();
    if (problem.rotation) turn_over_least_pair(team, orientation);

    multiply(team, u_, svd_.u, svd_.vh);
    store_result(team, wide ? problem.u.transposed() : problem.u, u_, status);

    const Tile<T> vh = wide ? svd_.u.transposed() : svd_.vh;
    for_each(team, p_.rows, [&](int i) {
      for (int j = 0; j <= i; ++j) {
        T sum = constant<T>(0);
        for (int k = 0; k < s.size; ++k) sum = add_product(sum, conj(vh(k, i)) * s[k], vh(k, j));
        p_(i, j) = sum;
      }
    });
    mirror_lower(team, p_);
    rescale(team, p_, -exponent);
    store_result(team, problem.p, p_, status);
    team.store_index(problem.status, status);
  }

 private:
  /// Multiplies the least singular value and its left vector by `sign`.
  template <class Team>
  MATSTACK_INLINE void turn_over_least_pair(const Team& team, V sign) const {
    const int last = svd_.u.cols - 1;
    for_each(team, svd_.u.rows, [&](int i) {
      svd_.u(i, last) = svd_.u(i, last) * sign;
      if (i == 0) svd_.values()[last] = svd_.values()[last] * sign;
    });
  }

  SvdTiles<T> svd_;
  Tile<T> u_;
  Tile<T> p_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
