#include "cpu/per_core/svd.h"

#include "cpu/per_core/driver.h"
#include "kernels/arena.h"
#include "kernels/svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

template <class T>
void SvdGroup<T>::reduce(int lane) {
  const PaddedMatrix<T> a = input(lane);
  const PaddedMatrix<T> left_vectors = left_vectors_[with_vectors_ ? lane : 0];
  scalings_[lane] = normalise(a.tile());
  for (int k = 0; k < n_; ++k) {
    const auto [left, right] = bidiagonaliser_.step(a, left_vectors, k);
    left_taus(lane)[k] = left.tau;
    right_taus(lane)[k] = right.tau;
    bidiagonal_.diagonal[k].native[lane] = left.beta;
    bidiagonal_.above[k].native[lane] = right.beta;
  }
}

template <class T>
void SvdGroup<T>::iterate(int count) {
  const VectorView<V> s = bidiagonal_.diagonal;
  clear_spare_lanes(s, count);
  clear_spare_lanes(bidiagonal_.above, count);
  left_.start(count);
  right_.start(count);
  convergence_ = bidiagonal_.diagonalise(
      [&](VectorView<Rotation<V>> left, VectorView<Rotation<V>> right, Sweep sweep) {
        left_.rotate(left, sweep);
        right_.rotate(right, sweep);
      });
  left_.finish();
  right_.finish();
  for (int k = 0; k < n_; ++k) {
    signs_[k] = with_sign_of(V(1), s[k]);
    s[k] = abs(s[k]);
  }
  sort_order_.find(s, Order::descending);
}

template <class T>
void SvdGroup<T>::finish(int lane) const {
  sort_order_.sort(bidiagonal_.diagonal, lane);
  if (!with_vectors_) return;
  left_.write(u_, sort_order_, lane);
  block_.apply({left_vectors_[lane], left_taus(lane), 0}, u_);

  // The right reflectors were made on aᵀ, so their product gives vhᵀ and needs no conjugation.
  for (int k = 0; k < n_; ++k) {
    if (signs_[k][lane] < 0) right_.negate(lane, k);
  }
  right_.write(v_, sort_order_, lane);
  block_.apply({a_[lane].row_range(0, n_ - 1), right_taus(lane), 1}, v_);
}

// A real reflector that is not the identity has determinant -1, and a rotation has +1.
template <class T>
RealOf<T> SvdGroup<T>::orientation(int lane) const {
  S product = 1;
  for (int k = 0; k < n_; ++k) {
    const bool one_reflection = is_zero(left_taus(lane)[k]) != is_zero(right_taus(lane)[k]);
    product *= one_reflection ? -signs_[k][lane] : signs_[k][lane];
  }
  return product;
}

#define MATSTACK_INSTANTIATE(T) template class SvdGroup<T>;
MATSTACK_FOR_EACH_ELEMENT(MATSTACK_INSTANTIATE)

namespace {

template <class T>
class SvdKernel {
 public:
  SvdKernel(const SvdProblem& problem, int group, Arena& arena)
      : svd_(extent(problem.a.rows), extent(problem.a.cols), extent(problem.u.cols), group, arena) {
  }

  void reduce(const BatchIndex& batch_index, const SvdProblem& problem, int lane) {
    batch_index.load(svd_.input(lane), problem.a);
    svd_.reduce(lane);
  }
  void iterate(int count) { svd_.iterate(count); }

  void finish(const BatchIndex& batch_index, const SvdProblem& problem, int lane) const {
    const int status = svd_.status(lane);
    svd_.finish(lane);
    const auto values = svd_.values();
    rescale(values.tile(), -svd_.exponent(lane));
    batch_index.store(problem.s.transposed(), values, status);
    batch_index.store_integer(problem.status, status);
    if (!problem.u.present()) return;
    batch_index.store(problem.u, svd_.u(), status);
    batch_index.store(problem.vh.transposed(), svd_.vh_transposed(), status);
  }

 private:
  SvdGroup<T> svd_;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<SvdProblem> plan_per_core<kThisSet>(const SvdProblem& problem, DType dtype,
                                         std::int64_t most_per_item) {
  return per_core::plan_groups<per_core::SvdKernel>(problem, dtype, most_per_item);
}

}  // namespace cpu
}  // namespace matstack::detail
