// The polar decomposition, from the SVD.
#include "kernels/polar.h"
#include "cpu/per_core/driver.h"
#include "cpu/per_core/products.h"
#include "cpu/per_core/svd.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// A wide matrix is decomposed as its transpose.
template <class T>
class PolarKernel {
 public:
  using S = RealOf<T>;

  PolarKernel(const PolarProblem& problem, int group, Arena& arena)
      : wide_(problem.a.rows < problem.a.cols),
        u_(PaddedMatrix<T>::allocate(arena, extent(tall(problem.a).rows),
                                     extent(tall(problem.a).cols))),
        p_(PaddedMatrix<T>::allocate(arena, extent(problem.p.rows), extent(problem.p.rows))),
        right_(PaddedMatrix<T>::allocate(arena, p_.rows, p_.rows)),
        svd_(u_.rows, u_.cols, u_.cols, group, arena) {}

  void reduce(const BatchIndex& batch_index, const PolarProblem& problem, int lane) {
    batch_index.load(svd_.input(lane), tall(problem.a));
    svd_.reduce(lane);
  }
  void iterate(int count) { svd_.iterate(count); }

  void finish(const BatchIndex& batch_index, const PolarProblem& problem, int lane) const {
    const int status = svd_.status(lane);
    const PaddedMatrix<T> u = svd_.u(lane);
    const PaddedMatrix<T> vh_transposed = svd_.vh_transposed(lane);
    const PaddedMatrix<S> s = svd_.values(lane);
    const S least_sign = problem.rotation ? svd_.orientation(lane) : 1;
    const auto sign = [&](int k) { return k + 1 == s.cols ? least_sign : 1; };

    multiply(u_, u.strided(), sign, vh_transposed);
    batch_index.store(tall(problem.u), u_, status);

    const PaddedMatrix<T> vectors = wide_ ? u : vh_transposed;
    multiply(
        p_, vectors.strided().conjugated(), [&](int k) { return sign(k) * s(0, k); }, vectors);
    mirror_upper(p_, right_);
    rescale(p_.tile(), -svd_.exponent(lane));
    batch_index.store(problem.p, p_, status);
    batch_index.store_integer(problem.status, status);
  }

 private:
  [[nodiscard]] Operand tall(const Operand& operand) const {
    return wide_ ? operand.transposed() : operand;
  }

  /// c = a·diag(weight)·bᵀ.
  template <class Weight>
  void multiply(PaddedMatrix<T> c, StridedView<T> a, Weight weight, PaddedMatrix<T> b) const {
    const PaddedMatrix<T> right = right_.head(b.cols, b.rows);
    transpose(right, b);
    right.generate([&](int i, int j) { return right.vector(i, j) * Pack<S>(-weight(i)); });
    clear(c);
    subtract_product(c, a, right);
  }

  bool wide_;
  PaddedMatrix<T> u_;
  PaddedMatrix<T> p_;
  PaddedMatrix<T> right_;
  SvdGroup<T> svd_;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<PolarProblem> plan_per_core<kThisSet>(const PolarProblem& problem, DType dtype,
                                           std::int64_t most_per_item) {
  return per_core::plan_groups<per_core::PolarKernel>(problem, dtype, most_per_item);
}

}  // namespace cpu
}  // namespace matstack::detail
