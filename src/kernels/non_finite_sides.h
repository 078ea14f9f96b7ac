// The steps of a NonFiniteSidesProblem, for one column of one matrix.
#pragma once

#include "kernels/element.h"
#include "matstack/detail/scaling.h"

namespace matstack::detail {

/// Fails the matrices whose `b` is not finite, for an x that was solved from parts of it at a time.
/// `rank` is -1 for those, and for no matrix that is sound.
struct NonFiniteSidesProblem {
  Operand b;
  Operand x;
  Operand rank;
  Operand status;
};

inline namespace MATSTACK_TARGET {

/// Whatever is not finite in a column of b reaches all of its solution, so one element of that
/// clears nearly every column.
template <class T>
MATSTACK_INLINE bool has_non_finite_side(const NonFiniteSidesProblem& problem, const Grid& grid,
                                         std::int64_t matrix, std::int64_t j) {
  const auto is_finite = [&](const Operand& from, std::int64_t i) {
    const std::int64_t offset = from.offset(grid, matrix) + element_offset(from, i, j);
    return !is_nan(finite_probe(read_element<T>(from, offset)));
  };
  if (is_finite(problem.x, 0)) return false;
  for (std::int64_t i = 0; i < problem.b.rows; ++i) {
    if (!is_finite(problem.b, i)) return true;
  }
  return false;
}

MATSTACK_INLINE void record_non_finite_side(const NonFiniteSidesProblem& problem, const Grid& grid,
                                            std::int64_t matrix) {
  write_element(problem.rank, problem.rank.offset(grid, matrix), std::int32_t{-1});
  if (!problem.status.present()) return;
  write_element(problem.status, problem.status.offset(grid, matrix),
                std::int32_t{kStatusNonFinite});
}

template <class T>
MATSTACK_INLINE void blank_column(const Operand& x, const Grid& grid, std::int64_t matrix,
                                  std::int64_t j) {
  const std::int64_t origin = x.offset(grid, matrix);
  for (std::int64_t i = 0; i < x.rows; ++i)
    write_element(x, origin + element_offset(x, i, j), not_a_number<T>());
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
