// Least squares: by QR as in LAPACK's gels, and with a cutoff as in gelss. Unlike gelss, the SVD is
// skipped where R is provably well conditioned.
#include "cpu/per_core/driver.h"
#include "cpu/per_core/qr.h"
#include "cpu/per_core/svd.h"
#include "cpu/per_core/system.h"
#include "kernels/arena.h"
#include "kernels/element.h"
#include "kernels/rank.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

template <class S>
S relative_cutoff(const BatchIndex& batch_index, const Cutoff& cutoff) {
  const Operand& given = cutoff.per_matrix;
  return given.present() ? read_element<S>(given, batch_index.offset(given))
                         : static_cast<S>(cutoff.relative);
}

/// Reduces a least-squares problem to a square triangle. A wide matrix is factored as aᴴ = Q·R, and
/// then x = Q·R⁻ᴴ·b.
template <class T>
class LeastSquares {
 public:
  /// `tall` is a, or if that is `wide` its adjoint.
  LeastSquares(const Operand& tall, bool wide, int columns, Arena& arena)
      : wide(wide),
        tall(PaddedMatrix<T>::allocate(arena, extent(tall.rows), extent(tall.cols))),
        factors(extent(tall.rows), extent(tall.cols), columns, arena),
        sides(extent(tall.rows), columns, arena) {}

  [[nodiscard]] PaddedMatrix<T> r() const { return tall.row_range(0, tall.cols); }

  /// `solve(y)` is to divide y by R, or for a wide matrix by Rᴴ. Returns whether b is finite.
  template <class Solve>
  bool solve_with(const BatchIndex& batch_index, const Operand& b, Solve solve) const {
    const PaddedMatrix<T> x = sides.load(batch_index, b);
    const bool finite = !b.present() || !has_non_finite(x.tile());
    if (!wide) factors.apply_adjoint(x);
    solve(x.row_range(0, tall.cols));
    if (wide) factors.apply(x);
    return finite;
  }

  void substitute(PaddedMatrix<T> y) const {
    if (wide) return solve_lower(tall.strided().transposed().conjugated(), DiagonalKind::stored, y);
    solve_upper(tall.strided(), DiagonalKind::stored, y);
  }

  bool wide;
  PaddedMatrix<T> tall;
  QrFactors<T> factors;
  RightHandSides<T> sides;
};

MATSTACK_INLINE bool is_wide(const Operand& a) { return a.rows < a.cols; }
MATSTACK_INLINE Operand tall_form(const Operand& a) { return is_wide(a) ? a.adjoint() : a; }

template <class T>
class QrSolveKernel {
 public:
  QrSolveKernel(const QrSolveProblem& problem, Arena& arena)
      : system_(tall_form(problem.a), is_wide(problem.a), extent(problem.b.cols), arena) {}

  void run(const BatchIndex& batch_index, const QrSolveProblem& problem) const {
    batch_index.load(system_.tall, tall_form(problem.a));
    const RealOf<T> exponent = equilibrate(system_.tall.tile());
    system_.factors.factor(system_.tall, {batch_index, system_.tall.cols, problem.a});
    const int status = zero_pivot_status(system_.r());
    system_.solve_with(batch_index, problem.b, [&](PaddedMatrix<T> y) { system_.substitute(y); });
    system_.sides.store(batch_index, problem.x, exponent, status);
    batch_index.store_integer(problem.rank, status == 0 ? system_.tall.cols : -1);
    batch_index.store_integer(problem.status, status);
  }

 private:
  LeastSquares<T> system_;
};

/// QR comes first. If its triangle is provably far from the cutoff, nothing would be cut, and
/// substitution gives the same answer as the SVD for a fraction of the work.
template <class T>
class SvdSolveKernel {
 public:
  using S = RealOf<T>;

  // A pseudo-inverse solves the wide one of a and aᴴ against the smaller identity.
  SvdSolveKernel(const SvdSolveProblem& problem, Arena& arena)
      : order_(extent(tall_form(problem.a).cols)),
        projected_(PaddedMatrix<T>::allocate(
            arena, order_, problem.b.present() ? extent(problem.b.cols) : order_)),
        system_(tall_form(problem.a), is_wide(problem.a) || !problem.b.present(), projected_.cols,
                arena),
        svd_(order_, order_, order_, 1, arena) {}

  void run(const BatchIndex& batch_index, const SvdSolveProblem& problem) {
    batch_index.load(system_.tall, tall_form(problem.a));
    const Normalised<S> scaling = normalise(system_.tall.tile());
    system_.factors.factor(system_.tall, {batch_index, system_.tall.cols, problem.a});
    const S relative = relative_cutoff<S>(batch_index, problem.cutoff);
    S exponent = scaling.exponent;
    int status = static_cast<int>(scaling.status);
    int rank = order_;
    bool finite = true;
    if (status != 0 || is_clear_of_cutoff(relative)) {
      finite = system_.solve_with(batch_index, problem.b,
                                  [&](PaddedMatrix<T> y) { system_.substitute(y); });
    } else {
      svd_.input(0).generate([&](int i, int j) { return system_.tall.vector(i, j); });
      svd_.reduce(0);
      svd_.iterate(1);
      svd_.finish(0);
      exponent += svd_.exponent(0);
      status = svd_.status(0);
      const VectorView<S> s{svd_.values().data, order_, 1};
      rank = static_cast<int>(count_above(s, cutoff_of(s, relative)));
      finite = system_.solve_with(batch_index, problem.b,
                                  [&](PaddedMatrix<T> y) { solve_by_svd(y, rank); });
    }
    if (!finite) status = kStatusNonFinite;
    const bool adjoint = system_.wide && !is_wide(problem.a);
    system_.sides.store(batch_index, adjoint ? problem.x.adjoint() : problem.x, exponent, status);
    batch_index.store_integer(problem.rank, status == 0 ? rank : -1);
    batch_index.store_integer(problem.status, status);
  }

 private:
  static S frobenius_norm(PaddedMatrix<T> matrix) {
    using V = Pack<S>;
    return sqrt(fold(
        AllLanes{}, matrix.tile(), V(0), [](V x) { return x * x; },
        [](V x, V y) { return x + y; })[0]);
  }

  /// The Frobenius norms of the triangle and its inverse bound its condition from above.
  [[nodiscard]] bool is_clear_of_cutoff(S relative) const {
    const PaddedMatrix<T> inverse = svd_.input(0);
    set_identity(inverse);
    solve_upper(system_.tall.strided(), DiagonalKind::stored, inverse);
    // Beyond 1/eps the computed inverse proves nothing, whatever the cutoff.
    const S condition = frobenius_norm(system_.r()) * frobenius_norm(inverse);
    return condition * max(Limits<S>::eps, relative) < S{0.25};
  }

  /// y = V·S⁺·Uᴴ·y, or for a wide matrix U·S⁺·Vᴴ·y.
  void solve_by_svd(PaddedMatrix<T> y, int rank) const {
    const StridedView<T> u = svd_.u().strided();
    const StridedView<T> v = svd_.vh_transposed().strided().conjugated();
    const PaddedMatrix<S> s = svd_.values();
    clear(projected_);
    subtract_product(projected_, (system_.wide ? v : u).transposed().conjugated(), y);
    projected_.generate([&](int i, int j) {
      return projected_.vector(i, j) * Pack<S>(i < rank ? 1 / s(0, i) : 0);
    });
    clear(y);
    subtract_product(y, system_.wide ? u : v, projected_);
  }

  int order_;
  PaddedMatrix<T> projected_;
  LeastSquares<T> system_;
  SvdGroup<T> svd_;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<QrSolveProblem> plan_per_core<kThisSet>(const QrSolveProblem& problem, DType dtype,
                                             std::int64_t) {
  return per_core::plan_each<per_core::QrSolveKernel>(problem, dtype);
}

template <>
Plan<SvdSolveProblem> plan_per_core<kThisSet>(const SvdSolveProblem& problem, DType dtype,
                                              std::int64_t) {
  return per_core::plan_each<per_core::SvdSolveKernel>(problem, dtype);
}

}  // namespace cpu
}  // namespace matstack::detail
