// The operations.
//
// A matrix is an array's last two axes; the axes before them broadcast. All arrays of a call have
// one element type and one device. A right-hand side with a single axis is a vector. With the
// option `vectors` its last axis is one, and the others are the batch.
//
// Each `_into` form writes to the caller's arrays, which may overlap the inputs. Where it takes a
// `status`, that is int32 with the batch's shape, and a failed matrix throws nothing.
#pragma once

#include <cstdint>
#include <optional>

#include "matstack/context.h"
#include "matstack/result.h"
#include "matstack/tensor.h"
#include "matstack/view.h"

namespace matstack {

// Products

struct MatmulOptions {
  Context context{};
};

/// a·b. An operand with one axis is a vector, as in NumPy.
[[nodiscard]] Tensor matmul(const View& a, const View& b, const MatmulOptions& options = {});
void matmul_into(const View& a, const View& b, const MutableView& product,
                 const MatmulOptions& options = {});

/// a·v, where v's last axis is a vector and the others are the batch.
[[nodiscard]] Tensor matvec(const View& a, const View& v, const MatmulOptions& options = {});
void matvec_into(const View& a, const View& v, const MutableView& product,
                 const MatmulOptions& options = {});

struct MatrixPowerOptions {
  Context context{};
};

/// A negative exponent raises the inverse, and so fails for a singular matrix.
Result<Tensor> matrix_power(const View& a, std::int64_t exponent,
                            const MatrixPowerOptions& options = {});
void matrix_power_into(const View& a, std::int64_t exponent, const MutableView& power,
                       const MutableView& status, const MatrixPowerOptions& options = {});

// LU

struct SolveOptions {
  Context context{};
  /// Without row pivoting, accuracy rests on the matrix: diagonal dominance is enough.
  bool pivot = true;
  /// Use Cholesky's factorisation, and read only the lower triangle.
  bool positive_definite = false;
  bool vectors = false;
};

/// The x of a·x = b.
Result<Tensor> solve(const View& a, const View& b, const SolveOptions& options = {});
void solve_into(const View& a, const View& b, const MutableView& x, const MutableView& status,
                const SolveOptions& options = {});

struct InvOptions {
  Context context{};
};

Result<Tensor> inv(const View& a, const InvOptions& options = {});
void inv_into(const View& a, const MutableView& inverse, const MutableView& status,
              const InvOptions& options = {});

struct DetOptions {
  Context context{};
};

[[nodiscard]] Tensor det(const View& a, const DetOptions& options = {});
void det_into(const View& a, const MutableView& determinant, const DetOptions& options = {});

/// det = sign·exp(logabsdet). A singular matrix gives 0 and -infinity.
struct Slogdet {
  Tensor sign;
  Tensor logabsdet;
};

[[nodiscard]] Slogdet slogdet(const View& a, const DetOptions& options = {});
void slogdet_into(const View& a, const MutableView& sign, const MutableView& logabsdet,
                  const DetOptions& options = {});

struct LuFactorOptions {
  Context context{};
  bool pivot = true;
};

/// U and, below the diagonal, the unit triangle L. Step i swapped rows i and pivots[i].
struct Lu {
  Tensor lu;
  Tensor pivots;
};

/// Of any shape, with a pivot for each line of the shorter side. A singular matrix fails, but keeps
/// its factors.
Result<Lu> lu_factor(const View& a, const LuFactorOptions& options = {});
void lu_factor_into(const View& a, const MutableView& lu, const MutableView& pivots,
                    const MutableView& status, const LuFactorOptions& options = {});

struct LuSolveOptions {
  Context context{};
  /// Solve aᴴ·x = b instead.
  bool adjoint = false;
  bool vectors = false;
};

/// The x of a·x = b, from lu_factor(a).
Result<Tensor> lu_solve(const View& lu, const View& pivots, const View& b,
                        const LuSolveOptions& options = {});
void lu_solve_into(const View& lu, const View& pivots, const View& b, const MutableView& x,
                   const MutableView& status, const LuSolveOptions& options = {});

// Triangular. Only the chosen triangle is read.

struct SolveTriangularOptions {
  Context context{};
  bool upper = false;
  /// Solve a·x = b. Otherwise x·a = b.
  bool left = true;
  /// Take the diagonal to be ones, without reading it.
  bool unit_diagonal = false;
  bool vectors = false;
};

Result<Tensor> solve_triangular(const View& a, const View& b,
                                const SolveTriangularOptions& options = {});
void solve_triangular_into(const View& a, const View& b, const MutableView& x,
                           const MutableView& status, const SolveTriangularOptions& options = {});

struct InvTriangularOptions {
  Context context{};
  bool upper = false;
  bool unit_diagonal = false;
};

Result<Tensor> inv_triangular(const View& a, const InvTriangularOptions& options = {});
void inv_triangular_into(const View& a, const MutableView& inverse, const MutableView& status,
                         const InvTriangularOptions& options = {});

// Cholesky

struct CholeskyOptions {
  Context context{};
  /// Read the upper triangle, and have a = uᴴ·u. Otherwise the lower, and a = l·lᴴ.
  bool upper = false;
  /// For cholesky_solve().
  bool vectors = false;
};

Result<Tensor> cholesky(const View& a, const CholeskyOptions& options = {});
void cholesky_into(const View& a, const MutableView& factor, const MutableView& status,
                   const CholeskyOptions& options = {});

/// The x of a·x = b, from cholesky(a).
Result<Tensor> cholesky_solve(const View& factor, const View& b,
                              const CholeskyOptions& options = {});
void cholesky_solve_into(const View& factor, const View& b, const MutableView& x,
                         const MutableView& status, const CholeskyOptions& options = {});

struct CholeskyPivotedOptions {
  Context context{};
  /// A pivot that is not above rtol times the largest diagonal entry ends the factorisation. The
  /// default is n·eps, but at most √eps.
  std::optional<double> rtol{};
};

/// l·lᴴ is `a` with its rows and columns in the order of `permutation`, and l's columns from `rank`
/// on are zero. The integers are int32, and -1 for a matrix that failed.
struct CholeskyPivoted {
  Tensor l;
  Tensor permutation;
  Tensor rank;
};

/// For a positive semidefinite matrix, in its lower triangle.
Result<CholeskyPivoted> cholesky_pivoted(const View& a, const CholeskyPivotedOptions& options = {});
void cholesky_pivoted_into(const View& a, const MutableView& l, const MutableView& permutation,
                           const MutableView& rank, const MutableView& status,
                           const CholeskyPivotedOptions& options = {});

struct CholeskyUpdateOptions {
  Context context{};
  /// As it was given to cholesky().
  bool upper = false;
  /// Subtract v·vᴴ, which fails unless what is left is positive definite.
  bool downdate = false;
};

/// The factor of a + v·vᴴ, from cholesky(a). `v` has the shape of a right-hand side.
Result<Tensor> cholesky_update(const View& factor, const View& v,
                               const CholeskyUpdateOptions& options = {});
void cholesky_update_into(const View& factor, const View& v, const MutableView& updated,
                          const MutableView& status, const CholeskyUpdateOptions& options = {});

// Banded systems, with row pivoting

struct SolveTridiagonalOptions {
  Context context{};
  bool vectors = false;
};

/// The x of a·x = b. The last axes of a's three bands have n - 1, n and n - 1 elements.
Result<Tensor> solve_tridiagonal(const View& below, const View& diagonal, const View& above,
                                 const View& b, const SolveTridiagonalOptions& options = {});
void solve_tridiagonal_into(const View& below, const View& diagonal, const View& above,
                            const View& b, const MutableView& x, const MutableView& status,
                            const SolveTridiagonalOptions& options = {});

struct SolveBandedOptions {
  Context context{};
  bool vectors = false;
};

/// The x of a·x = b, where `a` has so many diagonals below and above its main one. Its element
/// (i, j) is element (above + i - j, j) of `bands`, whose other elements are ignored.
Result<Tensor> solve_banded(const View& bands, const View& b, std::int64_t below,
                            std::int64_t above, const SolveBandedOptions& options = {});
void solve_banded_into(const View& bands, const View& b, std::int64_t below, std::int64_t above,
                       const MutableView& x, const MutableView& status,
                       const SolveBandedOptions& options = {});

// QR

/// For an m×n matrix and k = min(m, n), q is m×k, m×m or m×0, and r is k×n, m×n or k×n.
enum class QrMode : std::uint8_t { reduced, complete, r };

struct QrOptions {
  Context context{};
  QrMode mode = QrMode::reduced;
};

struct Qr {
  Tensor q;
  Tensor r;
};

[[nodiscard]] Qr qr(const View& a, const QrOptions& options = {});
void qr_into(const View& a, const MutableView& q, const MutableView& r,
             const QrOptions& options = {});

/// Column k of q·r is column permutation[k] of `a`, and r's diagonal falls in size. The permutation
/// is int32.
struct QrPivoted {
  Tensor q;
  Tensor r;
  Tensor permutation;
};

[[nodiscard]] QrPivoted qr_pivoted(const View& a, const QrOptions& options = {});
void qr_pivoted_into(const View& a, const MutableView& q, const MutableView& r,
                     const MutableView& permutation, const QrOptions& options = {});

struct LstsqOptions {
  Context context{};
  /// As in RankOptions.
  std::optional<double> rtol{};
  /// Use plain QR, which is faster and cuts nothing, whatever `rtol` is.
  bool full_rank = false;
  bool vectors = false;
};

/// `rank` is int32, and -1 for a matrix that failed.
struct Lstsq {
  Tensor solution;
  Tensor rank;
};

/// Of the x that minimise ‖a·x - b‖, the one of least norm.
Result<Lstsq> lstsq(const View& a, const View& b, const LstsqOptions& options = {});
void lstsq_into(const View& a, const View& b, const MutableView& solution, const MutableView& rank,
                const MutableView& status, const LstsqOptions& options = {});

// SVD

struct SvdOptions {
  Context context{};
  /// Square u and vh. Otherwise they have min(rows, columns) vectors each.
  bool full_matrices = true;
};

/// a = u·diag(s)·vh, with s real and descending.
struct Svd {
  Tensor u;
  Tensor s;
  Tensor vh;
};

Result<Svd> svd(const View& a, const SvdOptions& options = {});
void svd_into(const View& a, const MutableView& u, const MutableView& s, const MutableView& vh,
              const MutableView& status, const SvdOptions& options = {});

struct SvdvalsOptions {
  Context context{};
};

Result<Tensor> svdvals(const View& a, const SvdvalsOptions& options = {});
void svdvals_into(const View& a, const MutableView& s, const MutableView& status,
                  const SvdvalsOptions& options = {});

struct RankOptions {
  Context context{};
  /// Singular values that are not above rtol times the largest count as zero.
  /// The default is max(rows, columns)·eps, but at most √eps.
  std::optional<double> rtol{};
};

/// The Moore-Penrose pseudo-inverse.
Result<Tensor> pinv(const View& a, const RankOptions& options = {});
void pinv_into(const View& a, const MutableView& inverse, const MutableView& status,
               const RankOptions& options = {});

/// An int32, which is -1 for a matrix that failed.
Result<Tensor> matrix_rank(const View& a, const RankOptions& options = {});
void matrix_rank_into(const View& a, const MutableView& rank, const MutableView& status,
                      const RankOptions& options = {});

struct CondOptions {
  Context context{};
};

/// The largest singular value over the least: real, and infinite if that is zero.
Result<Tensor> cond(const View& a, const CondOptions& options = {});
void cond_into(const View& a, const MutableView& condition, const MutableView& status,
               const CondOptions& options = {});

/// `one` is the largest sum of magnitudes down a column, `infinity` along a row, and `two` the
/// largest singular value. Their minus forms take the least. `nuclear` sums the singular values.
enum class MatrixNorm : std::uint8_t {
  frobenius,
  nuclear,
  one,
  minus_one,
  two,
  minus_two,
  infinity,
  minus_infinity
};

struct MatrixNormOptions {
  Context context{};
  MatrixNorm ord = MatrixNorm::frobenius;
  /// Give each norm as a 1×1 matrix.
  bool keepdims = false;
};

/// Real. Only the norms of singular values can fail, and the others pass NaN through.
Result<Tensor> matrix_norm(const View& a, const MatrixNormOptions& options = {});
void matrix_norm_into(const View& a, const MutableView& norm, const MutableView& status,
                      const MatrixNormOptions& options = {});

struct PolarOptions {
  Context context{};
  /// Make u the nearest rotation, of determinant +1. The matrices must be real and square, and p
  /// may then have one negative eigenvalue.
  bool rotation = false;
};

/// a = u·p, where u has a's shape and orthonormal rows or columns, and p is Hermitian and positive
/// semidefinite.
struct Polar {
  Tensor u;
  Tensor p;
};

Result<Polar> polar(const View& a, const PolarOptions& options = {});
void polar_into(const View& a, const MutableView& u, const MutableView& p,
                const MutableView& status, const PolarOptions& options = {});
/// For u alone.
void polar_into(const View& a, const MutableView& u, std::nullopt_t p, const MutableView& status,
                const PolarOptions& options = {});

// Eigenvalues

/// Column k of `eigenvectors` belongs to eigenvalue k.
struct Eigensystem {
  Tensor eigenvalues;
  Tensor eigenvectors;
};

struct EighOptions {
  Context context{};
  /// Read the upper triangles rather than the lower.
  bool upper = false;
};

/// Of Hermitian matrices: real ascending eigenvalues, and orthonormal eigenvectors.
Result<Eigensystem> eigh(const View& a, const EighOptions& options = {});
void eigh_into(const View& a, const MutableView& eigenvalues, const MutableView& eigenvectors,
               const MutableView& status, const EighOptions& options = {});
/// a·v = λ·b·v for a positive definite b, with vᴴ·b·v = I.
Result<Eigensystem> eigh(const View& a, const View& b, const EighOptions& options = {});
void eigh_into(const View& a, const View& b, const MutableView& eigenvalues,
               const MutableView& eigenvectors, const MutableView& status,
               const EighOptions& options = {});

Result<Tensor> eigvalsh(const View& a, const EighOptions& options = {});
void eigvalsh_into(const View& a, const MutableView& eigenvalues, const MutableView& status,
                   const EighOptions& options = {});
Result<Tensor> eigvalsh(const View& a, const View& b, const EighOptions& options = {});
void eigvalsh_into(const View& a, const View& b, const MutableView& eigenvalues,
                   const MutableView& status, const EighOptions& options = {});

struct EigOptions {
  Context context{};
};

/// Of any square matrices: always complex, in no set order, with eigenvectors of unit norm.
Result<Eigensystem> eig(const View& a, const EigOptions& options = {});
void eig_into(const View& a, const MutableView& eigenvalues, const MutableView& eigenvectors,
              const MutableView& status, const EigOptions& options = {});

Result<Tensor> eigvals(const View& a, const EigOptions& options = {});
void eigvals_into(const View& a, const MutableView& eigenvalues, const MutableView& status,
                  const EigOptions& options = {});

struct SchurOptions {
  Context context{};
};

/// a = z·t·zᴴ, with z unitary and t upper triangular. For each pair of complex eigenvalues, a real
/// t has a 2×2 block with equal diagonal entries.
struct Schur {
  Tensor t;
  Tensor z;
};

Result<Schur> schur(const View& a, const SchurOptions& options = {});
void schur_into(const View& a, const MutableView& t, const MutableView& z,
                const MutableView& status, const SchurOptions& options = {});

struct SolveSylvesterOptions {
  Context context{};
};

/// The x of a·x + x·b = q.
Result<Tensor> solve_sylvester(const View& a, const View& b, const View& q,
                               const SolveSylvesterOptions& options = {});
void solve_sylvester_into(const View& a, const View& b, const View& q, const MutableView& x,
                          const MutableView& status, const SolveSylvesterOptions& options = {});

// Matrix functions. Each gives the principal value in a's type, or the status kNoPrincipalValue.

struct MatrixFunctionOptions {
  Context context{};
  /// Read the lower triangle, and take an eigenvalue that is negative only by rounding as zero.
  bool hermitian = false;
};

Result<Tensor> expm(const View& a, const MatrixFunctionOptions& options = {});
void expm_into(const View& a, const MutableView& exponential, const MutableView& status,
               const MatrixFunctionOptions& options = {});

Result<Tensor> logm(const View& a, const MatrixFunctionOptions& options = {});
void logm_into(const View& a, const MutableView& logarithm, const MutableView& status,
               const MatrixFunctionOptions& options = {});

Result<Tensor> sqrtm(const View& a, const MatrixFunctionOptions& options = {});
void sqrtm_into(const View& a, const MutableView& root, const MutableView& status,
                const MatrixFunctionOptions& options = {});

Result<Tensor> fractional_matrix_power(const View& a, double p,
                                       const MatrixFunctionOptions& options = {});
void fractional_matrix_power_into(const View& a, double p, const MutableView& power,
                                  const MutableView& status,
                                  const MatrixFunctionOptions& options = {});

}  // namespace matstack
