// Plans for kernels that are unrolled for each of the smallest sizes.
#pragma once

#include "cpu/lanes/driver.h"
#include "kernels/unrolled_lu.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <template <class, int> class Kernel, class Problem>
cpu::Plan<Problem> plan_unrolled(const Problem& problem, DType dtype) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    return with_unrolled_size(problem.a.rows, [&]<int N>(Width<N>) {
      return plan_packs<T, Kernel<Packed<T>, N>>(problem);
    });
  });
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
