// Products and triangular solves on padded matrices, in register tiles. They are BLAS's gemm and
// trsm without the packing, since these matrices are in cache and aligned already.
#pragma once

#include "cpu/per_core/padded_matrix.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// Rows in a register tile that is several vectors wide.
template <class T>
inline constexpr int kTileRows = kRegisters / 4 / kParts<T>;
/// One vector wide, it needs more of them to hide the latency of its sums.
template <class T>
inline constexpr int kNarrowTileRows = kTileRows<T> < 8 ? 2 * kTileRows<T> : 8;

/// c -= a·b. Each element takes its terms in order, as it would in unblocked elimination.
template <class T>
void subtract_product(PaddedMatrix<T> c, StridedView<T> a, PaddedMatrix<T> b);

/// What a triangle holds on its diagonal.
enum class DiagonalKind { unit, stored, reciprocals };

/// b = l⁻¹·b, reading only the lower triangle.
template <class T>
void solve_lower(StridedView<T> l, DiagonalKind diagonal, PaddedMatrix<T> b);

template <class T>
MATSTACK_INLINE void solve_upper(StridedView<T> u, DiagonalKind diagonal, PaddedMatrix<T> b) {
  solve_lower(u.reversed(b.rows), diagonal, b.upside_down());
}

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
