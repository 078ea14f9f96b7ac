// What release 0.2.0 pinned of c.h. This copy never changes.
#include <matstack/c.h>

#include "support/pins.h"

namespace matstack::test {
namespace {

using Ctx = const matstack_context*;
using Size = int64_t;
using Strides = const int64_t*;
using Status = int32_t*;
#define IN const void*, Strides
#define OUT void*, Strides

PIN(matstack_last_error, const char*, void);
PIN(matstack_version, const char*, void);
PIN(matstack_cuda_device_count, int, void);
PIN(matstack_context_create, int, matstack_context**);
PIN(matstack_context_destroy, void, matstack_context*);
PIN(matstack_context_set_device, int, matstack_context*, int);
PIN(matstack_context_set_stream, int, matstack_context*, void*);
PIN(matstack_context_set_threads, int, matstack_context*, int);
PIN(matstack_context_set_allocator, int, matstack_context*, void* (*)(void*, size_t, int, void*),
    void (*)(void*, void*, size_t, int, void*), void*);

PIN(matstack_matmul, int, Ctx, int, Size, Size, Size, Size, IN, IN, OUT, int);
PIN(matstack_matvec, int, Ctx, int, Size, Size, Size, IN, IN, OUT, int);
PIN(matstack_matrix_power, int, Ctx, int, Size, Size, IN, int64_t, OUT, Status, int);
PIN(matstack_solve, int, Ctx, int, Size, Size, Size, IN, IN, OUT, Status, int);
PIN(matstack_inv, int, Ctx, int, Size, Size, IN, OUT, Status, int);
PIN(matstack_det, int, Ctx, int, Size, Size, IN, void*, int);
PIN(matstack_slogdet, int, Ctx, int, Size, Size, IN, void*, void*, int);
PIN(matstack_lu_factor, int, Ctx, int, Size, Size, Size, IN, OUT, int32_t*, Strides, Status, int);
PIN(matstack_lu_solve, int, Ctx, int, Size, Size, Size, IN, const int32_t*, Strides, IN, OUT,
    Status, int);
PIN(matstack_solve_triangular, int, Ctx, int, Size, Size, Size, IN, IN, OUT, Status, int);
PIN(matstack_inv_triangular, int, Ctx, int, Size, Size, IN, OUT, Status, int);
PIN(matstack_cholesky, int, Ctx, int, Size, Size, IN, OUT, Status, int);
PIN(matstack_cholesky_solve, int, Ctx, int, Size, Size, Size, IN, IN, OUT, Status, int);
PIN(matstack_cholesky_pivoted, int, Ctx, int, Size, Size, IN, double, OUT, int32_t*, Strides,
    int32_t*, Status, int);
PIN(matstack_cholesky_update, int, Ctx, int, Size, Size, Size, IN, IN, OUT, Status, int);
PIN(matstack_solve_tridiagonal, int, Ctx, int, Size, Size, Size, IN, IN, IN, IN, OUT, Status, int);
PIN(matstack_solve_banded, int, Ctx, int, Size, Size, Size, IN, IN, int64_t, int64_t, OUT, Status,
    int);
PIN(matstack_qr, int, Ctx, int, Size, Size, Size, IN, OUT, OUT, int);
PIN(matstack_qr_pivoted, int, Ctx, int, Size, Size, Size, IN, OUT, OUT, int32_t*, Strides, int);
PIN(matstack_lstsq, int, Ctx, int, Size, Size, Size, Size, IN, IN, double, OUT, int32_t*, Status,
    int);
PIN(matstack_svd, int, Ctx, int, Size, Size, Size, IN, OUT, OUT, OUT, Status, int);
PIN(matstack_svdvals, int, Ctx, int, Size, Size, Size, IN, OUT, Status, int);
PIN(matstack_pinv, int, Ctx, int, Size, Size, Size, IN, double, OUT, Status, int);
PIN(matstack_matrix_rank, int, Ctx, int, Size, Size, Size, IN, double, int32_t*, Status, int);
PIN(matstack_cond, int, Ctx, int, Size, Size, Size, IN, void*, Status, int);
PIN(matstack_matrix_norm, int, Ctx, int, Size, Size, Size, IN, int, void*, Status, int);
PIN(matstack_polar, int, Ctx, int, Size, Size, Size, IN, OUT, OUT, Status, int);
PIN(matstack_eigh, int, Ctx, int, Size, Size, IN, IN, OUT, OUT, Status, int);
PIN(matstack_eigvalsh, int, Ctx, int, Size, Size, IN, IN, OUT, Status, int);
PIN(matstack_eig, int, Ctx, int, Size, Size, IN, OUT, OUT, Status, int);
PIN(matstack_eigvals, int, Ctx, int, Size, Size, IN, OUT, Status, int);
PIN(matstack_schur, int, Ctx, int, Size, Size, IN, OUT, OUT, Status, int);
PIN(matstack_solve_sylvester, int, Ctx, int, Size, Size, Size, IN, IN, IN, OUT, Status, int);
PIN(matstack_expm, int, Ctx, int, Size, Size, IN, OUT, Status, int);
PIN(matstack_logm, int, Ctx, int, Size, Size, IN, OUT, Status, int);
PIN(matstack_sqrtm, int, Ctx, int, Size, Size, IN, OUT, Status, int);
PIN(matstack_fractional_matrix_power, int, Ctx, int, Size, Size, IN, double, OUT, Status, int);

// Programs in other languages spell these numbers out.
static_assert(MATSTACK_SUCCESS == 0);
static_assert(MATSTACK_ARGUMENT_ERROR == 1);
static_assert(MATSTACK_OUT_OF_MEMORY_ERROR == 2);
static_assert(MATSTACK_LINALG_ERROR == 3);
static_assert(MATSTACK_OTHER_ERROR == 4);
static_assert(MATSTACK_NO_CONVERGENCE == -1);
static_assert(MATSTACK_NON_FINITE_INPUT == -2);
static_assert(MATSTACK_NO_PRINCIPAL_VALUE == -3);
static_assert(MATSTACK_FLOAT32 == 1);
static_assert(MATSTACK_FLOAT64 == 2);
static_assert(MATSTACK_COMPLEX64 == 3);
static_assert(MATSTACK_COMPLEX128 == 4);
static_assert(MATSTACK_COLUMN_MAJOR == 1);
static_assert(MATSTACK_CONJUGATE_A == 2);
static_assert(MATSTACK_CONJUGATE_B == 4);
static_assert(MATSTACK_UPPER == 8);
static_assert(MATSTACK_NO_PIVOT == 16);
static_assert(MATSTACK_POSITIVE_DEFINITE == 32);
static_assert(MATSTACK_ADJOINT == 64);
static_assert(MATSTACK_RIGHT == 128);
static_assert(MATSTACK_UNIT_DIAGONAL == 256);
static_assert(MATSTACK_DOWNDATE == 512);
static_assert(MATSTACK_COMPLETE == 1024);
static_assert(MATSTACK_FULL_RANK == 2048);
static_assert(MATSTACK_REDUCED == 4096);
static_assert(MATSTACK_ROTATION == 8192);
static_assert(MATSTACK_HERMITIAN == 16384);
static_assert(MATSTACK_NORM_FROBENIUS == 0);
static_assert(MATSTACK_NORM_NUCLEAR == 1);
static_assert(MATSTACK_NORM_ONE == 2);
static_assert(MATSTACK_NORM_MINUS_ONE == 3);
static_assert(MATSTACK_NORM_TWO == 4);
static_assert(MATSTACK_NORM_MINUS_TWO == 5);
static_assert(MATSTACK_NORM_INFINITY == 6);
static_assert(MATSTACK_NORM_MINUS_INFINITY == 7);
static_assert(MATSTACK_CPU == -1);
static_assert(MATSTACK_DEFAULT_RTOL == -1);

}  // namespace
}  // namespace matstack::test
