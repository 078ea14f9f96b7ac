// The back ends of the sparse products. Their arguments are checked, and their results not empty.
#pragma once

#include "matstack/toolkit/sparse.h"
#include "toolkit/request.h"

namespace matstack::detail::toolkit {

/// product = op(sparse)·dense. The matrices have any strides and do not overlap, and `sparse` has
/// at least one entry.
struct SparseProduct {
  const SparseMatrix& sparse;
  bool transpose;
  /// Never set for real values.
  bool conjugate;
  Array dense;
  Array product;
};

void multiply_on_cpu(const Execution& execution, const SparseProduct& problem);
void multiply_on_gpu(const Request& request, const SparseProduct& problem);

/// Sets the values of `result`, which are zeros, to those of left·rightᵀ. Both are plain, and have
/// columns.
struct SampledProduct {
  View left;
  View right;
  const SparseMatrix& result;
};

void sample_on_cpu(const Execution& execution, const SampledProduct& problem);
void sample_on_gpu(const Execution& execution, const SampledProduct& problem);

}  // namespace matstack::detail::toolkit
