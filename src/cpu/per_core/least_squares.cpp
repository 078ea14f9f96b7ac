// Least squares: by QR as in LAPACK's gels, and with a cutoff as in gelss. Unlike gelss, the SVD is
// skipped where R is provably well conditioned. A broadcast matrix keeps its factors, whatever its
// right-hand sides and tolerances.
#include "cpu/per_core/cutoff.h"
#include "cpu/per_core/driver.h"
#include "cpu/per_core/svd.h"
#include "cpu/per_core/system.h"
#include "cpu/per_core/tall_qr.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

MATSTACK_INLINE bool is_wide(const Operand& a) { return a.rows < a.cols; }
MATSTACK_INLINE Operand tall_form(const Operand& a) { return is_wide(a) ? a.adjoint() : a; }

/// Reduces a least-squares problem to a square triangle. A wide matrix is factored as aᴴ = Q·R, and
/// then x = Q·R⁻ᴴ·b. A pseudo-inverse solves the wide one of a and aᴴ against the smaller identity.
template <class T>
class LeastSquares {
 public:
  using S = RealOf<T>;

  LeastSquares(const Operand& a, const Operand& b, Arena& arena)
      : wide(is_wide(a) || !b.present()),
        r(PaddedMatrix<T>::allocate(arena, extent(tall_form(a).cols), extent(tall_form(a).cols))),
        columns(b.present() ? extent(b.cols) : r.cols),
        qr_(extent(tall_form(a).rows), r.cols, 1, columns, arena) {}

  /// Returns false if the factors are there already.
  bool factor(const BatchIndex& batch_index, const Operand& a) {
    if (factored_ && batch_index.repeats(a)) return false;
    factored_ = true;
    finite = qr_.factor(batch_index, tall_form(a));
    exponent = qr_.write_scaled_r(r);
    return true;
  }

  /// `divide(y)` is to divide y by R, or for a wide matrix by Rᴴ, after R is multiplied by 2^more.
  /// Returns whether b is finite.
  template <class Problem, class Divide>
  bool solve(const BatchIndex& batch_index, const Problem& problem, S more, int status,
             Divide divide) const {
    const Operand x = wide && !is_wide(problem.a) ? problem.x.adjoint() : problem.x;
    bool finite_sides = true;
    TallQr<T>::for_each_strip(columns, [&](int first, int count) {
      if (problem.b.present()) {
        finite_sides &= qr_.load_strip(batch_index, columns_of<S>(problem.b, first, count), !wide);
      } else {
        qr_.load_identity(first, count);
      }
      divide(qr_.strip(count));
      const Operand part = columns_of<S>(x, first, count);
      if (wide) {
        qr_.expand_strip(batch_index, part, {.exponent = exponent + more, .status = status});
      } else {
        qr_.store_strip(batch_index, part, exponent + more, status);
      }
    });
    return finite_sides;
  }

  void substitute(PaddedMatrix<T> y) const {
    if (wide) return solve_lower(r.strided().transposed().conjugated(), DiagonalKind::stored, y);
    solve_upper(r.strided(), DiagonalKind::stored, y);
  }

  bool wide;
  /// It is multiplied by 2^exponent.
  PaddedMatrix<T> r;
  int columns;
  S exponent = 0;
  bool finite = true;

 private:
  TallQr<T> qr_;
  bool factored_ = false;
};

template <class T>
class QrSolveKernel {
 public:
  QrSolveKernel(const QrSolveProblem& problem, Arena& arena)
      : system_(problem.a, problem.b, arena) {}

  void run(const BatchIndex& batch_index, const QrSolveProblem& problem) {
    if (system_.factor(batch_index, problem.a)) status_ = zero_pivot_status(system_.r);
    system_.solve(batch_index, problem, 0, status_,
                  [&](PaddedMatrix<T> y) { system_.substitute(y); });
    batch_index.store_integer(problem.rank, status_ == 0 ? system_.r.cols : -1);
    batch_index.store_integer(problem.status, status_);
  }

 private:
  LeastSquares<T> system_;
  int status_ = 0;
};

/// QR comes first. If its triangle is provably far from the cutoff, nothing would be cut, and
/// substitution gives the same answer as the SVD for a fraction of the work.
template <class T>
class SvdSolveKernel {
 public:
  using S = RealOf<T>;

  SvdSolveKernel(const SvdSolveProblem& problem, Arena& arena)
      : system_(problem.a, problem.b, arena),
        order_(system_.r.cols),
        strip_(PaddedMatrix<T>::allocate(arena, order_,
                                         min(max(order_, system_.columns), TallQr<T>::kStrip))),
        svd_(order_, order_, order_, 1, arena) {}

  void run(const BatchIndex& batch_index, const SvdSolveProblem& problem) {
    if (system_.factor(batch_index, problem.a)) {
      system_.exponent += normalise(system_.r.tile()).exponent;
      norm_ = sqrt(sum_of_squares(system_.r));
      inverse_norm_ = bound_inverse_norm();
      tight_norm_ = 0;
      decomposed_ = false;
    }
    const S relative = relative_cutoff<S>(batch_index, problem.cutoff);
    const bool cuts = system_.finite && !is_clear_of_cutoff(relative);
    if (cuts && !decomposed_) decompose();
    const int rank = cuts ? rank_of(svd_.values(), relative) : order_;
    int status = cuts ? svd_.status(0) : system_.finite ? 0 : kStatusNonFinite;
    const auto solve = [&] {
      return system_.solve(batch_index, problem, cuts ? svd_.exponent(0) : 0, status,
                           [&](PaddedMatrix<T> y) {
                             if (cuts) return solve_by_svd(y, rank);
                             system_.substitute(y);
                           });
    };
    if (!solve()) {
      // Some of x is stored before the last of b is read, so it is stored again, as NaN.
      status = kStatusNonFinite;
      solve();
    }
    batch_index.store_integer(problem.rank, status == 0 ? rank : -1);
    batch_index.store_integer(problem.status, status);
  }

 private:
  static S sum_of_squares(PaddedMatrix<T> matrix) {
    using V = Pack<S>;
    return fold(
        AllLanes{}, matrix.tile(), V(0), [](V x) { return x * x; },
        [](V x, V y) { return x + y; })[0];
  }

  /// The Frobenius norms of the triangle and its inverse bound its condition from above.
  bool is_clear_of_cutoff(S relative) {
    // The margin is for the inverse's rounding. Beyond 1/eps it proves nothing, whatever the
    // cutoff.
    const S most_norm = 1 / (inverse_norm_ * (S{1.125} * relative + 4 * Limits<S>::eps));
    if (norm_ < most_norm) return true;
    // The Frobenius norm is at most √n times too large.
    if (!(norm_ < most_norm * sqrt(static_cast<S>(order_)))) return false;
    if (tight_norm_ == 0) tight_norm_ = bound_norm_tightly();
    return tight_norm_ < most_norm;
  }

  /// The fourth root of the Frobenius norm of (Rᴴ·R)² is also a bound, and far nearer to the truth
  /// where many singular values are large.
  [[nodiscard]] S bound_norm_tightly() const {
    const PaddedMatrix<T> gram = svd_.input(0);
    clear(gram);
    TallQr<T>::for_each_strip(order_, [&](int first, int count) {
      subtract_product(gram.from(0, first).head(order_, count),
                       system_.r.strided().transposed().conjugated(),
                       system_.r.from(0, first).head(first + count, count));
    });
    S sum = 0;
    TallQr<T>::for_each_strip(order_, [&](int first, int count) {
      const PaddedMatrix<T> square = strip_.head(first + count, count);
      clear(square);
      subtract_product(square, gram.strided(), gram.from(0, first).head(order_, count));
      sum += 2 * sum_of_squares(square.row_range(0, first)) + sum_of_squares(square.from(first, 0));
    });
    return sqrt(sqrt(sqrt(sum)));
  }

  [[nodiscard]] S bound_inverse_norm() const {
    S inverse_square = 0;
    TallQr<T>::for_each_strip(order_, [&](int first, int count) {
      const PaddedMatrix<T> inverse = strip_.head(first + count, count);
      clear(inverse.row_range(0, first));
      set_identity(inverse.from(first, 0));
      solve_upper(system_.r.strided(), DiagonalKind::stored, inverse);
      inverse_square += sum_of_squares(inverse);
    });
    return sqrt(inverse_square);
  }

  void decompose() {
    copy(svd_.input(0), system_.r);
    svd_.reduce(0);
    svd_.iterate(1);
    svd_.finish(0);
    decomposed_ = true;
  }

  /// y = V·S⁺·Uᴴ·y, or for a wide matrix U·S⁺·Vᴴ·y.
  void solve_by_svd(PaddedMatrix<T> y, int rank) const {
    const StridedView<T> u = svd_.u().strided();
    const StridedView<T> v = svd_.vh_transposed().strided().conjugated();
    const PaddedMatrix<S> s = svd_.values();
    const PaddedMatrix<T> projected = strip_.head(rank, y.cols);
    clear(projected);
    subtract_product(projected, (system_.wide ? v : u).transposed().conjugated(), y);
    projected.generate([&](int i, int j) { return projected.vector(i, j) * Pack<S>(1 / s(0, i)); });
    clear(y);
    subtract_product(y, system_.wide ? u : v, projected);
  }

  LeastSquares<T> system_;
  int order_;
  PaddedMatrix<T> strip_;
  SvdGroup<T> svd_;
  /// Upper bounds on the 2-norms of R and its inverse.
  S norm_ = 0;
  S inverse_norm_ = 0;
  /// 0 until it is needed.
  S tight_norm_ = 0;
  bool decomposed_ = false;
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
