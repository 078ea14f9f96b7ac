// The kernels for the exponential, and for any function of a Hermitian matrix. The other functions
// of general matrices are in schur.h.
#pragma once

#include "kernels/eigh.h"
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

/// Those two problems in turn, which a back end may make one. `values` is scratch.
struct HermitianFunctionProblem {
  Operand a;
  Operand values;
  Operand result;
  Operand status;
  double p;
  MatrixFunction function;

  [[nodiscard]] EighProblem decomposition() const { return {a, {}, values, result, status}; }
  [[nodiscard]] SpectralProblem mapping() const {
    return {result, values, status, result, status, {p, {}}, function};
  }
};

inline namespace MATSTACK_TARGET {

/// With `WideRows`, rows are an odd multiple of 32 bytes apart, which suits a GPU's widest loads.
template <class T, bool WideRows = false>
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
    const auto square = [&] {
      constexpr int kUnit = WideRows ? 32 / sizeof(T) : 1;
      if (!WideRows) return arena.tile<T>(n, n);
      return arena.tile<T>(n, n, ((n + kUnit - 1) / kUnit | 1) * kUnit, 16);
    };
    const Tile<T> result = square();
    const Tile<T> cube = square();
    const Tile<T> product = square();
    return {square(), square(), cube, product, result, arena.vector<RealOf<T>>(n)};
  }

  Expm<T> expm_;
};

/// A constant N needs a team of one.
template <class T, int N = kDynamic>
class Spectrum {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE Spectrum(std::int64_t order, Arena& arena)
      : values_(arena.vector<V>(N == kDynamic ? extent(order) : N)),
        vectors_(arena.tile<T>(values_.size, values_.size)),
        weighted_(arena.tile<T>(N == kDynamic ? values_.size : 0, values_.size)),
        result_(N == kDynamic ? arena.tile<T>(values_.size, values_.size) : vectors_) {}

  [[nodiscard]] MATSTACK_INLINE VectorView<V> values() const { return values_; }
  [[nodiscard]] MATSTACK_INLINE Tile<T> vectors() const { return vectors_; }

  /// `earlier` is the status of the decomposition.
  template <AnyTeam Team, class Problem>
  MATSTACK_INLINE void store_function(const Team& team, const Problem& problem, V p,
                                      V earlier) const {
    const int n = values_.size;
    const SpectralMap<V> map(problem.function, p, values_[0], values_[n - 1], n);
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
};

template <class T, int N = kDynamic>
class SpectralKernel {
 public:
  using Problem = SpectralProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE SpectralKernel(const Problem& problem, Arena& arena)
      : spectrum_(problem.a.rows, arena), earlier_(arena.vector<V>(1)), p_(arena) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(spectrum_.vectors(), problem.a);
    team.load(spectrum_.values().as_column(), problem.values);
    if (problem.earlier_status.present()) team.load_indices(earlier_, problem.earlier_status);
    p_.load(team, problem.p);
    team.loaded();
    const V earlier = problem.earlier_status.present() ? earlier_[0] : V(0);
    spectrum_.store_function(team, problem, p_.value(problem.p), earlier);
  }

 private:
  Spectrum<T, N> spectrum_;
  VectorView<V> earlier_;
  NumberTile<V> p_;
};

/// For a team of one.
template <class T, int N>
class UnrolledHermitianFunctionKernel {
 public:
  using Problem = HermitianFunctionProblem;
  using V = RealOf<T>;
  static constexpr int kHeldRegisters = UnrolledEighKernel<T, N>::kHeldRegisters;

  MATSTACK_INLINE UnrolledHermitianFunctionKernel(const Problem& /*problem*/, Arena& arena)
      : spectrum_(N, arena) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const UnrolledEigh<T, N> eigh{spectrum_.vectors(), spectrum_.values()};
    team.load(eigh.a, problem.a);
    team.loaded();
    const V status = eigh.decompose(team, /*with_vectors=*/true);
    spectrum_.store_function(team, problem, static_cast<V>(problem.p), status);
  }

 private:
  Spectrum<T, N> spectrum_;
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
