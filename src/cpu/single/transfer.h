// Moves matrices between operands and sheets, and treats whole sheets.
#pragma once

#include <cstdint>

#include "cpu/single/sheet.h"
#include "kernels/operand.h"
#include "kernels/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace single {

/// One matrix of a launch.
class Member {
 public:
  MATSTACK_INLINE Member(const Grid& grid, std::int64_t index) : grid_(grid), index_(index) {}

  template <class T>
  void load(Sheet<T> to, const Operand& from) const;
  /// May leave `from` conjugated. A matrix whose status is not 0 becomes NaN.
  template <class T>
  void store(const Operand& to, Sheet<T> from, int status = 0) const;

  [[nodiscard]] MATSTACK_INLINE Member next() const { return {grid_, index_ + 1}; }
  /// Scalars from the operand's data to this matrix.
  [[nodiscard]] MATSTACK_INLINE std::int64_t offset(const Operand& operand) const {
    return operand.offset(grid_, index_);
  }
  /// Of a vector of reals or integers.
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

/// Writes the transpose of the rows×cols scalars at `from`, and nothing beyond it.
template <class S>
void transpose_scalars(S* to, std::int64_t to_pitch, const S* from, std::int64_t from_pitch,
                       int rows, int cols);

template <class T>
MATSTACK_INLINE void clear_padding(Sheet<T> sheet) {
  const int last = vector_start<T>(sheet.cols);
  if (last == sheet.cols) return;
  for (int i = 0; i < sheet.rows; ++i) sheet.set_vector(i, last, constant<Packed<T>>(0));
}

/// `to` sets the shape.
template <class T>
MATSTACK_INLINE void transpose(Sheet<T> to, Sheet<T> from) {
  clear_padding(to);
  for (int part = 0; part < kParts<T>; ++part) {
    transpose_scalars(to.part(part).data, to.pitch, from.part(part).data, from.pitch, to.cols,
                      to.rows);
  }
}

template <class T>
MATSTACK_INLINE void clear(Sheet<T> sheet) {
  sheet.generate([](int, int) { return constant<Packed<T>>(0); });
}

template <class T>
MATSTACK_INLINE void set_identity(Sheet<T> sheet) {
  clear(sheet);
  for (int i = 0; i < lesser(sheet.rows, sheet.cols); ++i) sheet.set(i, i, constant<T>(1));
}

/// Zeroes what is below the diagonal, or if not `upper` above it.
template <class T>
void keep_triangle(Sheet<T> sheet, bool upper);

/// Makes a square sheet Hermitian, from its upper triangle and the real part of its diagonal.
template <class T>
void mirror_upper(Sheet<T> sheet, Sheet<T> spare);

template <class S>
using VectorTile = Tile<Pack<S>>;

// These are those of kernels/scaling.h, on Sheet::tile().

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
MATSTACK_INLINE S centre_range(VectorTile<S> tile, S limit = kExtreme<S>) {
  const S exponent = safe_exponent(tile, limit);
  rescale(tile, exponent);
  return exponent;
}

}  // namespace single
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
