// The kernels for the Schur form, and for what follows from it.
#pragma once

#include "kernels/given_number.h"
#include "kernels/results.h"
#include "kernels/traits.h"
#include "matstack/detail/schur_form.h"
#include "matstack/detail/sylvester.h"
#include "matstack/detail/triangular_functions.h"

namespace matstack::detail {

/// a = z·t·zᴴ. A real `t` has a standard 2×2 block for each pair of complex eigenvalues.
struct SchurProblem {
  Operand a;
  Operand t;
  Operand z;
  Operand status;
};

/// The logarithm, the square root or a power. All matrices have the same `p`.
struct SchurFunctionProblem {
  Operand a;
  Operand result;
  Operand status;
  GivenNumber p;
  MatrixFunction function;
};

/// a·x + x·b = q. The status is positive where `a` and -b have exactly the same eigenvalue.
struct SylvesterProblem {
  Operand a;
  Operand b;
  Operand q;
  Operand x;
  Operand status;
};

inline namespace MATSTACK_TARGET {

template <class T, class E>
MATSTACK_INLINE SchurForm<T, E> lay_out_schur(int n, Arena& arena) {
  const Tile<T> work = arena.tile<T>(2, n, n, alignof(T));
  const Tile<RealOf<T>> reals = arena.tile<RealOf<T>>(3, n, n, alignof(RealOf<T>));
  return {arena.tile<E>(n + 1, n + 1), arena.tile<E>(n, n + 1), work, reals};
}

/// Stores 2^exponent times a result, whose zeros may have changed sign on behalf of other lanes.
template <AnyTeam Team, class T>
MATSTACK_INLINE void store_scaled(const Team& team, const Operand& to, Tile<T> tile,
                                  RealOf<T> exponent, RealOf<T> status) {
  rescale(team, tile, exponent);
  for_each(team, tile, [&](int i, int j) { tile(i, j) = without_negative_zero(tile(i, j)); });
  store_result(team, to, tile, status);
}

template <class T>
class SchurKernel {
 public:
  using Problem = SchurProblem;

  MATSTACK_INLINE SchurKernel(const Problem& problem, Arena& arena)
      : form_(lay_out_schur<T, T>(extent(problem.a.rows), arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(form_.prepare(team), problem.a);
    team.loaded();
    const auto [exponent, status] = form_.decompose(team);
    store_scaled(team, problem.t, form_.t(), -exponent, status);
    store_scaled(team, problem.z, form_.z(), RealOf<T>(0), status);
    team.store_index(problem.status, status);
  }

 private:
  SchurForm<T, T> form_;
};

template <class T>
class SchurFunctionKernel {
 public:
  using Problem = SchurFunctionProblem;
  using V = RealOf<T>;
  using C = Complex<V>;

  MATSTACK_INLINE SchurFunctionKernel(const Problem& problem, Arena& arena)
      : p_(arena),
        excess_(arena.line<C>(extent(problem.a.rows))),
        form_(lay_out_schur<T, C>(excess_.size, arena)),
        result_(arena.tile<C>(excess_.size, excess_.size)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<C> t = form_.t();
    const Tile<C> z = form_.z();
    team.load(form_.prepare(team), problem.a);
    p_.load(team, problem.p);
    team.loaded();
    const Normalised<V> given = form_.decompose(team);
    // The spare triangle is the one below t's diagonal.
    const Tile<C> spare = form_.padded_t.from(1, 0).head(t.rows, t.cols).transposed();
    const FunctionOutcome<V> outcome =
        TriangularFunction<V>{t, spare, result_, excess_, form_.reals.row(0)}.evaluate(
            team, problem.function, p_.value(problem.p), given, !kIsComplex<T>);
    multiply_by_blocks(team, t, z, result_);
    conjugate(team, z);
    multiply_by_blocks(team, result_, t, z.transposed());
    for_each(team, t.rows, [&](int i) { result_(i, i) = result_(i, i) + C(outcome.shift); });
    store_scaled(team, problem.result, form_.in_own_type(result_), -outcome.exponent,
                 outcome.status);
    team.store_index(problem.status, outcome.status);
  }

 private:
  NumberTile<V> p_;
  VectorView<C> excess_;
  SchurForm<T, C> form_;
  Tile<C> result_;
};

template <class T>
class SylvesterKernel {
 public:
  using Problem = SylvesterProblem;
  using V = RealOf<T>;
  using C = Complex<V>;

  MATSTACK_INLINE SylvesterKernel(const Problem& problem, Arena& arena)
      : a_(lay_out_schur<T, C>(extent(problem.a.rows), arena)),
        b_(lay_out_schur<T, C>(extent(problem.b.rows), arena)),
        x_(arena.tile<C>(extent(problem.q.rows), extent(problem.q.cols))),
        spare_(arena.tile<C>(x_.rows, x_.cols)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<T> own = a_.in_own_type(x_);
    for_each(team, x_, [&](int i, int j) { x_(i, j) = constant<C>(0); });
    team.load(a_.prepare(team), problem.a);
    team.load(b_.prepare(team), problem.b);
    team.load(own, problem.q);
    team.loaded();
    V status = select(has_non_finite(team, own), V(kStatusNonFinite), V(0));
    const V of_q = equilibrate(team, own);
    V of_a(0);
    V of_b(0);
    MATSTACK_NO_UNROLL
    for (int side = 0; side < 2; ++side) {
      const SchurForm<T, C> form = side == 0 ? a_ : b_;
      const Normalised<V> outcome = form.decompose(team);
      status = first_failure(status, outcome.status);
      of_a = of_b;
      of_b = outcome.exponent;
    }
    const V common = min(of_a, of_b);
    rescale(team, a_.t(), common - of_a);
    rescale(team, b_.t(), common - of_b);

    // The first turn takes q to the Schur bases, and the second takes x back.
    MATSTACK_NO_UNROLL
    for (int turn = 0; turn < 2; ++turn) {
      conjugate(team, a_.z());
      multiply_by_blocks(team, spare_, a_.z().transposed_if(turn == 0), x_);
      multiply_by_blocks(team, x_, spare_, b_.z().transposed_if(turn == 1));
      if (turn == 1) break;
      conjugate(team, b_.z());
      status = first_failure(status, solve_triangular_sylvester(team, a_.t(), b_.t(), x_));
    }
    store_scaled(team, problem.x, own, common - of_q, status);
    team.store_index(problem.status, status);
  }

 private:
  SchurForm<T, C> a_;
  SchurForm<T, C> b_;
  Tile<C> x_;
  Tile<C> spare_;
};

inline constexpr Routes kSchurRoutes{
    .tiles_in_blocks = BlockWork::lines, .tiles_at_any_size = true, .small_teams = true};

template <>
struct Traits<SchurProblem> {
  template <class T>
  using Kernel = SchurKernel<T>;
  static constexpr Routes kRoutes = kSchurRoutes;
  static constexpr Footprint footprint(const SchurProblem& p) { return footprint_of(p.a, 30); }
};

template <>
struct Traits<SchurFunctionProblem> {
  template <class T>
  using Kernel = SchurFunctionKernel<T>;
  static constexpr Routes kRoutes = kSchurRoutes;
  static constexpr Footprint footprint(const SchurFunctionProblem& p) {
    return footprint_of(p.a, 50);
  }
};

template <>
struct Traits<SylvesterProblem> {
  template <class T>
  using Kernel = SylvesterKernel<T>;
  static constexpr Routes kRoutes = kSchurRoutes;
  static constexpr Footprint footprint(const SylvesterProblem& p) {
    return footprint_of(p.a.rows > p.b.rows ? p.a : p.b, 80);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
