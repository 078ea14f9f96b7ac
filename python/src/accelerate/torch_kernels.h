// The operators behind torch.linalg and torch.bmm, computed by matstack. Each reads its operator's
// arguments from the call, and makes its results in order.
#pragma once

#include <array>
#include <optional>

#include "torch_call.h"

namespace matstack::python::accelerate::torch_kernels {

/// Whether an operator saves the LU of A's transpose for its backward pass, rather than that of A.
/// It is indexed by 2·(A is complex) + (A is contiguous), and is empty where it saves neither.
using SavedLu = std::array<std::optional<bool>, 4>;

/// PyTorch's choices change between versions, so they are found by trying it.
struct SavedLus {
  SavedLu solve, det, slogdet;
};
inline constinit SavedLus saved_lus;

/// The implementations of the A and B of a solve that is under way on this thread, if nothing will
/// read its LU.
inline constinit thread_local std::array<const void*, 2> undifferentiated_system{};

void bmm(TorchCall& call);
void solve(TorchCall& call);
void inv(TorchCall& call);
void det(TorchCall& call);
void slogdet(TorchCall& call);
void lu_factor(TorchCall& call);
void lu_solve(TorchCall& call);
void cholesky(TorchCall& call);
void cholesky_solve(TorchCall& call);
void solve_triangular(TorchCall& call);
void qr(TorchCall& call);
void svd(TorchCall& call);
void eigh(TorchCall& call);
void eig(TorchCall& call);
void eigvals(TorchCall& call);
void pinv(TorchCall& call);
void lstsq(TorchCall& call);
void matrix_exp(TorchCall& call);

}  // namespace matstack::python::accelerate::torch_kernels
