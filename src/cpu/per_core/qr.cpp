#include "cpu/per_core/qr.h"

#include "cpu/per_core/driver.h"
#include "kernels/arena.h"
#include "kernels/qr.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

template <class T>
void QrFactors<T>::factor(PaddedMatrix<T> a, Lookahead<T> lookahead) const {
  for (int k = 0; k < vectors_.rows; k += kPanel<T>) {
    factor_panel(a, k, lookahead);
    const PaddedMatrix<T> right = a.from(0, k + kPanel<T>);
    if (right.cols > 0) block_.apply_panel(reflectors(), k, /*adjoint=*/true, right);
  }
  keep_triangle(a, /*upper=*/true);
}

// Works on a transposed copy, and puts back only the part of R.
template <class T>
void QrFactors<T>::factor_panel(PaddedMatrix<T> a, int first, Lookahead<T>& lookahead) const {
  const PaddedMatrix<T> corner = a.from(first, first);
  const PaddedMatrix<T> panel = panel_.head(min(kPanel<T>, corner.cols), corner.rows);
  const int count = min(panel.rows, panel.cols);
  transpose(panel, corner);
  for (int k = 0; k < count; ++k) {
    const PaddedMatrix<T> v = vectors_.from(first + k, first).row(0);
    const auto [tau, beta] = make_reflector(v, panel.row(k), k);
    taus_[first + k] = tau;
    panel.set(k, k, T(beta));
    reflect_rows(v, k, conj(tau), panel.from(k + 1, 0));
    lookahead.step();
  }
  transpose(corner.head(count, panel.rows), panel);
}

#define MATSTACK_INSTANTIATE(T) template class QrFactors<T>;
MATSTACK_FOR_EACH_ELEMENT(MATSTACK_INSTANTIATE)

namespace {

template <class T>
class QrKernel {
 public:
  QrKernel(const QrProblem& problem, Arena& arena)
      : both_(PaddedMatrix<T>::allocate(arena, extent(problem.a.rows),
                                        max(extent(problem.a.cols), extent(problem.q.cols)))),
        factors_(both_.rows, extent(problem.a.cols), both_.cols, arena) {}

  void run(const BatchIndex& batch_index, const QrProblem& problem) const {
    const PaddedMatrix<T> a = both_.head(both_.rows, extent(problem.a.cols));
    batch_index.load(a, problem.a);
    const RealOf<T> exponent = equilibrate(a.tile());
    factors_.factor(a, {batch_index, min(a.rows, a.cols), problem.a, problem.q, problem.r});
    const PaddedMatrix<T> r = a.row_range(0, extent(problem.r.rows));
    rescale(r.tile(), -exponent);
    batch_index.store(problem.r, r);
    if (!problem.q.present()) return;
    const PaddedMatrix<T> q = both_.head(both_.rows, r.rows);
    set_identity(q);
    factors_.apply(q, /*is_identity=*/true);
    batch_index.store(problem.q, q);
  }

 private:
  /// Holds a, and then q.
  PaddedMatrix<T> both_;
  QrFactors<T> factors_;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<QrProblem> plan_per_core<kThisSet>(const QrProblem& problem, DType dtype, std::int64_t) {
  return per_core::plan_each<per_core::QrKernel>(problem, dtype);
}

}  // namespace cpu
}  // namespace matstack::detail
