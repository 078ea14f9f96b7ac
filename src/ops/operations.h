// Each operation, once, for every kind of Caller. The public C++ functions and the Python module
// are both thin layers over these.
#pragma once

#include "core/array.h"
#include "core/caller.h"
#include "matstack/linalg.h"

namespace matstack::detail::ops {

void matmul(Caller& caller, const Array& a, const Array& b, const MatmulOptions& options);

void solve(Caller& caller, const Array& a, const Array& b, const SolveOptions& options);
void inv(Caller& caller, const Array& a, const InvOptions& options);
void det(Caller& caller, const Array& a, const DetOptions& options);
void slogdet(Caller& caller, const Array& a, const DetOptions& options);
void lu_factor(Caller& caller, const Array& a, const LuFactorOptions& options);
void lu_solve(Caller& caller, const Array& lu, const Array& pivots, const Array& b,
              const LuSolveOptions& options);

void svd(Caller& caller, const Array& a, const SvdOptions& options);
void svdvals(Caller& caller, const Array& a, const SvdvalsOptions& options);

}  // namespace matstack::detail::ops
