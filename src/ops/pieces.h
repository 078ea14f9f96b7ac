// Lets a composed operation hold intermediate results as large as its output, without the memory.
#pragma once

#include "core/array.h"
#include "core/execution.h"
#include "core/function_ref.h"

namespace matstack::detail::ops {

/// Some of an output's matrices, or some of their columns.
class Piece {
 public:
  explicit Piece(const Dims& shape);

  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] Piece narrowed(int axis, std::int64_t first, std::int64_t count) const;

  /// The matrices of an array that broadcasts against the output.
  [[nodiscard]] Array matrices(const Array& array) const;
  /// The same, of an array that also has the output's columns.
  [[nodiscard]] Array columns(const Array& array) const {
    return matrices(array).columns(first_[-1], shape_[-1]);
  }

 private:
  Dims first_;
  Dims shape_;
};

/// Whether a piece may have only some of a matrix's columns.
enum class Split { matrices, columns };

/// `spare(i)` has the piece's shape.
using Spares = FunctionRef<Array(int)>;

/// Covers `output` with calls of `fill(piece, spare)`, which may overwrite `spare_count` spares.
/// These are parts of the output that are yet to be filled, so pieces shrink geometrically, until
/// one is small enough to be given scratch memory.
void fill_in_pieces(const Execution& execution, const Array& output, int spare_count, Split split,
                    FunctionRef<void(const Piece&, Spares)> fill);

}  // namespace matstack::detail::ops
