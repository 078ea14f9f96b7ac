// The SVD, where our own kernels do not take it: by Jacobi's method (gesvdj) or by QR iteration
// (gesvd), each of which is the other's second try.
// cuSOLVER's gesvda and gesvdp are quicker, but the first works on AᴴA, and the second perturbs a
// matrix that is nearly singular.
#include <numeric>
#include <vector>

#include "cuda/cusolver/handles.h"
#include "cuda/cusolver/routines.h"
#include "cuda/cusolver/solver_call.h"
#include "cuda/own_svd.h"
#include "cuda/tuning.h"
#include "vendor_route/operands.h"

namespace matstack::detail::cuda::cusolver {
namespace {

/// It can lose orthogonality and report success, which only its vectors would show.
bool jacobi_comes_first(Device device, const AnyMatrices& a, const AnyMatrices& u) {
  return u.present() && a.rows <= tuning_of(device).vendor.largest_jacobi_svd;
}

/// Describes `memory` as one matrix that stands for every matrix of a chunk.
AnyMatrices shared_like(const AnyMatrices& a, Index rows, const AlignedBuffer& memory) {
  AnyMatrices result = a;
  result.data = memory.data();
  result.rows = result.ld = rows;
  result.stride = 0;
  return result;
}

/// The arguments before the workspace, for the top left corner of matrix k.
auto gesvd_arguments(Handles& handles, DType dtype, const Routines::Svd& svd, Index k, Index rows,
                     Index cols) {
  const auto& [a, u, s, vh, info] = svd;
  const cudaDataType type = data_type_of(dtype);
  const signed char job = !u.present() ? 'N' : u.cols == a.rows ? 'A' : 'S';
  return std::tuple(handles.solver(), handles.solver_options(), job, job, rows, cols, type, a.at(k),
                    a.ld, data_type_of(real_dtype(dtype)), s.at(k), type, u.at(k), a.rows, type,
                    vh.at(k), a.cols, type);
}

}  // namespace

bool Routines::svd(const AnyMatrices& a, const AnyMatrices& u, const AnyMatrices& s,
                   const AnyMatrices& vh, const Integers& info) {
  const Svd svd{a, u, s, vh, info};
  if (is_workspace_query()) {
    require_workspace("gesvd", a, [&](Index rows, Index cols) {
      Handles handles(execution());
      const auto query = MATSTACK_ROUTINE(cusolverDnXgesvd_bufferSize);
      return length_of(ask_size(query, gesvd_arguments(handles, dtype(), svd, 0, rows, cols)), a);
    });
    return false;
  }
  using vendor_route::operand_of;
  const int parts = parts_of(dtype());
  const SvdProblem own{operand_of(a, parts), operand_of(u, parts), operand_of(s, 1),
                       operand_of(vh, parts), operand_of(info, 1)};
  if (try_own_svd(vendor_route::with_count(launch(), count()), own)) return false;
  Handles handles(execution());
  clear(info);
  std::vector<Index> all(static_cast<std::size_t>(count()));
  std::iota(all.begin(), all.end(), 0);
  first_try(info.data, count(), [&] {
    if (jacobi_comes_first(device(), a, u)) {
      svd_by_jacobi(handles, svd, all);
    } else {
      svd_by_qr_iteration(handles, svd, all);
    }
  });
  return true;
}

void Routines::svd_again(const AnyMatrices& a, const AnyMatrices& u, const AnyMatrices& s,
                         const AnyMatrices& vh, const Integers& info) {
  Handles handles(execution());
  if (jacobi_comes_first(device(), a, u)) {
    return svd_by_qr_iteration(handles, {a, u, s, vh, info}, take_failures(info));
  }
  // Jacobi needs room for vectors even if nobody wants them.
  const std::size_t spare_row =
      u.present() ? 0 : static_cast<std::size_t>(a.cols * a.element_bytes);
  const AlignedBuffer spare_u(a.rows * spare_row, execution());
  const AlignedBuffer spare_vh(a.cols * spare_row, execution());
  const Svd svd{a, u.present() ? u : shared_like(a, a.rows, spare_u), s,
                u.present() ? vh : shared_like(a, a.cols, spare_vh), info};
  const auto ask = [&](Index rows, Index cols) { return gesvdj_length(handles, svd, rows, cols); };
  // If it cannot run, the first failure stands.
  if (workspace_fits(a.rows, a.cols, ask)) svd_by_jacobi(handles, svd, take_failures(info));
}

int Routines::gesvdj_length(Handles& handles, const Svd& svd, Index rows, Index cols) {
  const auto& [a, u, s, vh, info] = svd;
  const int thin = u.cols < a.rows ? 1 : 0;
  const auto query = MATSTACK_TYPED_ROUTINE(cusolverDnZgesvdj_bufferSize, dtype());
  int length = 0;
  query(handles.solver(), CUSOLVER_EIG_MODE_VECTOR, thin, rows, cols, a.data, a.ld, s.data, u.data,
        u.ld, vh.data, a.cols, &length, handles.gesvdj_options());
  return length;
}

void Routines::svd_by_jacobi(Handles& handles, const Svd& svd, std::span<const Index> matrices) {
  const auto& [a, u, s, vh, info] = svd;
  const Index m = a.rows;
  const Index n = a.cols;
  const int thin = u.cols < m ? 1 : 0;
  const AlignedBuffer v = zeroed_workspace(bytes_in_one(vh), execution());
  const auto jacobi = MATSTACK_TYPED_ROUTINE(cusolverDnZgesvdj, dtype());
  const auto add = MATSTACK_TYPED_ROUTINE(cublasZgeam, dtype());
  const cublasOperation_t adjoint = adjoint_in(dtype());

  const int length = gesvdj_length(handles, svd, m, n);
  const AlignedBuffer work = workspace_like(a, length, execution());
  for (const Index k : matrices) {
    jacobi(handles.solver(), CUSOLVER_EIG_MODE_VECTOR, thin, m, n, a.at(k), a.ld, s.at(k), u.at(k),
           u.ld, v.data(), n, work.data(), length, &info(k), handles.gesvdj_options());
    // Close singular values take so many sweeps that the vectors drift past 30·n·eps.
    reorthogonalise(handles, u.at(k), m, u.cols, u.ld, &info(k));
    reorthogonalise(handles, v.data(), n, n, n, &info(k));
    // vh = 1·vᴴ + 0·vᴴ
    add(handles.blas(), adjoint, adjoint, n, n, vendor_route::scalar<1>(dtype()), v.data(), n,
        vendor_route::scalar<0>(dtype()), v.data(), n, vh.at(k), vh.ld);
  }
}

void Routines::svd_by_qr_iteration(Handles& handles, const Svd& svd,
                                   std::span<const Index> matrices) {
  for (const Index k : matrices) {
    const auto leading = gesvd_arguments(handles, dtype(), svd, k, svd.a.rows, svd.a.cols);
    MATSTACK_CALL_SOLVER(cusolverDnXgesvd, execution(), leading, &svd.info(k));
  }
}

}  // namespace matstack::detail::cuda::cusolver
