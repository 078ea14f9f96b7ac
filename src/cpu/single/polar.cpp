// The polar decomposition, from the SVD.
#include "cpu/single/driver.h"
#include "cpu/single/products.h"
#include "cpu/single/svd.h"
#include "kernels/problems.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace single {
namespace {

/// A wide matrix is decomposed as its transpose.
template <class T>
class PolarKernel {
 public:
  using S = RealOf<T>;

  PolarKernel(const PolarProblem& problem, int group, Arena& arena)
      : wide_(problem.a.rows < problem.a.cols),
        u_(Sheet<T>::allocate(arena, extent(tall(problem.a).rows), extent(tall(problem.a).cols))),
        p_(Sheet<T>::allocate(arena, extent(problem.p.rows), extent(problem.p.rows))),
        right_(Sheet<T>::allocate(arena, p_.rows, p_.rows)),
        svd_(u_.rows, u_.cols, u_.cols, group, arena) {}

  void reduce(const Member& member, const PolarProblem& problem, int lane) {
    member.load(svd_.input(lane), tall(problem.a));
    svd_.reduce(lane);
  }
  void iterate(int count) { svd_.iterate(count); }

  void finish(const Member& member, const PolarProblem& problem, int lane) const {
    const int status = svd_.status(lane);
    const Sheet<T> u = svd_.u(lane);
    const Sheet<T> vh_transposed = svd_.vh_transposed(lane);
    const Sheet<S> s = svd_.values(lane);
    const S least_sign = problem.rotation ? svd_.orientation(lane) : 1;
    const auto sign = [&](int k) { return k + 1 == s.cols ? least_sign : 1; };

    multiply(u_, u.elements(), sign, vh_transposed);
    member.store(tall(problem.u), u_, status);

    const Sheet<T> vectors = wide_ ? u : vh_transposed;
    multiply(
        p_, vectors.elements().conjugated(), [&](int k) { return sign(k) * s(0, k); }, vectors);
    mirror_upper(p_, right_);
    rescale(p_.tile(), -svd_.exponent(lane));
    member.store(problem.p, p_, status);
    member.store_integer(problem.status, status);
  }

 private:
  [[nodiscard]] Operand tall(const Operand& operand) const {
    return wide_ ? operand.transposed() : operand;
  }

  /// c = a·diag(weight)·bᵀ.
  template <class Weight>
  void multiply(Sheet<T> c, Elements<T> a, Weight weight, Sheet<T> b) const {
    const Sheet<T> right = right_.head(b.cols, b.rows);
    transpose(right, b);
    right.generate([&](int i, int j) { return right.vector(i, j) * Pack<S>(-weight(i)); });
    clear(c);
    subtract_product(c, a, right);
  }

  bool wide_;
  Sheet<T> u_;
  Sheet<T> p_;
  Sheet<T> right_;
  SvdGroup<T> svd_;
};

}  // namespace
}  // namespace single
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<PolarProblem> plan_single<kThisSet>(const PolarProblem& problem, DType dtype,
                                         std::int64_t most_per_item) {
  return single::plan_groups<single::PolarKernel>(problem, dtype, most_per_item);
}

}  // namespace cpu
}  // namespace matstack::detail
