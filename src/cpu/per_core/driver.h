// Runs a per-core kernel over a range of matrices, one at a time or in groups.
#pragma once

#include <concepts>

#include "core/visit.h"
#include "cpu/lanes/this_set.h"
#include "cpu/per_core/transfer.h"
#include "cpu/plan.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// The constructor lays out the kernel's memory. One object takes a whole range of matrices in
/// order, so it can keep the factors of a broadcast matrix.
template <class Kernel, class Problem>
concept MatrixKernel = std::constructible_from<Kernel, const Problem&, Arena&> &&
    requires(Kernel& kernel, const BatchIndex& batch_index, const Problem& problem) {
  kernel.run(batch_index, problem);
};

/// The matrices of a group are reduced one by one, iterated on together with one in each lane, and
/// then finished one by one. The constructor takes the most that a group will hold.
template <class Kernel, class Problem>
concept GroupKernel = std::constructible_from<Kernel, const Problem&, int, Arena&> &&
    requires(Kernel& kernel, const BatchIndex& batch_index, const Problem& problem, int lane,
             int count) {
  kernel.reduce(batch_index, problem, lane);
  kernel.iterate(count);
  kernel.finish(batch_index, problem, lane);
};

template <class Problem, MatrixKernel<Problem> Kernel>
void run_each(const Problem& problem, const cpu::WorkRange& range) {
  Arena arena(range.scratch);
  Kernel kernel(problem, arena);
  for (std::int64_t index = range.begin; index < range.end; ++index) {
    kernel.run(BatchIndex(range.grid, index), problem);
  }
}

template <template <class> class Kernel, class Problem>
cpu::Plan<Problem> plan_each(const Problem& problem, DType dtype) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    Arena arena;
    const Kernel<T> measured(problem, arena);
    return cpu::Plan<Problem>{run_each<Problem, Kernel<T>>, 1, arena.bytes_used()};
  });
}

template <class Problem, GroupKernel<Problem> Kernel>
void run_groups(const Problem& problem, const cpu::WorkRange& range) {
  Arena arena(range.scratch);
  Kernel kernel(problem, range.matrices_per_item, arena);
  for (std::int64_t item = range.begin; item < range.end; ++item) {
    const std::int64_t first = item * range.matrices_per_item;
    const std::int64_t left = range.grid.count - first;
    const int count = left < range.matrices_per_item ? extent(left) : range.matrices_per_item;
    for (int lane = 0; lane < count; ++lane) {
      kernel.reduce(BatchIndex(range.grid, first + lane), problem, lane);
    }
    kernel.iterate(count);
    for (int lane = 0; lane < count; ++lane) {
      kernel.finish(BatchIndex(range.grid, first + lane), problem, lane);
    }
  }
}

template <template <class> class Kernel, class Problem>
cpu::Plan<Problem> plan_groups(const Problem& problem, DType dtype, std::int64_t most_per_item) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    const int group = most_per_item < kLanes<T> ? extent(most_per_item) : kLanes<T>;
    Arena arena;
    const Kernel<T> measured(problem, group, arena);
    return cpu::Plan<Problem>{run_groups<Problem, Kernel<T>>, group, arena.bytes_used()};
  });
}

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
