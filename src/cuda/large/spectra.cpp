// Singular values and eigenvalues. cuSOLVER's gesvda and gesvdp are quicker than the routines used
// here, but the first works on AᴴA, and the second perturbs a matrix that is nearly singular.
#include <algorithm>
#include <vector>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "cuda/large/handles.h"
#include "cuda/large/recent_routines.h"
#include "cuda/large/solver_call.h"
#include "cuda/large/tuning.h"
#include "cuda/large/vendor.h"
#include "cuda/routing_table.h"
#include "kernels/footprint.h"
#include "staged/operands.h"

namespace matstack::detail::cuda::large {
namespace {

std::size_t bytes_in_one(const AnyMatrices& a) {
  return static_cast<std::size_t>(a.ld * a.cols * a.element_bytes);
}

cublasOperation_t adjoint_in(DType dtype) { return is_complex(dtype) ? CUBLAS_OP_C : CUBLAS_OP_T; }

/// Marks a call into our own kernels. They hand a problem back if the device has too little shared
/// memory for it, and it must not then go round again.
class Delegation {
 public:
  Delegation() { under_way_ = true; }
  Delegation(const Delegation&) = delete;
  Delegation& operator=(const Delegation&) = delete;
  ~Delegation() { under_way_ = false; }

  static bool under_way() { return under_way_; }

 private:
  static inline thread_local bool under_way_ = false;
};

}  // namespace

std::vector<Index> Vendor::take_failures(const Integers& info) {
  std::vector<std::int32_t> codes(static_cast<std::size_t>(count()));
  copy_bytes(codes.data(), info.data, codes.size() * sizeof(std::int32_t), execution());
  clear(info);
  std::vector<Index> failures;
  for (Index k = 0; k < count(); ++k) {
    if (codes[static_cast<std::size_t>(k)] != 0) failures.push_back(k);
  }
  return failures;
}

void Vendor::svd(const AnyMatrices& a, const AnyMatrices& u, const AnyMatrices& s,
                 const AnyMatrices& vh, const Integers& info) {
  if (rehearsing()) return;
  const Svd svd{a, u, s, vh, info};
  using staged::operand_of;
  const int parts = parts_of(dtype());
  const SvdProblem own{operand_of(a, parts), operand_of(u, parts), operand_of(s, 1),
                       operand_of(vh, parts), operand_of(info, 1)};
  const Launch chunk = staged::with_count(launch(), count());
  const bool suits = footprint(own).small || plan_blocks(Family::svd, chunk, own.a, own.u).suits;
  if (suits && !Delegation::under_way()) {
    const Delegation delegation;
    return run(chunk, own);
  }
  Handles handles(execution());
  clear(info);
  if (u.present() && a.rows <= kLargestJacobiSvd) return svd_by_jacobi(handles, svd);
  for (Index k = 0; k < count(); ++k) svd_by_qr_iteration(handles, svd, k);
}

// One Newton-Schulz step: q becomes q·(3 - qᴴq) / 2.
void Vendor::reorthogonalise(Handles& handles, void* q, Index rows, Index cols, Index ld) {
  const auto multiply = MATSTACK_TYPED_ROUTINE(cublasZgemm_v2, dtype());
  const std::size_t column_bytes = cols * size_of(dtype());
  const AlignedBuffer copy(ld * column_bytes, execution());
  const AlignedBuffer gram(cols * column_bytes, execution());
  check(cudaMemcpyAsync(copy.data(), q, ld * column_bytes, cudaMemcpyDeviceToDevice,
                        stream_of(execution())),
        "copying a matrix");
  multiply(handles.blas(), adjoint_in(dtype()), CUBLAS_OP_N, cols, cols, rows,
           staged::scalar<1>(dtype()), q, ld, q, ld, staged::scalar<0>(dtype()), gram.data(), cols);
  multiply(handles.blas(), CUBLAS_OP_N, CUBLAS_OP_N, rows, cols, cols,
           staged::scalar<-1, 2>(dtype()), copy.data(), ld, gram.data(), cols,
           staged::scalar<3, 2>(dtype()), q, ld);
}

// Works on copies, so that a matrix on which Jacobi does not converge can have a second try.
void Vendor::svd_by_jacobi(Handles& handles, const Svd& svd) {
  const auto& [a, u, s, vh, info] = svd;
  const Index m = a.rows;
  const Index n = a.cols;
  const int thin = u.cols < m ? 1 : 0;
  const AlignedBuffer copy(bytes_in_one(a), execution());
  const AlignedBuffer v = zeroed_workspace(bytes_in_one(vh), execution());
  const auto query = MATSTACK_TYPED_ROUTINE(cusolverDnZgesvdj_bufferSize, dtype());
  const auto jacobi = MATSTACK_TYPED_ROUTINE(cusolverDnZgesvdj, dtype());
  const auto add = MATSTACK_TYPED_ROUTINE(cublasZgeam, dtype());
  const cublasOperation_t adjoint = adjoint_in(dtype());

  int length = 0;
  query(handles.solver(), CUSOLVER_EIG_MODE_VECTOR, thin, m, n, copy.data(), a.ld, s.data, u.data,
        u.ld, v.data(), n, &length, handles.jacobi_options());
  const AlignedBuffer work = workspace_like(a, length, execution());
  for (Index k = 0; k < count(); ++k) {
    check(cudaMemcpyAsync(copy.data(), a.at(k), bytes_in_one(a), cudaMemcpyDeviceToDevice,
                          stream_of(execution())),
          "copying a matrix");
    jacobi(handles.solver(), CUSOLVER_EIG_MODE_VECTOR, thin, m, n, copy.data(), a.ld, s.at(k),
           u.at(k), u.ld, v.data(), n, work.data(), length, &info(k), handles.jacobi_options());
    // Close singular values take so many sweeps that the vectors drift past 30·n·eps.
    reorthogonalise(handles, u.at(k), m, u.cols, u.ld);
    reorthogonalise(handles, v.data(), n, n, n);
    // vh = 1·vᴴ + 0·vᴴ
    add(handles.blas(), adjoint, adjoint, n, n, staged::scalar<1>(dtype()), v.data(), n,
        staged::scalar<0>(dtype()), v.data(), n, vh.at(k), vh.ld);
  }

  // This wait adds little: gesvdj waits after every sweep.
  for (const Index k : take_failures(info)) svd_by_qr_iteration(handles, svd, k);
}

void Vendor::svd_by_qr_iteration(Handles& handles, const Svd& svd, Index k) {
  const auto& [a, u, s, vh, info] = svd;
  const cudaDataType type = data_type_of(dtype());
  const signed char job = !u.present() ? 'N' : u.cols == a.rows ? 'A' : 'S';
  const std::tuple leading(handles.solver(), handles.solver_options(), job, job, a.rows, a.cols,
                           type, a.at(k), a.ld, data_type_of(real_dtype(dtype())), s.at(k), type,
                           u.at(k), a.rows, type, vh.at(k), a.cols, type);
  MATSTACK_CALL_SOLVER(cusolverDnXgesvd, execution(), leading, &info(k));
}

void Vendor::eigh(const AnyMatrices& a, const AnyMatrices& values, bool vectors,
                  const Integers& info) {
  if (rehearsing()) return;
  Handles handles(execution());
  clear(info);
  const cudaDataType type = data_type_of(dtype());
  const auto leading_from = [&](Index k) {
    return std::tuple(handles.solver(), handles.solver_options(), eig_mode(vectors),
                      CUBLAS_FILL_MODE_LOWER, a.rows, type, a.at(k), a.ld,
                      data_type_of(real_dtype(dtype())), values.at(k), type);
  };
  if (count() == 1 || !has_routine("cusolverDnXsyevBatched")) {
    for (Index k = 0; k < count(); ++k) {
      MATSTACK_CALL_SOLVER(cusolverDnXsyevd, execution(), leading_from(k), &info(k));
    }
    return;
  }
  const auto query = MATSTACK_ROUTINE(cusolverDnXsyevBatched_bufferSize);
  const auto batched = MATSTACK_ROUTINE(cusolverDnXsyevBatched);
  Index batch = kMostMatricesPerEigh;
  for (Index k = 0; k < count(); k += batch) {
    const auto leading = leading_from(k);
    batch = std::min(batch, count() - k);
    WorkspaceSize size = ask_size(query, leading, batch);
    while (batch > 1 && size.device_bytes > kMostWorkspaceBytes) {
      batch = (batch + 1) / 2;
      size = ask_size(query, leading, batch);
    }
    call_with(size, execution(), batched, leading, &info(k), batch);
  }
}

bool Vendor::has_geev() { return has_routine("cusolverDnXgeev"); }

void Vendor::geev(const AnyMatrices& a, const AnyMatrices& values, const AnyMatrices& vectors,
                  const Integers& info) {
  if (rehearsing()) return;
  Handles handles(execution());
  clear(info);
  for (Index k = 0; k < count(); ++k) geev_of(handles, a, values, vectors, info, k);
}

// The wait adds little: cuSOLVER's geev does part of its work on the host.
void Vendor::geev_again(const AnyMatrices& a, const AnyMatrices& values, const AnyMatrices& vectors,
                        const Integers& info) {
  if (rehearsing()) return;
  Handles handles(execution());
  for (const Index k : take_failures(info)) geev_of(handles, a, values, vectors, info, k);
}

// With every type real, the values come as n real parts and then n imaginary ones.
void Vendor::geev_of(Handles& handles, const AnyMatrices& a, const AnyMatrices& values,
                     const AnyMatrices& vectors, const Integers& info, Index k) {
  const cudaDataType type = data_type_of(dtype());
  void* const no_left_vectors = nullptr;
  const std::tuple leading(handles.solver(), handles.solver_options(), eig_mode(false),
                           eig_mode(vectors.present()), a.rows, type, a.at(k), a.ld, type,
                           values.at(k), type, no_left_vectors, a.rows, type, vectors.at(k), a.rows,
                           type);
  MATSTACK_CALL_SOLVER(cusolverDnXgeev, execution(), leading, &info(k));
}

}  // namespace matstack::detail::cuda::large
