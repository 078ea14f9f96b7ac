// Substitution with a triangle that stays in the caller's memory, as BLAS's trsv. With few
// right-hand sides a copy would take several times as long as the solve.
//
// Nothing is known of the triangle's range beforehand. A solve therefore reports what it met on the
// diagonal, and the rare matrix that looks wrong is examined, and solved again with a scale.
#pragma once

#include "cpu/per_core/padded_matrix.h"
#include "kernels/arena.h"
#include "kernels/operand.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

enum class Pivots { stored, real_parts, ones };

/// One triangle of the matrix that `matrix.data` points to.
struct Triangle {
  Operand matrix;
  bool upper;
  Pivots pivots;

  [[nodiscard]] MATSTACK_INLINE Triangle adjoint() const {
    return {matrix.adjoint(), !upper, pivots};
  }
};

template <class S>
struct Findings {
  /// The power of two that brings the triangle into range.
  S exponent;
  /// The first zero on the diagonal, counted from 1, or else 0.
  int zero_pivot;
  bool has_nan;
  bool has_infinity;
};

template <class T>
using FindingsOf = Findings<RealOf<T>>;

/// Reads the whole triangle, slowly. `limit` is as for safe_exponent().
template <class T>
FindingsOf<T> examine(const Triangle& triangle, RealOf<T> limit);

template <class T>
class InPlaceSubstitution {
 public:
  using S = RealOf<T>;

  /// Rows or columns that are taken together. They are a whole number of vectors wide.
  static constexpr int kBlock = (kLanes<T> > 8 ? kLanes<T> : 8) / kParts<T>;

  InPlaceSubstitution(int n, Arena& arena) : copied_(arena.vector<T>(kBlock * n, 64).data) {}

  /// Divides each row of `x`, as if it were a column, by `scale` times the triangle. The rows must
  /// be contiguous. Returns false if the diagonal is extreme, or a solution is not finite.
  bool solve(const Triangle& triangle, S scale, Tile<T> x) const;

 private:
  /// Returns the largest pivot's magnitude.
  template <bool ByRows, bool Upper>
  [[nodiscard]] S substitute(const Operand& lines, Pivots pivots, S scale, Tile<T> x) const;

  /// For a block that needs scaling, or is not contiguous.
  T* copied_;
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
