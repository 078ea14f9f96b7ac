// The QR of matrices that are much taller than wide, or much wider than tall.
#include "cpu/per_core/driver.h"
#include "cpu/per_core/qr.h"
#include "cpu/per_core/system.h"
#include "cpu/per_core/tall_qr.h"
#include "kernels/qr.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

template <class T>
class TallQrKernel {
 public:
  TallQrKernel(const QrProblem& problem, Arena& arena)
      : r_(PaddedMatrix<T>::allocate(arena, extent(problem.a.cols), extent(problem.a.cols))),
        qr_(extent(problem.a.rows), r_.cols, problem.q.present() ? 1 : 0, extent(problem.q.cols),
            arena) {}

  void run(const BatchIndex& batch_index, const QrProblem& problem) const {
    qr_.factor(batch_index, problem.a);
    qr_.write_r(r_);
    batch_index.store(problem.r, r_);
    if (!problem.q.present()) return;
    TallQr<T>::for_each_strip(r_.cols, [&](int first, int count) {
      qr_.load_identity(first, count);
      qr_.expand_strip(batch_index, columns_of<RealOf<T>>(problem.q, first, count),
                       {.reach = first});
    });
  }

 private:
  PaddedMatrix<T> r_;
  TallQr<T> qr_;
};

/// The square on the left has the whole matrix's Q, and the rest of R is a product.
template <class T>
class WideQrKernel {
 public:
  WideQrKernel(const QrProblem& problem, Arena& arena)
      : square_(PaddedMatrix<T>::allocate(arena, extent(problem.a.rows), extent(problem.a.rows))),
        factors_(square_.rows, square_.rows, square_.rows, arena),
        product_(PaddedMatrix<T>::allocate(arena, square_.rows, strip_width(problem.a))),
        strip_(product_.rows, product_.cols, arena) {}

  void run(const BatchIndex& batch_index, const QrProblem& problem) const {
    using S = RealOf<T>;
    const int order = square_.rows;
    const Operand left = columns_of<S>(problem.a, 0, order);
    batch_index.load(square_, left);
    const S exponent = equilibrate(square_.tile());
    factors_.factor(square_, {batch_index, order, left});
    rescale(square_.tile(), -exponent);
    batch_index.store(problem.r, square_);
    set_identity(square_);
    factors_.apply(square_, /*is_identity=*/true);

    const int cols = extent(problem.a.cols);
    for (int next = order; next < cols; next += product_.cols) {
      // The last strip overlaps its neighbour.
      const int first = min(next, cols - product_.cols);
      const auto x = strip_.load(batch_index, columns_of<S>(problem.a, first, product_.cols));
      clear(product_);
      subtract_product(product_, square_.strided().transposed().conjugated(), x);
      x.generate([&](int i, int j) { return constant<Packed<T>>(0) - product_.vector(i, j); });
      strip_.store(batch_index, columns_of<S>(problem.r, first, product_.cols), 0, 0);
    }
    if (problem.q.present()) batch_index.store(problem.q, square_);
  }

 private:
  /// About equal strips, which stay in the nearest cache.
  static int strip_width(const Operand& a) {
    constexpr int kBytes = 8 << 10;
    const int most = max(6 * kLanes<T>, kBytes / static_cast<int>(sizeof(T)) / extent(a.rows));
    const int rest = extent(a.cols - a.rows);
    const int strips = (rest + most - 1) / most;
    return (rest + strips - 1) / strips;
  }

  /// Holds the left of a, and then q.
  PaddedMatrix<T> square_;
  QrFactors<T> factors_;
  PaddedMatrix<T> product_;
  RightHandSides<T> strip_;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<QrProblem> plan_oblong<kThisSet>(const QrProblem& problem, DType dtype, std::int64_t) {
  return problem.a.rows < problem.a.cols
             ? per_core::plan_each<per_core::WideQrKernel>(problem, dtype)
             : per_core::plan_each<per_core::TallQrKernel>(problem, dtype);
}

}  // namespace cpu
}  // namespace matstack::detail
