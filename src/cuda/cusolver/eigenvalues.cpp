// Hermitian eigenproblems by divide and conquer (syevd), with Jacobi's method (syevj) as the second
// try, and general ones by geev.
#include <algorithm>

#include "cuda/check.h"
#include "cuda/cusolver/handles.h"
#include "cuda/cusolver/recent_routines.h"
#include "cuda/cusolver/routines.h"
#include "cuda/cusolver/solver_call.h"
#include "cuda/tuning.h"

namespace matstack::detail::cuda::cusolver {

void Routines::eigh(const AnyMatrices& a, const AnyMatrices& values, bool vectors,
                    const Integers& info) {
  Handles handles(execution());
  const cudaDataType type = data_type_of(dtype());
  const auto leading_from = [&](Index k, Index order) {
    return std::tuple(handles.solver(), handles.solver_options(), eig_mode(vectors),
                      CUBLAS_FILL_MODE_LOWER, order, type, a.at(k), a.ld,
                      data_type_of(real_dtype(dtype())), values.at(k), type);
  };
  if (is_workspace_query()) {
    return require_workspace("syevd", a, [&](Index order, Index) {
      const auto query = MATSTACK_ROUTINE(cusolverDnXsyevd_bufferSize);
      return length_of(ask_size(query, leading_from(0, order)), a);
    });
  }
  clear(info);
  const VendorTuning& tuning = tuning_of(device()).vendor;
  if (count() < tuning.least_matrices_per_eigh || !has_routine("cusolverDnXsyevBatched")) {
    for (Index k = 0; k < count(); ++k) {
      first_try(&info(k), 1, [&] {
        MATSTACK_CALL_SOLVER(cusolverDnXsyevd, execution(), leading_from(k, a.rows), &info(k));
      });
    }
    return;
  }
  const auto query = MATSTACK_ROUTINE(cusolverDnXsyevBatched_bufferSize);
  const auto batched = MATSTACK_ROUTINE(cusolverDnXsyevBatched);
  Index batch = tuning.most_matrices_per_eigh;
  for (Index k = 0; k < count(); k += batch) {
    const auto leading = leading_from(k, a.rows);
    batch = std::min(batch, count() - k);
    WorkspaceSize size = ask_size(query, leading, batch);
    while (batch > 1 && size.device_bytes > kMostWorkspaceBytes) {
      batch = (batch + 1) / 2;
      size = ask_size(query, leading, batch);
    }
    first_try(&info(k), batch,
              [&] { call_with(size, execution(), batched, leading, &info(k), batch); });
  }
}

void Routines::eigh_again(const AnyMatrices& a, const AnyMatrices& values,
                          const AnyMatrices& vectors, const Integers& info) {
  Handles handles(execution());
  const auto query = MATSTACK_TYPED_ROUTINE(cusolverDnZheevj_bufferSize, dtype());
  const auto jacobi = MATSTACK_TYPED_ROUTINE(cusolverDnZheevj, dtype());
  const cusolverEigMode_t mode = eig_mode(vectors.present());
  const auto ask = [&](Index order, Index) {
    int length = 0;
    query(handles.solver(), mode, CUBLAS_FILL_MODE_LOWER, order, a.data, a.ld, values.data, &length,
          handles.syevj_options());
    return length;
  };
  // If it cannot run, the first failure stands.
  if (!workspace_fits(a.rows, a.cols, ask)) return;
  const int length = ask(a.rows, a.cols);
  const AlignedBuffer work = workspace_like(a, length, execution());
  for (const Index k : take_failures(info)) {
    jacobi(handles.solver(), mode, CUBLAS_FILL_MODE_LOWER, a.rows, a.at(k), a.ld, values.at(k),
           work.data(), length, &info(k), handles.syevj_options());
    if (!vectors.present()) continue;
    reorthogonalise(handles, a.at(k), a.rows, a.cols, a.ld, &info(k));
    check(cudaMemcpyAsync(vectors.at(k), a.at(k), bytes_in_one(a), cudaMemcpyDeviceToDevice,
                          stream_of(execution())),
          "copying a matrix");
  }
}

bool Routines::has_geev() { return has_routine("cusolverDnXgeev"); }

// With every type real, the values come as n real parts and then n imaginary ones.
void Routines::geev(const AnyMatrices& a, const AnyMatrices& values, const AnyMatrices& vectors,
                    const Integers& info) {
  if (is_workspace_query()) return;
  Handles handles(execution());
  clear(info);
  const cudaDataType type = data_type_of(dtype());
  void* const no_left_vectors = nullptr;
  for (Index k = 0; k < count(); ++k) {
    const std::tuple leading(handles.solver(), handles.solver_options(), eig_mode(false),
                             eig_mode(vectors.present()), a.rows, type, a.at(k), a.ld, type,
                             values.at(k), type, no_left_vectors, a.rows, type, vectors.at(k),
                             a.rows, type);
    first_try(&info(k), 1,
              [&] { MATSTACK_CALL_SOLVER(cusolverDnXgeev, execution(), leading, &info(k)); });
  }
}

}  // namespace matstack::detail::cuda::cusolver
