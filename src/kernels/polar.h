// The kernel for the polar decomposition.
#pragma once

#include "kernels/from_svd.h"
#include "kernels/traits.h"
#include "matstack/detail/polar.h"

namespace matstack::detail {

/// a = u·p for any shape, with p exactly Hermitian. `rotation` comes only with real square
/// matrices: where det(u) would be -1, the least singular value changes sign.
struct PolarProblem {
  Operand a;
  Operand u;
  Operand p;
  Operand status;
  bool rotation;
};

inline namespace MATSTACK_TARGET {

/// A wide matrix is decomposed as its transpose.
template <class T, class Factors>
class PolarSteps {
 public:
  using Problem = PolarProblem;
  static constexpr bool kWithVectors = true;

  MATSTACK_INLINE static Operand input(const Problem& problem) {
    return is_wide(problem) ? problem.a.transposed() : problem.a;
  }

  MATSTACK_INLINE PolarSteps(const Problem& problem, const Factors& factors, Arena& arena)
      : polar_{factors, lay_out_like(factors.u, factors.u.rows, factors.u.cols, arena),
               lay_out_like(factors.u, extent(problem.a.cols), extent(problem.a.cols), arena),
               is_wide(problem)} {}

  [[nodiscard]] MATSTACK_INLINE const Factors& svd() const { return polar_.svd; }

  template <AnyTeam Team>
  MATSTACK_INLINE void load(const Team& /*team*/, const Problem& /*problem*/) const {}

  template <AnyTeam Team>
  MATSTACK_INLINE void finish(const Team& team, const Problem& problem) const {
    const RealOf<T> status = polar_.decompose(team, problem.rotation);
    team.store(polar_.wide ? problem.u.transposed() : problem.u, polar_.u);
    team.store(problem.p, polar_.p);
    team.store_index(problem.status, status);
  }

 private:
  MATSTACK_INLINE static bool is_wide(const Problem& problem) {
    return extent(problem.a.rows) < extent(problem.a.cols);
  }

  Polar<T, Factors> polar_;
};

template <class T>
using PolarKernel = FromSvdKernel<T, PolarSteps>;

template <class T, int N>
class UnrolledPolarKernel {
 public:
  using Problem = PolarProblem;
  static constexpr int kHeldRegisters = unrolled_registers<T>(N, 2);

  MATSTACK_INLINE UnrolledPolarKernel(const Problem& /*problem*/, Arena& arena)
      : polar_{lay_out_unrolled_svd<T, N>(true, arena)} {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(polar_.svd.input(), problem.a);
    team.loaded();
    const RealOf<T> status = polar_.decompose(team, problem.rotation);
    team.store(problem.u, polar_.u());
    team.store(problem.p, polar_.p());
    team.store_index(problem.status, status);
  }

 private:
  UnrolledPolar<T, N> polar_;
};

template <>
struct Traits<PolarProblem> {
  template <class T>
  using Kernel = PolarKernel<T>;
  template <class T, int N>
  using Unrolled = UnrolledPolarKernel<T, N>;
  static constexpr Routes kRoutes{
      .unrolled = true, .from_svd = true, .small_teams = true, .rotated_sides = 2};
  static constexpr Footprint footprint(const PolarProblem& p) { return footprint_of(p.a, 15, p.p); }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
