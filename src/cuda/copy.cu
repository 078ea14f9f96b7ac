// Passes over elements, which only the unusual paths of a call need.
#include <algorithm>

#include "core/visit.h"
#include "cuda/backend.h"
#include "cuda/check.h"
#include "kernels/element.h"
#include "kernels/non_finite_sides.h"

namespace matstack::detail::cuda {
namespace {

constexpr int kThreads = 256;
constexpr std::int64_t kMostBlocks = 1 << 16;

/// Copies `from`, or if that is absent writes `diagonal` times the identity.
template <class T>
__global__ void write_elements(Grid grid, Operand from, Operand to, int diagonal) {
  const std::int64_t count = grid.count * to.rows * to.cols;
  const std::int64_t step = std::int64_t{gridDim.x} * kThreads;
  for (std::int64_t at = std::int64_t{blockIdx.x} * kThreads + threadIdx.x; at < count;
       at += step) {
    const std::int64_t j = at % to.cols;
    const std::int64_t i = at / to.cols % to.rows;
    const std::int64_t matrix = at / to.cols / to.rows;
    const T value =
        from.present()
            ? read_element<T>(from, from.offset(grid, matrix) + element_offset(from, i, j))
            : constant<T>(i == j ? diagonal : 0);
    write_element(to, to.offset(grid, matrix) + element_offset(to, i, j), value);
  }
}

/// A first launch finds the failures, and a second, with `blanks`, fills them with NaN.
template <class T>
__global__ void reject_sides(Grid grid, NonFiniteSidesProblem problem, bool blanks) {
  const std::int64_t step = std::int64_t{gridDim.x} * kThreads;
  for (std::int64_t at = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
       at < grid.count * problem.x.cols; at += step) {
    const std::int64_t j = at % problem.x.cols;
    const std::int64_t matrix = at / problem.x.cols;
    if (blanks) {
      if (read_element<std::int32_t>(problem.rank, problem.rank.offset(grid, matrix)) < 0)
        blank_column<T>(problem.x, grid, matrix, j);
    } else if (has_non_finite_side<T>(problem, grid, matrix, j)) {
      record_non_finite_side(problem, grid, matrix);
    }
  }
}

unsigned blocks_for(std::int64_t count) {
  return static_cast<unsigned>(std::min((count - 1) / kThreads + 1, kMostBlocks));
}

void write(const Launch& launch, const Operand& from, const Operand& to, int diagonal) {
  const unsigned blocks = blocks_for(launch.grid.count * to.rows * to.cols);
  visit(launch.dtype, [&]<class T>(std::type_identity<T>) {
    write_elements<T>
        <<<blocks, kThreads, 0, stream_of(launch.execution)>>>(launch.grid, from, to, diagonal);
  });
  check(cudaGetLastError(), "launching a copy");
}

}  // namespace

void run(const Launch& launch, const CopyProblem& problem) {
  write(launch, problem.from, problem.to, 0);
}

void run(const Launch& launch, const FillProblem& problem) {
  write(launch, {}, problem.to, problem.diagonal);
}

void run(const Launch& launch, const NonFiniteSidesProblem& problem) {
  const unsigned blocks = blocks_for(launch.grid.count * problem.x.cols);
  visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    for (const bool blanks : {false, true}) {
      reject_sides<T>
          <<<blocks, kThreads, 0, stream_of(launch.execution)>>>(launch.grid, problem, blanks);
    }
  });
  check(cudaGetLastError(), "launching a kernel");
}

}  // namespace matstack::detail::cuda
