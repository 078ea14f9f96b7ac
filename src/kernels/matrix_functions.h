// The kernels for the exponential, and for any function of a Hermitian matrix. The other functions
// of general matrices are in schur.h.
#pragma once

#include "kernels/given_number.h"
#include "kernels/results.h"
#include "kernels/traits.h"
#include "matstack/detail/expm.h"
#include "matstack/detail/scalar_functions.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {

/// A result that overflows is not a failure, and holds infinities or NaN.
struct ExpmProblem {
  Operand a;
  Operand result;
  Operand status;
};

/// a·f(values)·aᴴ, exactly Hermitian, from the vectors `a` and the other outputs of an EighProblem.
/// `result` may be `a`, and `status` may be `earlier_status`.
struct SpectralProblem {
  Operand a;
  Operand values;
  Operand earlier_status;
  Operand result;
  Operand status;
  GivenNumber p;
  MatrixFunction function;
};

inline namespace MATSTACK_TARGET {

template <class T>
class ExpmKernel {
 public:
  using Problem = ExpmProblem;

  MATSTACK_INLINE ExpmKernel(const Problem& problem, Arena& arena)
      : expm_(lay_out(extent(problem.a.rows), arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(expm_.a, problem.a);
    team.loaded();
    const RealOf<T> status = expm_.exponentiate(team);
    team.store(problem.result, expm_.result);
    team.store_index(problem.status, status);
  }

 private:
  /// The factors of most products come first, in case only some tiles fit on chip.
  MATSTACK_INLINE static Expm<T> lay_out(int n, Arena& arena) {
    const Tile<T> result = arena.tile<T>(n, n);
    const Tile<T> cube = arena.tile<T>(n, n);
    const Tile<T> product = arena.tile<T>(n, n);
    return {arena.tile<T>(n, n),       arena.tile<T>(n, n), cube, product, result,
            arena.vector<RealOf<T>>(n)};
  }

  Expm<T> expm_;
};

/// A constant N needs a team of one.
template <class T, int N = kDynamic>
class SpectralKernel {
 public:
  using Problem = SpectralProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE SpectralKernel(const Problem& problem, Arena& arena)
      : values_(arena.vector<V>(N == kDynamic ? extent(problem.a.rows) : N)),
        vectors_(arena.tile<T>(values_.size, values_.size)),
        weighted_(arena.tile<T>(N == kDynamic ? values_.size : 0, values_.size)),
        result_(N == kDynamic ? arena.tile<T>(values_.size, values_.size) : vectors_),
        earlier_(arena.vector<V>(1)),
        p_(arena) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const int n = values_.size;
    team.load(vectors_, problem.a);
    team.load(values_.as_column(), problem.values);
    if (problem.earlier_status.present()) team.load_indices(earlier_, problem.earlier_status);
    p_.load(team, problem.p);
    team.loaded();
    const V earlier = problem.earlier_status.present() ? earlier_[0] : V(0);
    const SpectralMap<V> map(problem.function, p_.value(problem.p), values_[0], values_[n - 1], n);
    V own(0);
    for_each(team, n, [&](int k) {
      own = select(map.fails_at(values_[k]), V(kStatusNoPrincipalValue), own);
      values_[k] = map(values_[k]);
    });
    const V status = first_failure(earlier, team_min(team, own));
    if constexpr (N == kDynamic) {
      for_each(team, vectors_,
               [&](int i, int k) { weighted_(k, i) = conj(vectors_(i, k)) * values_[k]; });
      multiply_by_blocks(team, result_, vectors_, weighted_);
      mirror_lower(team, result_);
    } else {
      multiply_in_registers();
    }
    // Without a status, the NaN in a failed matrix's vectors still marks it.
    store_result(team, problem.result, result_, status);
    team.store_index(problem.status, status);
  }

 private:
  MATSTACK_INLINE void multiply_in_registers() const {
    T v[N][N];
    MATSTACK_UNROLL
    for (int at = 0; at < N * N; ++at) v[at / N][at % N] = vectors_(at / N, at % N);
    MATSTACK_UNROLL
    for (int at = 0; at < N * N; ++at) {
      const int i = at / N;
      const int j = at % N;
      if (j > i) continue;
      T sum = constant<T>(0);
      MATSTACK_UNROLL
      for (int k = 0; k < N; ++k) sum = add_product(sum, v[i][k] * values_[k], conj(v[j][k]));
      result_(j, i) = conj(sum);
      result_(i, j) = i == j ? T(real(sum)) : sum;
    }
  }

  VectorView<V> values_;
  Tile<T> vectors_;
  Tile<T> weighted_;
  Tile<T> result_;
  VectorView<V> earlier_;
  NumberTile<V> p_;
};

template <>
struct Traits<ExpmProblem> {
  template <class T>
  using Kernel = ExpmKernel<T>;
  static constexpr Routes kRoutes{.tiles_in_blocks = BlockWork::elements, .small_teams = true};
  static constexpr Footprint footprint(const ExpmProblem& p) { return footprint_of(p.a, 10); }
};

template <>
struct Traits<SpectralProblem> {
  template <class T>
  using Kernel = SpectralKernel<T>;
  template <class T, int N>
  using Unrolled = SpectralKernel<T, N>;
  static constexpr Routes kRoutes{.unrolled = true, .tiles_in_blocks = BlockWork::elements};
  static constexpr Footprint footprint(const SpectralProblem& p) { return footprint_of(p.a, 1); }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
