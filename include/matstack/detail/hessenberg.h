// Reduction to upper Hessenberg form by reflectors, as in LAPACK's gehd2.
#pragma once

#include "matstack/detail/householder.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// h = Qᴴ·h·Q, with a real subdiagonal. Q's reflectors are left below that.
template <AnyTeam Team, class T>
MATSTACK_HD void reduce_to_hessenberg(const Team& team, Tile<T> h, VectorView<T> taus,
                                      VectorView<T> work) {
  for (int k = 0; k + 1 < h.rows; ++k) {
    const VectorView<T> v = h.col(k).from(k + 1);
    const Reflection<T> reflection = make_reflector<Tail::graded>(team, v);
    for_each(team, v.size, [&](int i) { work[i] = conj(v[i]); });
    if (team.rank() == 0) {
      v[0] = T(reflection.beta);
      taus[k] = reflection.tau;
    }
    reflect(team, v, conj(reflection.tau), h.from(k + 1, k + 1));
    reflect(team, work.head(v.size), reflection.tau, h.from(0, k + 1).transposed());
  }
}

/// x = Q·x, or Qᴴ·x, from what reduce_to_hessenberg() left.
template <AnyTeam Team, class T>
MATSTACK_INLINE void apply_hessenberg_basis(const Team& team, Tile<T> h, VectorView<T> taus,
                                            bool adjoint, VectorView<T> x) {
  for (int step = 0; step + 1 < h.rows; ++step) {
    const int k = adjoint ? step : h.rows - 2 - step;
    const VectorView<T> v = h.col(k).from(k + 1);
    const VectorView<T> rest = x.from(k + 1);
    const auto element = [&](int i) { return i == 0 ? constant<T>(1) : v[i]; };
    T sum = constant<T>(0);
    for_each(team, v.size, [&](int i) { sum = add_product(sum, conj(element(i)), rest[i]); });
    const T weight = team_sum(team, sum) * (adjoint ? conj(taus[k]) : taus[k]);
    for_each(team, v.size, [&](int i) { rest[i] = sub_product(rest[i], element(i), weight); });
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
