// Cholesky's factor alone. It is so little work that the shared kernel's passes over the upper
// triangle would take as long, so this one only writes zeros there.
#pragma once

#include "kernels/problems.h"
#include "kernels/results.h"
#include "matstack/detail/products.h"
#include "matstack/detail/scaling.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// An N of 0 is any size. Others are unrolled.
template <class T, int N>
class PackedCholeskyKernel {
 public:
  using Problem = CholeskyProblem;
  using V = RealOf<T>;

  PackedCholeskyKernel(const Problem& problem, Arena& arena)
      : a_(arena.tile<T>(extent(problem.a.rows), extent(problem.a.rows))) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<T> a = N > 0 ? Tile<T>{a_.data, N, N, N, 1} : a_;
    team.load(a, problem.a);
    for (int k = 0; k < a.rows; ++k) a(k, k) = T(real(a(k, k)));
    // The diagonal of a positive definite matrix bounds the rest of it.
    const V exponent = half_exponent(safe_exponent(team, a.diagonal().as_column()));
    rescale(team, a, exponent + exponent);
    V status(0);
    if constexpr (N > 0) {
      MATSTACK_UNROLL
      for (int k = 0; k < N; ++k) factor_column(a, k, status);
    } else {
      for (int k = 0; k < a.rows; ++k) factor_column(a, k, status);
    }
    rescale(team, a, -exponent);
    store_result(team, problem.factor, a, status);
    if (any(!is_zero(status))) {
      // Anything not finite makes some pivot fail, so only now is it worth looking for.
      team.load(a, problem.a);
      mirror_lower(team, a);
      status = select(has_non_finite(team, a), V(kStatusNonFinite), status);
    }
    team.store_index(problem.status, status);
  }

 private:
  MATSTACK_INLINE static void factor_column(Tile<T> a, int k, V& status) {
    const VectorView<T> column = a.col(k).from(k);
    const auto step = [](T sum, T own, T other) { return sub_product(sum, other, conj(own)); };
    if constexpr (N > 0) {
      MATSTACK_UNROLL
      for (int i = k; i < N; ++i) {
        MATSTACK_UNROLL
        for (int j = 0; j < k; ++j) a(i, k) = step(a(i, k), a(k, j), a(i, j));
      }
    } else {
      combine_rows(
          Solo{}, a.row(k).head(k), a.from(k, 0).transposed(), [&](int i) { return column[i]; },
          step, [&](int i, T sum) { column[i] = sum; });
    }
    const V square = real(column[0]);
    const auto usable = (square > V(0)) & (square < V(Limits<V>::infinity));
    status = first_failure(status, select(usable, V(0), index_lane<V>(k + 1)));
    const V root = sqrt(select(usable, square, V(1)));
    const V scale = V(1) / root;
    column[0] = T(root);
    for (int i = 1; i < column.size; ++i) {
      column[i] = column[i] * scale;
      a(k, k + i) = constant<T>(0);
    }
  }

  Tile<T> a_;
};

template <class T>
using AnyCholeskyKernel = PackedCholeskyKernel<T, 0>;

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
