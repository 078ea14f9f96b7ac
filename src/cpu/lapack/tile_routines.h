// The calls that a TileTeam makes of LAPACK and BLAS, compiled once for all four types.
#pragma once

#include "cpu/lapack/lapack.h"

namespace matstack::detail::cpu::lapack {

/// What a kernel's factorisations need, if it has any.
struct TileWorkspace {
  /// For their copies of its tiles.
  Index elements = 0;
  /// Of the widest matrix.
  Index cols = 0;
};

class TileRoutines {
 public:
  /// Takes its scratch from the chunk. A workspace query also looks up the routines.
  TileRoutines(vendor_route::Chunk& chunk, TileWorkspace workspace);

  [[nodiscard]] void* matrices() const { return matrices_; }

  void gemm(Op op_a, const AnyMatrices& a, Op op_b, const AnyMatrices& b,
            const AnyMatrices& product) const;
  /// y -= op(a)·x.
  void subtract_gemv(Op op, const AnyMatrices& a, const void* x, Index x_step, void* y,
                     Index y_step) const;
  /// b = b·l or b·l⁻¹, for the lower triangle l that is `a` or its transpose.
  void apply_triangle_on_right(bool divides, bool transposed, const AnyMatrices& a,
                               const AnyMatrices& b) const;

  // These take contiguous column-major matrices.

  /// Returns whether it converged.
  [[nodiscard]] bool gees(Index n, void* a, void* z) const;
  void geqp3(Index rows, Index cols, void* a, void* taus) const;
  /// Which of the given columns geqp3() made column j, counted from 0.
  [[nodiscard]] Index column(Index j) const;
  void orgqr(Index rows, Index cols, Index count, void* q, const void* taus) const;

 private:
  /// A real problem's kernel may go on in complex arithmetic.
  [[nodiscard]] DType type_of(const AnyMatrices& a) const;

  DType dtype_;
  Index work_length_;
  std::byte* matrices_;
  std::byte* work_;
  /// Two elements for each column.
  std::byte* values_;
  std::int64_t* integers_;
};

}  // namespace matstack::detail::cpu::lapack
