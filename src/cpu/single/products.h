// Products and triangular solves on sheets, in register tiles.
#pragma once

#include "cpu/single/sheet.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace single {

/// Rows in a register tile that is several vectors wide.
template <class T>
inline constexpr int kTileRows = kRegisters / 4 / kParts<T>;
/// One vector wide, it needs more of them to hide the latency of its sums.
template <class T>
inline constexpr int kNarrowTileRows = kTileRows<T> < 8 ? 2 * kTileRows<T> : 8;

/// c -= a·b. Each element takes its terms in order, as it would in unblocked elimination.
template <class T>
void subtract_product(Sheet<T> c, Elements<T> a, Sheet<T> b);

/// What a triangle holds on its diagonal.
enum class Pivots { unit, stored, reciprocals };

/// b = l⁻¹·b, reading only the lower triangle.
template <class T>
void solve_lower(Elements<T> l, Pivots pivots, Sheet<T> b);

template <class T>
MATSTACK_INLINE void solve_upper(Elements<T> u, Pivots pivots, Sheet<T> b) {
  solve_lower(u.reversed(b.rows), pivots, b.upside_down());
}

}  // namespace single
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
