// The norms that are sums of elements, as from LAPACK's lange. NaN and infinity pass through.
#pragma once

#include "matstack/detail/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Sums in runs of a fixed length, and then the runs, so that a long sum loses few digits.
template <class V, class Term>
MATSTACK_INLINE V sum_in_runs(int first, int count, int step, Term term) {
  constexpr int kRun = 256;
  V total(0);
  for (int i = first; i < count;) {
    V run(0);
    for (int taken = 0; taken < kRun && i < count; ++taken, i += step) run = run + term(i);
    total = total + run;
  }
  return total;
}

template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> frobenius_norm(const Team& team, Tile<T> a) {
  using V = RealOf<T>;
  const Tile<T> tall = a.transposed_if(a.rows < a.cols);
  const V largest = largest_magnitude(team, a);
  const V scale = scale_to_quarter(largest);
  const V share = sum_in_runs<V>(team.rank(), tall.rows, team.size(), [&](int i) {
    return sum_in_runs<V>(0, tall.cols, 1, [&](int j) { return abs2(tall(i, j) * scale); });
  });
  return sqrt(team_sum(team, share)) / scale;
}

/// The largest sum of magnitudes down a column, or the least.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> extreme_column_sum(const Team& team, Tile<T> a, bool least) {
  using V = RealOf<T>;
  const V sign(least ? -1 : 1);
  V extreme(-Limits<V>::infinity);
  V total(0);
  for_each(team, a.cols, [&](int j) {
    const V sum = sum_in_runs<V>(0, a.rows, 1, [&](int i) { return modulus(a(i, j)); });
    extreme = max(extreme, sign * sum);
    total = total + sum;
  });
  const auto spoilt = is_nan(team_sum(team, total));
  return select(spoilt, not_a_number<V>(), abs(team_max(team, extreme)));
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
