// Passes over elements, which only the unusual paths of a call need.
#include "core/visit.h"
#include "cpu/backend.h"
#include "cpu/parallel.h"
#include "kernels/element.h"
#include "kernels/non_finite_sides.h"

namespace matstack::detail::cpu {
namespace {

/// Calls `task(matrix, row)` for every row of `shape`.
template <class Task>
void for_each_row(const Launch& launch, const Operand& shape, const Task& task) {
  const Workload workload{.items = launch.grid.count * shape.rows,
                          .nanoseconds_per_item = 5 + static_cast<double>(shape.cols)};
  parallel_for(launch.execution, workload, [&](std::int64_t begin, std::int64_t end, void*) {
    for (std::int64_t item = begin; item < end; ++item) task(item / shape.rows, item % shape.rows);
  });
}

}  // namespace

void run(const Launch& launch, const CopyProblem& problem) {
  const Operand& from = problem.from;
  const Operand& to = problem.to;
  visit(launch.dtype, [&]<class T>(std::type_identity<T>) {
    for_each_row(launch, to, [&](std::int64_t matrix, std::int64_t i) {
      const std::int64_t source = from.offset(launch.grid, matrix);
      const std::int64_t target = to.offset(launch.grid, matrix);
      for (std::int64_t j = 0; j < to.cols; ++j) {
        write_element(to, target + element_offset(to, i, j),
                      read_element<T>(from, source + element_offset(from, i, j)));
      }
    });
  });
}

void run(const Launch& launch, const FillProblem& problem) {
  const Operand& to = problem.to;
  visit(launch.dtype, [&]<class T>(std::type_identity<T>) {
    const auto diagonal = static_cast<RealOf<T>>(problem.diagonal);
    for_each_row(launch, to, [&](std::int64_t matrix, std::int64_t i) {
      const std::int64_t target = to.offset(launch.grid, matrix);
      for (std::int64_t j = 0; j < to.cols; ++j) {
        write_element(to, target + element_offset(to, i, j), constant<T>(i == j ? diagonal : 0));
      }
    });
  });
}

void run(const Launch& launch, const NonFiniteSidesProblem& problem) {
  const Grid& grid = launch.grid;
  const std::int64_t cols = problem.x.cols;
  const Workload workload{.items = grid.count,
                          .nanoseconds_per_item = 2 * static_cast<double>(cols)};
  visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    parallel_for(launch.execution, workload, [&](std::int64_t begin, std::int64_t end, void*) {
      for (std::int64_t matrix = begin; matrix < end; ++matrix) {
        bool failed = false;
        for (std::int64_t j = 0; j < cols && !failed; ++j)
          failed = has_non_finite_side<T>(problem, grid, matrix, j);
        if (!failed) continue;
        record_non_finite_side(problem, grid, matrix);
        for (std::int64_t j = 0; j < cols; ++j) blank_column<T>(problem.x, grid, matrix, j);
      }
    });
  });
}

}  // namespace matstack::detail::cpu
