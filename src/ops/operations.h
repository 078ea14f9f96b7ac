// Each operation, once, for every kind of Caller. The public C++ functions and the Python module
// are both thin layers over these.
#pragma once

#include "core/array.h"
#include "core/caller.h"
#include "matstack/linalg.h"

namespace matstack::detail::ops {

void matmul(Caller& caller, const Array& a, const Array& b, const MatmulOptions& options);
void matrix_power(Caller& caller, const Array& a, std::int64_t exponent,
                  const MatrixPowerOptions& options);

void solve(Caller& caller, const Array& a, const Array& b, const SolveOptions& options);
void inv(Caller& caller, const Array& a, const InvOptions& options);
void det(Caller& caller, const Array& a, const DetOptions& options);
void slogdet(Caller& caller, const Array& a, const DetOptions& options);
void lu_factor(Caller& caller, const Array& a, const LuFactorOptions& options);
void lu_solve(Caller& caller, const Array& lu, const Array& pivots, const Array& b,
              const LuSolveOptions& options);

void solve_triangular(Caller& caller, const Array& a, const Array& b,
                      const SolveTriangularOptions& options);
void inv_triangular(Caller& caller, const Array& a, const InvTriangularOptions& options);

void cholesky(Caller& caller, const Array& a, const CholeskyOptions& options);
void cholesky_solve(Caller& caller, const Array& factor, const Array& b,
                    const CholeskyOptions& options);

/// Asks for q even in QrMode::r, where it has no columns.
void qr(Caller& caller, const Array& a, const QrOptions& options);

void svd(Caller& caller, const Array& a, const SvdOptions& options);
void svdvals(Caller& caller, const Array& a, const SvdvalsOptions& options);

void cond(Caller& caller, const Array& a, const CondOptions& options);
void polar(Caller& caller, const Array& a, const PolarOptions& options);

// `rtols`, if not null, replaces options.rtol with a value for each matrix, in a's real type.
void lstsq(Caller& caller, const Array& a, const Array& b, const Array* rtols,
           const LstsqOptions& options);
void pinv(Caller& caller, const Array& a, const Array* rtols, const RankOptions& options);
void matrix_rank(Caller& caller, const Array& a, const Array* rtols, const RankOptions& options);

// `b` is null for the ordinary problem.
void eigh(Caller& caller, const Array& a, const Array* b, const EighOptions& options);
void eigvalsh(Caller& caller, const Array& a, const Array* b, const EighOptions& options);
void eig(Caller& caller, const Array& a, const EigOptions& options);
void eigvals(Caller& caller, const Array& a, const EigOptions& options);

}  // namespace matstack::detail::ops
