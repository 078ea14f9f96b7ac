// What a back end is asked to do. Each has `run(launch, problem)` for every struct here.
//
// No matrix is empty, and no output overlaps an input. `status` is an int32 scalar per matrix, and
// may be absent. A failed matrix's floating outputs are NaN unless the problem says otherwise.
#pragma once

#include "kernels/operand.h"

namespace matstack::detail {

inline constexpr std::int64_t kSmallSize = 32;

/// Up to 32×32, or tall or wide with about as many elements: what both back ends keep on chip.
constexpr bool is_small(std::int64_t rows, std::int64_t cols) {
  return rows * cols <= kSmallSize * (kSmallSize + 1);
}

/// Any element type, int32 too.
struct CopyProblem {
  Operand from;
  Operand to;
};

/// Any element type: `diagonal` on each matrix's diagonal, and zero off it.
struct FillProblem {
  Operand to;
  int diagonal;
};

struct MatmulProblem {
  Operand a;
  Operand b;
  Operand product;
};

// In the LU family the status is the first zero pivot, but 0 for a matrix that holds a NaN.

/// An absent `b` is the identity, and x is then the inverse.
struct SolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand status;
  bool pivot;
};

/// Any of the outputs may be absent. A singular matrix keeps them all. With `row_exponents`, a real
/// vector, the factors are those of `a` with each row multiplied by that power of two.
struct LuFactorProblem {
  Operand a;
  Operand lu;
  Operand pivots;
  Operand row_exponents;
  Operand det;
  Operand sign;
  Operand logabsdet;
  Operand status;
  bool pivot;
};

/// Whether nobody needs the factors of `a` itself.
MATSTACK_INLINE bool may_scale_rows(const LuFactorProblem& problem) {
  return !problem.lu.present() || problem.row_exponents.present();
}

/// A pivot index outside the matrix fails like a zero pivot. `row_exponents` may be absent, and
/// never comes with `adjoint`.
struct LuSolveProblem {
  Operand lu;
  Operand pivots;
  Operand row_exponents;
  Operand b;
  Operand x;
  Operand status;
  bool adjoint;
};

/// `a` is square or tall. `u` and `vh` are both present or both absent; u.cols says thin or full.
struct SvdProblem {
  Operand a;
  Operand u;
  Operand s;
  Operand vh;
  Operand status;
};

/// x = a⁻¹·b, reading one triangle of `a`. Statuses are as in the LU family. An absent `b` is the
/// identity, and x is then exactly triangular, with a diagonal of ones if `a` is said to have one.
struct TriangularSolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand status;
  bool upper;
  bool unit_diagonal;
};

// The Hermitian problems read the lower triangle, and only the real part of the diagonal. A
// non-finite value there is status -2; a leading minor of order k that is not positive definite, k.

/// `factor` is lower triangular, with zeros above its diagonal.
struct CholeskyProblem {
  Operand a;
  Operand factor;
  Operand status;
};

/// With `factored`, `a` is the lower factor (whose diagonal is taken as real) rather than the
/// matrix, and a zero at k on its diagonal is status k. NaN in `b` passes through.
struct CholeskySolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand status;
  bool factored;
};

/// a·v = λ·b·v, ascending, with vᴴ·b·v = I. `b` and `vectors` may be absent.
struct EighProblem {
  Operand a;
  Operand b;
  Operand values;
  Operand vectors;
  Operand status;
};

/// Any shape. `q` may be absent; r.rows, which equals q.cols, says reduced or complete.
/// A NaN in `a` passes through.
struct QrProblem {
  Operand a;
  Operand q;
  Operand r;
};

/// Least squares for a tall `a`, or the minimum-norm solution for a wide one, by plain QR. An exact
/// zero at k on R's diagonal is status k, and NaN passes through. `rank` (int32, may be absent) is
/// min(rows, cols), or -1 for a failed matrix.
struct QrSolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand rank;
  Operand status;
};

/// Singular values that are not above `relative` times the largest count as zero. If `per_matrix`,
/// a real scalar, is present, it replaces `relative`. Only on a GPU can that be negative or NaN,
/// which is status -2.
struct Cutoff {
  double relative;
  Operand per_matrix;
};

/// x = pinv(a)·b, for any shape of `a`. An absent `b` is the identity. A `b` that is not finite is
/// status -2. `rank` (int32, may be absent) is -1 for a failed matrix.
struct SvdSolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand rank;
  Operand status;
  Cutoff cutoff;
};

/// Fails the matrices whose `b` is not finite, for an x that was solved from parts of it at a time.
/// `rank` is -1 for those, and for no matrix that is sound.
struct NonFiniteSidesProblem {
  Operand b;
  Operand x;
  Operand rank;
  Operand status;
};

/// From the singular values of a square or tall `a`; either output may be absent. `cond` is real,
/// and infinite where the least value is zero. `rank` is as above.
struct RankProblem {
  Operand a;
  Operand rank;
  Operand cond;
  Operand status;
  Cutoff cutoff;
};

/// a = u·p for any shape, with p exactly Hermitian. `rotation` comes only with real square
/// matrices: where det(u) would be -1, the least singular value changes sign.
struct PolarProblem {
  Operand a;
  Operand u;
  Operand p;
  Operand status;
  bool rotation;
};

/// Both outputs are complex whatever `a` is, and `vectors` may be absent. Vectors have unit norm.
/// A real matrix's results are exactly real, or come in exact conjugate pairs.
struct EigProblem {
  Operand a;
  Operand values;
  Operand vectors;
  Operand status;
};

}  // namespace matstack::detail
