// The operations.
//
// A matrix is an array's last two axes; the axes before them broadcast. All arrays of a call have
// one element type and one device. A right-hand side with a single axis is a vector.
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

/// A singular matrix fails, but keeps its factors.
Result<Lu> lu_factor(const View& a, const LuFactorOptions& options = {});
void lu_factor_into(const View& a, const MutableView& lu, const MutableView& pivots,
                    const MutableView& status, const LuFactorOptions& options = {});

struct LuSolveOptions {
  Context context{};
  /// Solve aᴴ·x = b instead.
  bool adjoint = false;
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
};

Result<Tensor> cholesky(const View& a, const CholeskyOptions& options = {});
void cholesky_into(const View& a, const MutableView& factor, const MutableView& status,
                   const CholeskyOptions& options = {});

/// The x of a·x = b, from cholesky(a).
Result<Tensor> cholesky_solve(const View& factor, const View& b,
                              const CholeskyOptions& options = {});
void cholesky_solve_into(const View& factor, const View& b, const MutableView& x,
                         const MutableView& status, const CholeskyOptions& options = {});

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

struct LstsqOptions {
  Context context{};
  /// As in RankOptions.
  std::optional<double> rtol{};
  /// Use plain QR, which is faster and cuts nothing, whatever `rtol` is.
  bool full_rank = false;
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

}  // namespace matstack
