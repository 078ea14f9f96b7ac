// What release 0.2.0 pinned of ragged.h. This copy never changes.
#include <matstack/ragged.h>

#include "support/pins.h"

namespace matstack::test {
namespace {

using R = const Ragged&;
using Two = std::tuple<Ragged, Ragged>;
using Three = std::tuple<Ragged, Ragged, Ragged>;
using Numbers = std::tuple<Tensor, Tensor>;
using TwoWithRank = std::tuple<Ragged, Ragged, Tensor>;
using WithRank = std::tuple<Ragged, Tensor>;

PIN_WITH_OPTIONS(Ragged::packed, Ragged, Context, In, In);
PIN_WITH_OPTIONS(matmul, Ragged, MatmulOptions, R, R);
PIN_WITH_OPTIONS(matrix_power, Result<Ragged>, MatrixPowerOptions, R, int64_t);
PIN_WITH_OPTIONS(solve, Result<Ragged>, SolveOptions, R, R);
PIN_WITH_OPTIONS(inv, Result<Ragged>, InvOptions, R);
PIN_WITH_OPTIONS(det, Tensor, DetOptions, R);
PIN_WITH_OPTIONS(slogdet, Numbers, DetOptions, R);
PIN_WITH_OPTIONS(lu_factor, Result<Two>, LuFactorOptions, R);
PIN_WITH_OPTIONS(lu_solve, Result<Ragged>, LuSolveOptions, R, R, R);
PIN_WITH_OPTIONS(solve_triangular, Result<Ragged>, SolveTriangularOptions, R, R);
PIN_WITH_OPTIONS(inv_triangular, Result<Ragged>, InvTriangularOptions, R);
PIN_WITH_OPTIONS(cholesky, Result<Ragged>, CholeskyOptions, R);
PIN_WITH_OPTIONS(cholesky_solve, Result<Ragged>, CholeskyOptions, R, R);
PIN_WITH_OPTIONS(qr, Two, QrOptions, R);
PIN_WITH_OPTIONS(lstsq, Result<WithRank>, LstsqOptions, R, R);
PIN_WITH_OPTIONS(svd, Result<Three>, SvdOptions, R);
PIN_WITH_OPTIONS(svdvals, Result<Ragged>, SvdvalsOptions, R);
PIN_WITH_OPTIONS(pinv, Result<Ragged>, RankOptions, R);
PIN_WITH_OPTIONS(matrix_rank, Result<Tensor>, RankOptions, R);
PIN_WITH_OPTIONS(cond, Result<Tensor>, CondOptions, R);
PIN_WITH_OPTIONS(polar, Result<Two>, PolarOptions, R);
PIN_WITH_OPTIONS(eigh, Result<Two>, EighOptions, R);
PIN_WITH_OPTIONS(eigh, Result<Two>, EighOptions, R, R);
PIN_WITH_OPTIONS(eigvalsh, Result<Ragged>, EighOptions, R);
PIN_WITH_OPTIONS(eigvalsh, Result<Ragged>, EighOptions, R, R);
PIN_WITH_OPTIONS(eig, Result<Two>, EigOptions, R);
PIN_WITH_OPTIONS(eigvals, Result<Ragged>, EigOptions, R);
PIN_WITH_OPTIONS(matvec, Ragged, MatmulOptions, R, R);
PIN_WITH_OPTIONS(cholesky_pivoted, Result<TwoWithRank>, CholeskyPivotedOptions, R);
PIN_WITH_OPTIONS(cholesky_update, Result<Ragged>, CholeskyUpdateOptions, R, R);
PIN_WITH_OPTIONS(solve_tridiagonal, Result<Ragged>, SolveTridiagonalOptions, R, R, R, R);
PIN_WITH_OPTIONS(solve_banded, Result<Ragged>, SolveBandedOptions, R, R, int64_t, int64_t);
PIN_WITH_OPTIONS(qr_pivoted, Three, QrOptions, R);
PIN_WITH_OPTIONS(matrix_norm, Result<Tensor>, MatrixNormOptions, R);
PIN_WITH_OPTIONS(schur, Result<Two>, SchurOptions, R);
PIN_WITH_OPTIONS(solve_sylvester, Result<Ragged>, SolveSylvesterOptions, R, R, R);
PIN_WITH_OPTIONS(expm, Result<Ragged>, MatrixFunctionOptions, R);
PIN_WITH_OPTIONS(logm, Result<Ragged>, MatrixFunctionOptions, R);
PIN_WITH_OPTIONS(sqrtm, Result<Ragged>, MatrixFunctionOptions, R);
PIN_WITH_OPTIONS(fractional_matrix_power, Result<Ragged>, MatrixFunctionOptions, R, double);

static_assert(std::copyable<Ragged> && !std::convertible_to<std::vector<View>, Ragged>);
static_assert(requires(const Ragged batch, const std::vector<View> members, Context context) {
  Ragged(members), Ragged(members, context);
  { batch.size() } -> Gives<int64_t>;
  { batch.dtype() } -> Gives<DType>;
  { batch.device() } -> Gives<Device>;
  { batch[-1] } -> Gives<View>;
  { batch.pack() } -> Gives<Tensor>;
  { batch.pack(context) } -> Gives<Tensor>;
});

}  // namespace
}  // namespace matstack::test
