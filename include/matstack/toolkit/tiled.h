// Matrices that are dense tiles at given offsets, and zero elsewhere.
//
// Values have one of the four floating types. All arrays of a call have that type and one device,
// and may have any strides.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "matstack/tensor.h"
#include "matstack/toolkit/sparse.h"

namespace matstack {

namespace detail::toolkit {
struct Tiling;
}

/// The tiles' places are fixed. Like a Tensor's copies, a matrix's share its memory.
class TiledMatrix {
 public:
  /// A matrix whose first element lies at (row, col).
  struct Tile {
    std::int64_t row;
    std::int64_t col;
    View values;
  };

  /// Copies the tiles, and throws ArgumentError if any overlap or stick out. With none, it is
  /// float64 on the CPU.
  TiledMatrix(const std::vector<Tile>& tiles, std::int64_t rows, std::int64_t cols,
              const Context& context = {});
  /// A copy of `source` on `device`.
  TiledMatrix(const TiledMatrix& source, Device device, const Context& context = {});

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::int64_t cols() const;
  [[nodiscard]] DType dtype() const { return values_.dtype(); }
  [[nodiscard]] Device device() const { return values_.device(); }
  /// In the order given. They borrow the matrix's memory.
  [[nodiscard]] std::vector<Tile> tiles() const;
  /// A vector of all the tiles' elements, free to be written. Their order is the same in matrices
  /// whose lists of tiles have the same shapes.
  [[nodiscard]] const Tensor& values() const { return values_; }

 private:
  friend struct detail::toolkit::Tiling;
  TiledMatrix(std::shared_ptr<const detail::toolkit::Tiling> tiling, Tensor values);

  std::shared_ptr<const detail::toolkit::Tiling> tiling_;
  Tensor values_;
};

struct TiledOptions {
  Context context{};
};

/// The tiles of `pattern`, holding a copy of other values, of any floating type.
[[nodiscard]] TiledMatrix with_values(const TiledMatrix& pattern, const View& values,
                                      const TiledOptions& options = {});
/// The tiles of `pattern`, holding what lies under them in `a`, which broadcasts to its shape.
[[nodiscard]] TiledMatrix tiled_from_dense(const View& a, const TiledMatrix& pattern,
                                           const TiledOptions& options = {});
[[nodiscard]] Tensor to_dense(const TiledMatrix& a, const TiledOptions& options = {});

[[nodiscard]] Tensor row_sums(const TiledMatrix& a, const TiledOptions& options = {});
[[nodiscard]] Tensor column_sums(const TiledMatrix& a, const TiledOptions& options = {});

// Products. Only tiles take part, so a zero outside them times NaN or infinity adds nothing.

struct TiledMatmulOptions {
  Context context{};
  /// These apply to the tiled operand, and together give its adjoint.
  bool transpose = false;
  bool conjugate = false;
};

/// a·b, as a dense array. A dense operand is a vector, a matrix or a stack of matrices.
[[nodiscard]] Tensor matmul(const TiledMatrix& a, const View& b,
                            const TiledMatmulOptions& options = {});
[[nodiscard]] Tensor matmul(const View& a, const TiledMatrix& b,
                            const TiledMatmulOptions& options = {});
[[nodiscard]] Tensor matmul(const TiledMatrix& a, const SparseMatrix& b,
                            const TiledMatmulOptions& options = {});
[[nodiscard]] Tensor matmul(const SparseMatrix& a, const TiledMatrix& b,
                            const TiledMatmulOptions& options = {});

/// Adds to each tile of `target` its part of the product of two matrices, and computes no more.
void add_matmul(const TiledMatrix& target, const View& a, const View& b,
                const TiledOptions& options = {});
void add_matmul(const TiledMatrix& target, const View& a, const SparseMatrix& b,
                const TiledOptions& options = {});

}  // namespace matstack
