// cuBLAS: products and triangular solves.
#include "cuda/cusolver/handles.h"
#include "cuda/cusolver/library.h"
#include "cuda/cusolver/routines.h"
#include "cuda/cusolver/workspace.h"
#include "cuda/routing.h"

namespace matstack::detail::cuda::cusolver {
namespace {

using vendor_route::scalar;

cublasOperation_t operation_of(Op op, DType dtype) {
  if (op == Op::none) return CUBLAS_OP_N;
  return op == Op::adjoint && is_complex(dtype) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

}  // namespace

void Routines::gemm(Op op_a, const AnyMatrices& a, Op op_b, const AnyMatrices& b,
                    const AnyMatrices& product) {
  if (is_workspace_query()) return;
  Handles handles(execution());
  const cublasOperation_t left = operation_of(op_a, dtype());
  const cublasOperation_t right = operation_of(op_b, dtype());
  const Index depth = op_a == Op::none ? a.cols : a.rows;
  if (count() == 1) {
    const auto single = MATSTACK_TYPED_ROUTINE(cublasZgemm_v2, dtype());
    single(handles.blas(), left, right, product.rows, product.cols, depth, scalar<1>(dtype()),
           a.data, a.ld, b.data, b.ld, scalar<0>(dtype()), product.data, product.ld);
    return;
  }
  const auto batched = MATSTACK_TYPED_ROUTINE(cublasZgemmStridedBatched, dtype());
  batched(handles.blas(), left, right, product.rows, product.cols, depth, scalar<1>(dtype()),
          a.data, a.ld, a.stride, b.data, b.ld, b.stride, scalar<0>(dtype()), product.data,
          product.ld, product.stride, count());
}

void Routines::trsm(Side side, Triangle triangle, Op op, const AnyMatrices& a,
                    const AnyMatrices& b) {
  if (is_workspace_query()) return;
  Handles handles(execution());
  const cublasHandle_t handle = handles.blas();
  const auto call = [&](const auto& routine, void* factor, void* sides, Index cols, auto... batch) {
    routine(handle, side == Side::left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
            triangle.upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
            operation_of(op, dtype()),
            triangle.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, b.rows, cols,
            scalar<1>(dtype()), factor, a.ld, sides, b.ld, batch...);
  };
  const auto single = MATSTACK_TYPED_ROUTINE(cublasZtrsm_v2, dtype());
  if (a.stride == 0 && side == Side::left) {
    // Under one shared factor, the chunk's right-hand sides are the columns of one matrix.
    call(single, a.data, b.data, b.cols * count());
  } else if (batches_substitution(device(), a.rows, b.cols, count())) {
    const Buffer factors = addresses_of(a, count(), execution());
    const Buffer sides = addresses_of(b, count(), execution());
    call(MATSTACK_TYPED_ROUTINE(cublasZtrsmBatched, dtype()), factors.data(), sides.data(), b.cols,
         count());
  } else {
    for (Index k = 0; k < count(); ++k) call(single, a.at(k), b.at(k), b.cols);
  }
}

}  // namespace matstack::detail::cuda::cusolver
