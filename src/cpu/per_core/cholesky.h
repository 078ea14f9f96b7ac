// Blocked left-looking Cholesky, as in LAPACK's potrf. It factors the transpose, a few rows of Lᵀ
// at a time, so that vectors run along them, and it first scales a huge or tiny matrix.
#pragma once

#include "cpu/per_core/system.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

template <class T>
class CholeskyFactor {
 public:
  CholeskyFactor(const Operand& a, Arena& arena)
      : transposed(PaddedMatrix<T>::allocate(arena, extent(a.rows), extent(a.rows))),
        diagonal_(PaddedMatrix<RealOf<T>>::allocate(arena, 1, transposed.cols)) {}

  /// `output` is only prefetched.
  void factor(const BatchIndex& batch_index, const Operand& a, const Operand& output = {});
  /// Loads a lower factor that the caller computed earlier.
  void load_factor(const BatchIndex& batch_index, const Operand& factor);

  /// b = L⁻¹·b.
  void solve(PaddedMatrix<T> b) const {
    solve_lower(transposed.strided().transposed(), DiagonalKind::stored, b);
  }
  /// b = L⁻ᴴ·b.
  void solve_adjoint(PaddedMatrix<T> b) const {
    solve_upper(transposed.strided().conjugated(), DiagonalKind::stored, b);
  }

  /// Lᵀ times 2^exponent, with zeros below its diagonal.
  PaddedMatrix<T> transposed;
  RealOf<T> exponent = 0;
  int status = 0;

 private:
  void load(const BatchIndex& batch_index, const Operand& lower);

  PaddedMatrix<RealOf<T>> diagonal_;
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
