// What release 0.2.0 pinned of fuse.h. This copy never changes.
#include <matstack/fuse.h>

#include "support/pins.h"

namespace matstack::test {
namespace {

using Two = std::array<Traced, 2>;
using Three = std::array<Traced, 3>;

#define PIN_STEP(Returned, ...)                \
  static_assert(requires(const Traced x) {     \
    { __VA_ARGS__ } -> std::same_as<Returned>; \
  })
#define PIN_STEP_WITH(Options, Returned, function, ...) \
  PIN_STEP(Returned, function(__VA_ARGS__));            \
  PIN_STEP(Returned, function(__VA_ARGS__, Options{}))

PIN_STEP(int64_t, x.rows() * x.cols());
PIN_STEP(Traced, -x + x - 1 + 2.0 * x / std::complex<float>());
PIN_STEP(Traced, (x < 1) * (x <= x) * (1 > x) * (1 >= x));
PIN_STEP(Traced, real(imag(conj(abs(sqrt(exp(log(sin(cos(tanh(x)))))))))));
PIN_STEP(Traced, where(x, atan2(x, 1), 1) + pow(x, 2) + maximum(x, 1) + minimum(1, x));
PIN_STEP(Traced, concat(transpose(adjoint(x)), block(identity_like(x), 0, 0, 1, 1), -1));
PIN_STEP(Traced, sum(x, -1));

PIN_STEP(Traced, matmul(x, x));
PIN_STEP(Traced, matrix_power(x, 2));
PIN_STEP(Traced, inv(x));
PIN_STEP(Traced, det(x));
PIN_STEP(Traced, svdvals(x));
PIN_STEP(Traced, cond(x));
PIN_STEP(Traced, eigvals(x));
PIN_STEP(Traced, solve_sylvester(x, x, x));
PIN_STEP(Traced, solve_tridiagonal(x, x, x, x));
PIN_STEP(Traced, solve_banded(x, x, 1, 1));
PIN_STEP(Two, slogdet(x));
PIN_STEP(Two, eig(x));
PIN_STEP(Two, schur(x));
PIN_STEP_WITH(SolveOptions, Traced, solve, x, x);
PIN_STEP_WITH(LuFactorOptions, Two, lu_factor, x);
PIN_STEP_WITH(LuSolveOptions, Traced, lu_solve, x, x, x);
PIN_STEP_WITH(SolveTriangularOptions, Traced, solve_triangular, x, x);
PIN_STEP_WITH(InvTriangularOptions, Traced, inv_triangular, x);
PIN_STEP_WITH(CholeskyOptions, Traced, cholesky, x);
PIN_STEP_WITH(CholeskyOptions, Traced, cholesky_solve, x, x);
PIN_STEP_WITH(CholeskyPivotedOptions, Three, cholesky_pivoted, x);
PIN_STEP_WITH(CholeskyUpdateOptions, Traced, cholesky_update, x, x);
PIN_STEP_WITH(QrOptions, Two, qr, x);
PIN_STEP_WITH(QrOptions, Three, qr_pivoted, x);
PIN_STEP_WITH(LstsqOptions, Two, lstsq, x, x);
PIN_STEP_WITH(SvdOptions, Three, svd, x);
PIN_STEP_WITH(RankOptions, Traced, pinv, x);
PIN_STEP_WITH(RankOptions, Traced, matrix_rank, x);
PIN_STEP_WITH(MatrixNormOptions, Traced, matrix_norm, x);
PIN_STEP_WITH(PolarOptions, Two, polar, x);
PIN_STEP_WITH(EighOptions, Two, eigh, x);
PIN_STEP_WITH(EighOptions, Two, eigh, x, x);
PIN_STEP_WITH(EighOptions, Traced, eigvalsh, x);
PIN_STEP_WITH(EighOptions, Traced, eigvalsh, x, x);
PIN_STEP_WITH(MatrixFunctionOptions, Traced, expm, x);
PIN_STEP_WITH(MatrixFunctionOptions, Traced, logm, x);
PIN_STEP_WITH(MatrixFunctionOptions, Traced, sqrtm, x);
PIN_STEP_WITH(MatrixFunctionOptions, Traced, fractional_matrix_power, x, 0.5);

}  // namespace
}  // namespace matstack::test
