// LU, Cholesky and QR: batched for many matrices, and through cuSOLVER one by one for few.
#include <algorithm>

#include "cuda/check.h"
#include "cuda/cusolver/handles.h"
#include "cuda/cusolver/householder.h"
#include "cuda/cusolver/routines.h"
#include "cuda/cusolver/solver_call.h"
#include "cuda/routing.h"

namespace matstack::detail::cuda::cusolver {
namespace {

/// Room for `info` values that nobody reads.
Buffer unread_info(Index count, const Execution& execution) {
  return {static_cast<std::size_t>(count) * sizeof(int), execution};
}

}  // namespace

void Routines::clear(const Integers& info) {
  const std::size_t bytes = static_cast<std::size_t>(count()) * sizeof(std::int32_t);
  check(cudaMemsetAsync(info.data, 0, bytes, stream_of(execution())), "clearing statuses");
}

// Null pivots turn pivoting off in both libraries.
void Routines::getrf(const AnyMatrices& a, const Integers& pivots) {
  Handles handles(execution());
  const auto ask = [&](Index rows, Index cols) {
    const auto query = MATSTACK_TYPED_ROUTINE(cusolverDnZgetrf_bufferSize, dtype());
    int length = 0;
    query(handles.solver(), rows, cols, a.data, a.ld, &length);
    return length;
  };
  if (is_workspace_query()) return require_workspace("getrf", a, ask);
  const Buffer info = unread_info(count(), execution());
  if (batches_elimination(Family::lu, device(), a.rows, count())) {
    const Buffer matrices = addresses_of(a, count(), execution());
    const auto batched = MATSTACK_TYPED_ROUTINE(cublasZgetrfBatched, dtype());
    batched(handles.blas(), a.rows, matrices.data(), a.ld, pivots.data, info.data(), count());
    return;
  }
  const cusolverDnHandle_t handle = handles.solver();
  const auto single = MATSTACK_TYPED_ROUTINE(cusolverDnZgetrf, dtype());
  const AlignedBuffer work = workspace_like(a, ask(a.rows, a.cols), execution());
  for (Index k = 0; k < count(); ++k) {
    int* const own_pivots = pivots.present() ? &pivots(k) : nullptr;
    single(handle, a.rows, a.cols, a.at(k), a.ld, work.data(), own_pivots, info.data());
  }
}

void Routines::potrf(const AnyMatrices& a, const Integers& info) {
  if (is_workspace_query()) return;
  Handles handles(execution());
  clear(info);
  if (batches_elimination(Family::cholesky, device(), a.rows, count())) {
    const Buffer matrices = addresses_of(a, count(), execution());
    const auto batched = MATSTACK_TYPED_ROUTINE(cusolverDnZpotrfBatched, dtype());
    batched(handles.solver(), CUBLAS_FILL_MODE_LOWER, a.rows, matrices.data(), a.ld, info.data,
            count());
    return;
  }
  const cudaDataType type = data_type_of(dtype());
  for (Index k = 0; k < count(); ++k) {
    const std::tuple leading(handles.solver(), handles.solver_options(), CUBLAS_FILL_MODE_LOWER,
                             a.rows, type, a.at(k), a.ld, type);
    MATSTACK_CALL_SOLVER(cusolverDnXpotrf, execution(), leading, &info(k));
  }
}

void Routines::geqrf(const AnyMatrices& a, const AnyMatrices& tau) {
  if (is_workspace_query()) return;
  if (batches_householder(device(), a.rows, a.cols, count())) return geqrf_by_blocks(*this, a, tau);
  Handles handles(execution());
  const Buffer info = unread_info(1, execution());
  const cudaDataType type = data_type_of(dtype());
  for (Index k = 0; k < count(); ++k) {
    const std::tuple leading(handles.solver(), handles.solver_options(), a.rows, a.cols, type,
                             a.at(k), a.ld, type, tau.at(k), type);
    MATSTACK_CALL_SOLVER(cusolverDnXgeqrf, execution(), leading, info.data());
  }
}

void Routines::orgqr(const AnyMatrices& q, const AnyMatrices& tau) {
  if (!is_workspace_query() && batches_householder(device(), q.rows, q.cols, count())) {
    return orgqr_by_blocks(*this, q, tau);
  }
  Handles handles(execution());
  const auto ask = [&](Index rows, Index cols) {
    const auto query = MATSTACK_TYPED_ROUTINE(cusolverDnZungqr_bufferSize, dtype());
    int length = 0;
    query(handles.solver(), rows, cols, std::min(cols, tau.rows), q.data, q.ld, tau.data, &length);
    return length;
  };
  if (is_workspace_query()) return require_workspace("orgqr", q, ask);
  const Buffer info = unread_info(1, execution());
  const cusolverDnHandle_t handle = handles.solver();
  const auto single = MATSTACK_TYPED_ROUTINE(cusolverDnZungqr, dtype());
  const int length = ask(q.rows, q.cols);
  const AlignedBuffer work = workspace_like(q, length, execution());
  for (Index k = 0; k < count(); ++k) {
    single(handle, q.rows, q.cols, tau.rows, q.at(k), q.ld, tau.at(k), work.data(), length,
           info.data());
  }
}

}  // namespace matstack::detail::cuda::cusolver
