// A matrix's tolerance, and the rank that follows from it.
#pragma once

#include "cpu/per_core/transfer.h"
#include "kernels/rank.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

template <class S>
MATSTACK_INLINE S relative_cutoff(const BatchIndex& batch_index, const Cutoff& cutoff) {
  const Operand& given = cutoff.per_matrix;
  return given.present() ? batch_index.element<S>(given, 0) : static_cast<S>(cutoff.number);
}

/// `values` is a descending row.
template <class S>
MATSTACK_INLINE int rank_of(PaddedMatrix<S> values, S relative) {
  const S cutoff = cutoff_of(VectorView<S>{values.data, values.cols, 1}, relative);
  int rank = values.cols;
  while (rank > 0 && !(values(0, rank - 1) > cutoff)) --rank;
  return rank;
}

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
