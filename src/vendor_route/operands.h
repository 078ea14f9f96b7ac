// Questions about an Operand's layout, and parts of one.
#pragma once

#include <optional>

#include "core/execution.h"
#include "vendor_route/matrices.h"

namespace matstack::detail::vendor_route {

/// The scalars from each matrix to the next, if that is the same all through the grid.
inline std::optional<Index> uniform_stride(const Operand& operand, const Grid& grid) {
  std::optional<Index> stride;
  Index inner_count = 1;
  for (int axis = grid.rank - 1; axis >= 0; --axis) {
    if (grid.extents[axis] == 1) continue;
    if (!stride) stride = operand.step(axis);
    if (operand.step(axis) != *stride * inner_count) return std::nullopt;
    inner_count *= grid.extents[axis];
  }
  return stride.value_or(0);
}

/// Whether one matrix serves several, and all, of the grid's.
inline bool is_broadcast(const Operand& operand, const Grid& grid) {
  return grid.count > 1 && uniform_stride(operand, grid) == 0;
}

inline Launch with_count(const Launch& launch, Index count) {
  return {launch.execution, launch.dtype, {.count = count, .rank = 1, .extents = {count}}};
}

/// Scratch, with `parts` scalars to an element, as an operand of a launch with one batch axis.
inline Operand operand_of(const AnyMatrices& matrices, int parts) {
  return {.data = matrices.data,
          .rows = matrices.rows,
          .cols = matrices.cols,
          .row_stride = parts,
          .col_stride = matrices.ld * parts,
          .imag_offset = parts - 1,
          .batch_strides = {matrices.stride * parts}};
}

/// The operand moved on by `offset` scalars, if it is present.
template <class T>
Operand advanced(Operand operand, Index offset) {
  if (operand.present()) operand.data = static_cast<RealOf<T>*>(operand.data) + offset;
  return operand;
}

/// One matrix, as an operand of a launch of one.
template <class T>
Operand matrix_of(const Operand& operand, const Grid& grid, Index matrix) {
  return advanced<T>(operand, operand.offset(grid, matrix));
}

}  // namespace matstack::detail::vendor_route
