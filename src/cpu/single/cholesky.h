// Cholesky's factorisation, a few rows of Lᵀ at a time.
#pragma once

#include "cpu/single/system.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace single {

template <class T>
class CholeskyFactor {
 public:
  CholeskyFactor(const Operand& a, Arena& arena)
      : transposed(Sheet<T>::allocate(arena, extent(a.rows), extent(a.rows))),
        diagonal_(Sheet<RealOf<T>>::allocate(arena, 1, transposed.cols)) {}

  /// `output` is only prefetched.
  void factor(const Member& member, const Operand& a, const Operand& output = {});
  /// Takes a lower factor as it is.
  void adopt(const Member& member, const Operand& factor);

  /// b = L⁻¹·b.
  void solve(Sheet<T> b) const {
    solve_lower(transposed.elements().transposed(), Pivots::stored, b);
  }
  /// b = L⁻ᴴ·b.
  void solve_adjoint(Sheet<T> b) const {
    solve_upper(transposed.elements().conjugated(), Pivots::stored, b);
  }

  /// Lᵀ times 2^exponent, with zeros below its diagonal.
  Sheet<T> transposed;
  RealOf<T> exponent = 0;
  int status = 0;

 private:
  void load(const Member& member, const Operand& lower);

  Sheet<RealOf<T>> diagonal_;
};

}  // namespace single
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
