// Keeps small matrices with many right-hand sides on the small-matrix kernels.
#pragma once

#include "core/array.h"
#include "frontend/dispatch.h"
#include "kernels/problems.h"

namespace matstack::detail::ops {

/// The arrays of a solve, for one launch.
class ColumnBlocks {
 public:
  ColumnBlocks(Slicer& at, std::int64_t first, std::int64_t width, std::int64_t count)
      : at_(at), first_(first), width_(width), count_(count) {}

  /// An input that every block shares.
  Operand shared(const Array& array) const { return at_(array); }
  /// A right-hand side or a solution.
  Operand split(const Array& array) const {
    return at_(array.columns(first_, width_), {count_, width_ * array.strides[-1]});
  }
  /// An output with one value per matrix, which only the first block writes.
  Operand once(const Array& array) const { return first_ == 0 ? at_(array) : Operand{}; }

 private:
  Slicer& at_;
  std::int64_t first_;
  std::int64_t width_;
  std::int64_t count_;
};

/// Like dispatch(), but the columns of `b` are cut into blocks of at most `most`, and these become
/// a batch axis. That spreads one matrix's million right-hand sides over all lanes and threads.
template <class Build>
void dispatch_in_blocks_of(std::int64_t most, const Execution& execution, const Array& b,
                           const Build& build) {
  const auto launch = [&](std::int64_t first, std::int64_t width, std::int64_t count) {
    dispatch(execution, [&](Slicer& at) { return build(ColumnBlocks(at, first, width, count)); });
  };
  const std::int64_t whole_blocks = b.cols() > most ? (b.cols() - 1) / most : 0;
  const std::int64_t leading = b.cols() - whole_blocks * most;
  launch(0, leading, 1);
  if (whole_blocks > 0) launch(leading, most, whole_blocks);
}

/// The same for a dense `a`, whose right-hand sides are cut only if it is small.
template <class Build>
void dispatch_column_blocks(const Execution& execution, const Array& a, const Array& b,
                            const Build& build) {
  dispatch_in_blocks_of(is_small(a.rows(), a.cols()) ? kSmallSize : b.cols(), execution, b, build);
}

/// Whether factoring each distinct matrix of `a` ahead of solving for `x` pays, if that takes
/// `factors` matrices of its size. A small matrix must be used often enough to repay more launches,
/// and its factors must stay in cache.
inline bool worth_factoring_once(const Array& a, const Array& x, int factors = 1) {
  constexpr std::int64_t kLeastUses = 8;
  constexpr std::int64_t kMostCachedElements = 16 << 10;
  constexpr std::int64_t kMostLargeElements = 4 << 20;
  const std::int64_t distinct = element_count(a.distinct_matrices().batch_shape());
  const std::int64_t uses = element_count(x.batch_shape()) / distinct;
  const std::int64_t elements = distinct * a.rows() * a.cols() * factors;
  if (!is_small(a.rows(), a.cols())) {
    return uses > 1 && (distinct == 1 || elements <= kMostLargeElements);
  }
  return uses * ((x.cols() - 1) / kSmallSize + 1) >= kLeastUses && elements <= kMostCachedElements;
}

}  // namespace matstack::detail::ops
