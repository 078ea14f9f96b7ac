// Batches of mixed sizes, and the operations of linalg.h on them.
//
// Member i of a result comes from member i of each input. Statuses, and results with one number for
// each member, are Tensors in that order too. A tuple holds the fields of linalg.h's struct.
// The option `vectors` is ignored: a member is a vector if it has one axis.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "matstack/linalg.h"

namespace matstack {

namespace detail {
class RaggedLayout;
struct RaggedAccess;
}  // namespace detail

/// Matrices, or vectors, of one type on one device. Copies share their memory.
class Ragged {
 public:
  /// Copies the members. With none, it holds float64 matrices on the CPU.
  explicit Ragged(const std::vector<View>& members, const Context& context = {});
  /// Borrows `data`, a vector that holds one row-major member after another. `shapes` is int32 or
  /// int64, with a row of two extents for each matrix, or of one for each vector.
  [[nodiscard]] static Ragged packed(const View& data, const View& shapes,
                                     const Context& context = {});

  /// The count of members.
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] DType dtype() const { return data_.dtype(); }
  [[nodiscard]] Device device() const { return data_.device(); }
  /// Borrows a member. A negative index counts from the end.
  [[nodiscard]] View operator[](std::int64_t index) const;
  /// A new vector with the members in order, as packed() takes them.
  [[nodiscard]] Tensor pack(const Context& context = {}) const;

 private:
  friend struct detail::RaggedAccess;
  Ragged(const View& data, std::optional<Tensor> owner, const detail::RaggedLayout& layout);

  View data_;
  std::optional<Tensor> owner_;
  std::shared_ptr<const detail::RaggedLayout> layout_;
};

[[nodiscard]] Ragged matmul(const Ragged& a, const Ragged& b, const MatmulOptions& options = {});
Result<Ragged> matrix_power(const Ragged& a, std::int64_t exponent,
                            const MatrixPowerOptions& options = {});

Result<Ragged> solve(const Ragged& a, const Ragged& b, const SolveOptions& options = {});
Result<Ragged> inv(const Ragged& a, const InvOptions& options = {});
[[nodiscard]] Tensor det(const Ragged& a, const DetOptions& options = {});
[[nodiscard]] std::tuple<Tensor, Tensor> slogdet(const Ragged& a, const DetOptions& options = {});
Result<std::tuple<Ragged, Ragged>> lu_factor(const Ragged& a, const LuFactorOptions& options = {});
Result<Ragged> lu_solve(const Ragged& lu, const Ragged& pivots, const Ragged& b,
                        const LuSolveOptions& options = {});

Result<Ragged> solve_triangular(const Ragged& a, const Ragged& b,
                                const SolveTriangularOptions& options = {});
Result<Ragged> inv_triangular(const Ragged& a, const InvTriangularOptions& options = {});

Result<Ragged> cholesky(const Ragged& a, const CholeskyOptions& options = {});
Result<Ragged> cholesky_solve(const Ragged& factor, const Ragged& b,
                              const CholeskyOptions& options = {});

[[nodiscard]] std::tuple<Ragged, Ragged> qr(const Ragged& a, const QrOptions& options = {});
Result<std::tuple<Ragged, Tensor>> lstsq(const Ragged& a, const Ragged& b,
                                         const LstsqOptions& options = {});

Result<std::tuple<Ragged, Ragged, Ragged>> svd(const Ragged& a, const SvdOptions& options = {});
Result<Ragged> svdvals(const Ragged& a, const SvdvalsOptions& options = {});
Result<Ragged> pinv(const Ragged& a, const RankOptions& options = {});
Result<Tensor> matrix_rank(const Ragged& a, const RankOptions& options = {});
Result<Tensor> cond(const Ragged& a, const CondOptions& options = {});
Result<std::tuple<Ragged, Ragged>> polar(const Ragged& a, const PolarOptions& options = {});

Result<std::tuple<Ragged, Ragged>> eigh(const Ragged& a, const EighOptions& options = {});
Result<std::tuple<Ragged, Ragged>> eigh(const Ragged& a, const Ragged& b,
                                        const EighOptions& options = {});
Result<Ragged> eigvalsh(const Ragged& a, const EighOptions& options = {});
Result<Ragged> eigvalsh(const Ragged& a, const Ragged& b, const EighOptions& options = {});
Result<std::tuple<Ragged, Ragged>> eig(const Ragged& a, const EigOptions& options = {});
Result<Ragged> eigvals(const Ragged& a, const EigOptions& options = {});

[[nodiscard]] Ragged matvec(const Ragged& a, const Ragged& v, const MatmulOptions& options = {});
Result<std::tuple<Ragged, Ragged, Tensor>> cholesky_pivoted(
    const Ragged& a, const CholeskyPivotedOptions& options = {});
Result<Ragged> cholesky_update(const Ragged& factor, const Ragged& v,
                               const CholeskyUpdateOptions& options = {});
Result<Ragged> solve_tridiagonal(const Ragged& below, const Ragged& diagonal, const Ragged& above,
                                 const Ragged& b, const SolveTridiagonalOptions& options = {});
Result<Ragged> solve_banded(const Ragged& bands, const Ragged& b, std::int64_t below,
                            std::int64_t above, const SolveBandedOptions& options = {});
[[nodiscard]] std::tuple<Ragged, Ragged, Ragged> qr_pivoted(const Ragged& a,
                                                            const QrOptions& options = {});
/// `keepdims` is refused, since the result is a Tensor.
Result<Tensor> matrix_norm(const Ragged& a, const MatrixNormOptions& options = {});
Result<std::tuple<Ragged, Ragged>> schur(const Ragged& a, const SchurOptions& options = {});
Result<Ragged> solve_sylvester(const Ragged& a, const Ragged& b, const Ragged& q,
                               const SolveSylvesterOptions& options = {});
Result<Ragged> expm(const Ragged& a, const MatrixFunctionOptions& options = {});
Result<Ragged> logm(const Ragged& a, const MatrixFunctionOptions& options = {});
Result<Ragged> sqrtm(const Ragged& a, const MatrixFunctionOptions& options = {});
Result<Ragged> fractional_matrix_power(const Ragged& a, double p,
                                       const MatrixFunctionOptions& options = {});

}  // namespace matstack
