// QR in a block's registers.
#pragma once

#include "cuda/cyclic/householder.cuh"
#include "kernels/qr.h"

namespace matstack::detail::cuda {

template <class T>
class CyclicQrKernel {
 public:
  using Problem = QrProblem;
  using V = RealOf<T>;
  static constexpr int kMostThreads = most_cyclic_threads(sizeof(T));

  static CyclicShape shape_for(const Problem& problem) {
    return cyclic_shape(problem.a.rows, std::max(problem.a.cols, problem.r.rows),
                        CyclicMatrix<T>::kSlots);
  }

  MATSTACK_INLINE CyclicQrKernel(const Problem& problem, CyclicShape shape, Arena& arena)
      : shape_(shape),
        both_(striped_tile<T>(arena, shape, extent(problem.a.rows),
                              detail::max(extent(problem.a.cols), extent(problem.r.rows)))),
        reflectors_(shape, both_.rows, detail::min(both_.rows, extent(problem.a.cols)), arena) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const Tile<T> input = both_.head(both_.rows, extent(problem.a.cols));
    const Tile<T> r = input.head(extent(problem.r.rows), input.cols);
    team.load(input, problem.a);
    team.loaded();
    CyclicMatrix<T> a(shape_, input.rows, input.cols);
    a.read(input);
    V exponent(0);
    if (a.may_be_extreme(team)) [[unlikely]] {
      exponent = equilibrate(team, input);
      a.read(input);
    }
    reflectors_.factor(team, a, input, reflectors_.taus.size);
    rescale_upper(team, r, -exponent);
    team.store_each(problem.r, r, [&](int i, int j) { return i <= j ? r(i, j) : constant<T>(0); });
    if (!problem.q.present()) return;
    const Tile<T> q = both_.head(both_.rows, r.rows);
    expand_reflectors(team, shape_, q, reflectors_.taus, 0);
    team.store(problem.q, q);
  }

 private:
  CyclicShape shape_;
  /// Holds a, and then q.
  Tile<T> both_;
  CyclicReflectors<T> reflectors_;
};

}  // namespace matstack::detail::cuda
