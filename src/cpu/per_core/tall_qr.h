// QR of a tall matrix, a block of rows at a time, so that the work stays in the nearest caches.
// Each block is factored below the R of those before it: the flat tree of Demmel, Grigori, Hoemmen
// and Langou's TSQR (2012).
//
// A column keeps its norm, so what comes out shows whether it was in range, and nothing is measured
// beforehand. The rare matrix with an extreme column is scaled, and reduced again.
#pragma once

#include "cpu/per_core/column_qr.h"
#include "cpu/per_core/transfer.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// Q is the thin one. It is applied to a strip of columns at a time, whose short form is strip().
template <class T>
class TallQr {
 public:
  using S = RealOf<T>;
  static constexpr int kStrip = 48;

  /// It can keep the Qs of `slots` matrices, and apply them to `other_cols` columns.
  TallQr(int rows, int cols, int slots, int other_cols, Arena& arena);

  /// Returns whether `a` is finite. If it is not, neither is R.
  bool factor(const BatchIndex& batch_index, const Operand& a, int slot = 0) const;
  /// Writes the last matrix's R. It can be written only once, in this form or the next.
  void write_r(PaddedMatrix<T> r) const;
  /// Writes R times a power of two that keeps it in range, and returns the exponent.
  [[nodiscard]] S write_scaled_r(PaddedMatrix<T> r) const;

  /// Calls `body(first, count)` on the strips of so many columns.
  template <class Body>
  MATSTACK_INLINE static void for_each_strip(int cols, Body body) {
    for (int first = 0; first < cols; first += kStrip) body(first, min(kStrip, cols - first));
  }
  /// As many rows as R.
  [[nodiscard]] PaddedMatrix<T> strip(int count) const { return strip_.head(cols_, count); }
  /// Sets the strip to the columns of the identity from `first` on.
  void load_identity(int first, int count) const;
  void load_strip(PaddedMatrix<T> from) const;
  /// Sets the strip to Qᴴ·b if `project`, and otherwise to b. Returns whether b is finite.
  bool load_strip(const BatchIndex& batch_index, const Operand& b, bool project) const;
  /// Stores 2^exponent times the strip, less any scale that loading gave its columns.
  void store_strip(const BatchIndex& batch_index, const Operand& x, S exponent, int status) const;

  struct Expansion {
    int slot = 0;
    S exponent = 0;
    int status = 0;
    /// Column j of the strip is zero below row `reach` + j.
    int reach = kMostRows;
  };
  /// The same for Q times the strip.
  void expand_strip(const BatchIndex& batch_index, const Operand& x, const Expansion& how) const;

 private:
  static constexpr int kMostRows = 1 << 30;

  /// The matrix's rows [first, first + count) lie in a block from `offset` on.
  struct Block {
    int first;
    int count;
    int offset;
  };

  [[nodiscard]] Block block(int index) const;
  [[nodiscard]] typename ColumnQr<T>::Factors factors(int slot, int index) const;
  /// Below the top of `columns`, which is kept.
  void load_block(PaddedMatrix<T> columns, const BatchIndex& batch_index, const Operand& from,
                  Block rows, VectorView<S> exponents) const;
  void clear_below_top(PaddedMatrix<T> columns) const;

  int rows_;
  int cols_;
  /// The room for the R that a block starts with, in whole vectors.
  int carried_;
  int height_;
  int blocks_;
  bool keeps_q_;
  PaddedMatrix<T> reflectors_;
  PaddedMatrix<T> overlaps_;
  PaddedMatrix<T> r_transposed_;
  VectorView<S> exponents_;
  PaddedMatrix<T> strip_;
  /// The transpose of the strip, as long as a block.
  PaddedMatrix<T> others_;
  VectorView<S> other_exponents_;
  ColumnQr<T> qr_;
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
