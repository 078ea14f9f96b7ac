// Moves matrices between operands and padded matrices, and clears, mirrors and scales them.
#pragma once

#include <cstdint>

#include "cpu/per_core/padded_matrix.h"
#include "kernels/operand.h"
#include "matstack/detail/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// The place of one matrix in a launch, from which it loads and stores that matrix's operands.
class BatchIndex {
 public:
  MATSTACK_INLINE BatchIndex(const Grid& grid, std::int64_t index) : grid_(grid), index_(index) {}

  template <class T>
  void load(PaddedMatrix<T> to, const Operand& from) const;
  /// May leave `from` conjugated. A matrix whose status is not 0 becomes NaN.
  template <class T>
  void store(const Operand& to, PaddedMatrix<T> from, int status = 0) const;

  [[nodiscard]] MATSTACK_INLINE BatchIndex next() const { return {grid_, index_ + 1}; }
  /// Scalars from the operand's data to this matrix.
  [[nodiscard]] MATSTACK_INLINE std::int64_t offset(const Operand& operand) const {
    return operand.offset(grid_, index_);
  }
  /// The operand, with its data moved on to this matrix. Its scalars are of type S.
  template <class S>
  [[nodiscard]] MATSTACK_INLINE Operand matrix(Operand operand) const {
    if (operand.present()) operand.data = static_cast<S*>(operand.data) + offset(operand);
    return operand;
  }
  /// Element i of a vector of reals or integers.
  template <class S>
  [[nodiscard]] MATSTACK_INLINE S& element(const Operand& operand, int i) const {
    return static_cast<S*>(operand.data)[offset(operand) + i * operand.row_stride];
  }
  [[nodiscard]] MATSTACK_INLINE std::int32_t& integer(const Operand& operand, int i) const {
    return element<std::int32_t>(operand, i);
  }
  /// Does nothing if `to` is absent.
  MATSTACK_INLINE void store_integer(const Operand& to, int value) const {
    if (to.present()) integer(to, 0) = value;
  }
  /// Whether the operand is broadcast over this matrix and the one before it.
  [[nodiscard]] MATSTACK_INLINE bool repeats(const Operand& operand) const {
    return offset(operand) == operand.offset(grid_, index_ - 1);
  }

 private:
  const Grid& grid_;
  std::int64_t index_;
};

/// Some columns of each matrix of an operand, whose scalars are of type S.
template <class S>
MATSTACK_INLINE Operand columns_of(Operand operand, std::int64_t first, std::int64_t count) {
  operand.data = static_cast<S*>(operand.data) + first * operand.col_stride;
  operand.cols = count;
  return operand;
}

/// Writes the transpose of the rows×cols scalars at `from`, and nothing beyond it.
template <class S>
void transpose_scalars(S* to, std::int64_t to_pitch, const S* from, std::int64_t from_pitch,
                       int rows, int cols);

template <class T>
MATSTACK_INLINE void clear_padding(PaddedMatrix<T> matrix) {
  const int last = vector_start<T>(matrix.cols);
  if (last == matrix.cols) return;
  for (int i = 0; i < matrix.rows; ++i) matrix.set_vector(i, last, constant<Packed<T>>(0));
}

/// Fills all of `to`, from as much of `from` as that takes.
template <class T>
MATSTACK_INLINE void transpose(PaddedMatrix<T> to, PaddedMatrix<T> from) {
  clear_padding(to);
  for (int part = 0; part < kParts<T>; ++part) {
    transpose_scalars(to.part(part).data, to.pitch, from.part(part).data, from.pitch, to.cols,
                      to.rows);
  }
}

template <class T>
MATSTACK_INLINE void clear(PaddedMatrix<T> matrix) {
  matrix.generate([](int, int) { return constant<Packed<T>>(0); });
}

/// Fills all of `to`, from as much of `from` as that takes.
template <class T>
MATSTACK_INLINE void copy(PaddedMatrix<T> to, PaddedMatrix<T> from) {
  to.generate([=](int i, int j) { return from.vector(i, j); });
}

template <class T>
MATSTACK_INLINE void set_identity(PaddedMatrix<T> matrix) {
  clear(matrix);
  for (int i = 0; i < min(matrix.rows, matrix.cols); ++i) matrix.set(i, i, constant<T>(1));
}

/// Zeroes what is below the diagonal, or if not `upper` above it.
template <class T>
void keep_triangle(PaddedMatrix<T> matrix, bool upper);

/// Makes a square matrix Hermitian, from its upper triangle and the real part of its diagonal.
template <class T>
void mirror_upper(PaddedMatrix<T> matrix, PaddedMatrix<T> spare);

template <class S>
using VectorTile = Tile<Pack<S>>;

// These are those of matstack/detail/scaling.h, on PaddedMatrix::tile().

template <class S>
S safe_exponent(VectorTile<S> tile, S limit = kExtreme<S>);
template <class S>
void rescale(VectorTile<S> tile, S exponent);
template <class S>
Normalised<S> normalise(VectorTile<S> tile);
template <class S>
bool has_nan(VectorTile<S> tile);
template <class S>
bool has_non_finite(VectorTile<S> tile);

template <class S>
MATSTACK_INLINE S equilibrate(VectorTile<S> tile, S limit = kExtreme<S>) {
  const S exponent = safe_exponent(tile, limit);
  rescale(tile, exponent);
  return exponent;
}

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
