// LU of the smallest sizes, unrolled so that a whole matrix stays in one lane's registers.
#pragma once

#include "kernels/lu.h"
#include "kernels/results.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

inline constexpr int kMostUnrolledSize = 4;

template <class T, int N>
class UnrolledLu {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE UnrolledLu(Tile<T> a, bool pivoting) {
    MATSTACK_UNROLL
    for (int i = 0; i < N * N; ++i) lu[i / N][i % N] = a(i / N, i % N);
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      swaps[k] = index_lane<V>(k);
      if (pivoting) bring_up_pivot(k);
      const Eliminator<T> eliminator(lu[k][k]);
      pivots_[k] = eliminator.divisor();
      MATSTACK_UNROLL
      for (int i = k + 1; i < N; ++i) {
        lu[i][k] = eliminator.multiplier(lu[i][k]);
        MATSTACK_UNROLL
        for (int j = k + 1; j < N; ++j) lu[i][j] = sub_product(lu[i][j], lu[i][k], lu[k][j]);
      }
    }
  }

  /// The first zero pivot. A NaN anywhere reaches the last one, and is no failure.
  [[nodiscard]] MATSTACK_INLINE V status() const {
    V first(0);
    MATSTACK_UNROLL
    for (int k = N - 1; k >= 0; --k) first = select(is_zero(lu[k][k]), index_lane<V>(k + 1), first);
    return select(is_nan(lu[N - 1][N - 1]), V(0), first);
  }

  /// x = P·x.
  template <class Element>
  MATSTACK_INLINE void permute(Element (&x)[N]) const {
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      MATSTACK_UNROLL
      for (int i = k + 1; i < N; ++i) exchange_if(swaps[k] == index_lane<V>(i), x[k], x[i]);
    }
  }

  /// `result` = U⁻¹·L⁻¹·x.
  MATSTACK_INLINE void substitute(T (&x)[N], VectorView<T> result) const {
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      MATSTACK_UNROLL
      for (int i = k + 1; i < N; ++i) x[i] = sub_product(x[i], lu[i][k], x[k]);
    }
    MATSTACK_UNROLL
    for (int k = N - 1; k >= 0; --k) {
      result[k] = x[k] = pivots_[k].divide(x[k]);
      MATSTACK_UNROLL
      for (int i = 0; i < k; ++i) x[i] = sub_product(x[i], lu[i][k], x[k]);
    }
  }

  T lu[N][N];
  V swaps[N];

 private:
  template <class Element>
  MATSTACK_INLINE static void exchange_if(MaskOf<V> mask, Element& x, Element& y) {
    const Element held = x;
    x = select(mask, y, x);
    y = select(mask, held, y);
  }

  MATSTACK_INLINE void bring_up_pivot(int k) {
    V best = abs1(lu[k][k]);
    MATSTACK_UNROLL
    for (int i = k + 1; i < N; ++i) {
      swaps[k] = select(abs1(lu[i][k]) > best, index_lane<V>(i), swaps[k]);
      best = max(best, abs1(lu[i][k]));
    }
    MATSTACK_UNROLL
    for (int i = k + 1; i < N; ++i) {
      MATSTACK_UNROLL
      for (int j = 0; j < N; ++j) exchange_if(swaps[k] == index_lane<V>(i), lu[k][j], lu[i][j]);
    }
  }

  Divisor<T> pivots_[N];
};

// The teams of these kernels have one member.

template <class T, int N>
class UnrolledSolveKernel {
 public:
  using Problem = SolveProblem;

  MATSTACK_INLINE UnrolledSolveKernel(const Problem& problem, Arena& arena)
      : a_(arena.tile<T>(N, N)),
        b_(arena.tile<T>(N, extent(problem.b.cols))),
        work_(equilibration_work<RealOf<T>>(arena, N)) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.load(b_, problem.b);
    team.loaded();
    const RealOf<T> b_exponent = equilibrate(team, b_.transposed());
    const RealOf<T> exponent =
        equilibrate_system(team, a_, b_, work_).solution_exponent() - b_exponent;
    const UnrolledLu<T, N> factors(a_, problem.pivot);
    MATSTACK_NO_UNROLL
    for (int j = 0; j < b_.cols; ++j) {
      T x[N];
      MATSTACK_UNROLL
      for (int i = 0; i < N; ++i) x[i] = b_(i, j);
      factors.permute(x);
      factors.substitute(x, b_.col(j));
    }
    store_solution(team, problem, b_, exponent, factors.status());
  }

 private:
  Tile<T> a_;
  Tile<T> b_;
  Tile<RealOf<T>> work_;
};

template <class T, int N>
class UnrolledInverseKernel {
 public:
  using Problem = SolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE UnrolledInverseKernel(const Problem& /*problem*/, Arena& arena)
      : a_(arena.tile<T>(N, N)), work_(equilibration_work<V>(arena, N)) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    const Equilibration<V> scaling = equilibrate_system(team, a_, {}, work_);
    const UnrolledLu<T, N> factors(a_, problem.pivot);
    V origins[N];
    MATSTACK_UNROLL
    for (int i = 0; i < N; ++i) origins[i] = index_lane<V>(i);
    factors.permute(origins);
    for (int j = 0; j < N; ++j) {
      T x[N];
      MATSTACK_UNROLL
      for (int i = 0; i < N; ++i) x[i] = T(select(origins[i] == index_lane<V>(j), V(1), V(0)));
      factors.substitute(x, a_.col(j));
    }
    store_inverse(team, problem, a_, scaling, factors.status());
  }

 private:
  Tile<T> a_;
  Tile<V> work_;
};

/// In the form that FactorKernel expects.
template <class T, int N>
class UnrolledFactors : public TileFactors<T> {
 public:
  MATSTACK_INLINE UnrolledFactors(int /*n*/, Arena& arena) : TileFactors<T>(N, arena) {}

  template <class Team>
  MATSTACK_INLINE Equilibration<RealOf<T>> factor(const Team& team, bool pivoting, Tile<T> b,
                                                  Tile<RealOf<T>> work) const {
    const Tile<T> a = this->input();
    const auto scaling = equilibrate_system(team, a, b, work);
    const UnrolledLu<T, N> factors(a, pivoting);
    MATSTACK_UNROLL
    for (int i = 0; i < N * N; ++i) a(i / N, i % N) = factors.lu[i / N][i % N];
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) this->swaps()[k] = factors.swaps[k];
    return scaling;
  }
};

/// Calls `use(Width<n>)`, for an n from `Size` to kMostUnrolledSize.
template <int Size = 1, class Use>
auto with_unrolled_size(std::int64_t n, const Use& use) {
  if constexpr (Size < kMostUnrolledSize) {
    if (n > Size) return with_unrolled_size<Size + 1>(n, use);
  }
  return use(Width<Size>{});
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
