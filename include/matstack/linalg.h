// The operations.
//
// A matrix is an array's last two axes; the axes before them broadcast. All arrays of a call have
// one element type and one device. A right-hand side with a single axis is a vector.
//
// Each `_into` form writes to the caller's arrays, which may overlap the inputs. Where it takes a
// `status`, that is int32 with the batch's shape, and a failed matrix throws nothing.
#pragma once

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

// LU

struct SolveOptions {
  Context context{};
  /// Without row pivoting, accuracy rests on the matrix: diagonal dominance is enough.
  bool pivot = true;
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

}  // namespace matstack
