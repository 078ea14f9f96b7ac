// BLAS: products and triangular solves.
#include <cstring>

#include "cpu/lapack/lapack.h"
#include "vendor_route/conventions.h"

namespace matstack::detail::cpu::lapack {
namespace {

using vendor_route::scalar;

constinit Routine gemm_routine("gemm");
constinit Routine gemv_routine("gemv");
constinit Routine trsm_routine("trsm");
constinit Routine trsv_routine("trsv");

constexpr Index kUnitStep = 1;

char flag_of(Op op) {
  if (op == Op::none) return 'N';
  return op == Op::transpose ? 'T' : 'C';
}

}  // namespace

bool Lapack::account(double weight, Index m, Index n, Index k) {
  flops_ += (is_complex(dtype()) ? 4 : 1) * weight * static_cast<double>(m) *
            static_cast<double>(n) * static_cast<double>(k);
  return !is_workspace_query();
}

// Here and in trsm, one column takes the level-2 routine, which does not pack the whole matrix.
void Lapack::gemm(Op op_a, const AnyMatrices& a, Op op_b, const AnyMatrices& b,
                  const AnyMatrices& product) {
  const Index depth = op_a == Op::none ? a.cols : a.rows;
  const bool by_vector = product.cols == 1 && op_b != Op::adjoint;
  const Function function = (by_vector ? gemv_routine : gemm_routine)[dtype()];
  if (!account(by_vector ? 8 : 2, product.rows, product.cols, depth)) return;
  if (by_vector) {
    // Some versions multiply the old contents by a beta of zero, which would keep a NaN.
    std::memset(product.data, 0, static_cast<std::size_t>(product.rows * product.element_bytes));
    function(flag_of(op_a), a.rows, a.cols, scalar<1>(dtype()), a.data, a.ld, b.data,
             op_b == Op::none ? kUnitStep : b.ld, scalar<1>(dtype()), product.data, kUnitStep);
  } else {
    function(flag_of(op_a), flag_of(op_b), product.rows, product.cols, depth, scalar<1>(dtype()),
             a.data, a.ld, b.data, b.ld, scalar<0>(dtype()), product.data, product.ld);
  }
}

void Lapack::subtract_product(const AnyMatrices& a, const AnyMatrices& b, const AnyMatrices& c) {
  const Function function = gemm_routine[dtype()];
  if (!account(2, c.rows, c.cols, a.cols)) return;
  function('N', 'N', c.rows, c.cols, a.cols, scalar<-1>(dtype()), a.data, a.ld, b.data, b.ld,
           scalar<1>(dtype()), c.data, c.ld);
}

void Lapack::trsm(Side side, Triangle triangle, Op op, const AnyMatrices& a, const AnyMatrices& b) {
  const bool by_vector = side == Side::left && b.cols == 1;
  const Function function = (by_vector ? trsv_routine : trsm_routine)[dtype()];
  if (!account(by_vector ? 4 : 1.5, b.rows, b.cols, a.rows)) return;
  const char half = triangle.upper ? 'U' : 'L';
  const char diagonal = triangle.unit_diagonal ? 'U' : 'N';
  if (by_vector) {
    function(half, flag_of(op), diagonal, a.rows, a.data, a.ld, b.data, kUnitStep);
  } else {
    function(side == Side::left ? 'L' : 'R', half, flag_of(op), diagonal, b.rows, b.cols,
             scalar<1>(dtype()), a.data, a.ld, b.data, b.ld);
  }
}

}  // namespace matstack::detail::cpu::lapack
