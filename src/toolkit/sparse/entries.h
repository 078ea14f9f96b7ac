// Between rows of entries and lists of triplets.
#pragma once

#include <cstdint>

#include "matstack/toolkit/sparse.h"
#include "toolkit/sparse/sparse_request.h"

namespace matstack::detail::toolkit {

/// Plain vectors of one length, with int64 indices that are in range.
struct Triplets {
  View row_indices;
  View column_indices;
  View values;
  std::int64_t rows;
  std::int64_t cols;
};

/// A stable sort by row and then column. Duplicates stay, so the result may not be a valid matrix.
SparseMatrix sort_entries(const SparseRequest& request, const Triplets& triplets);

Tensor row_of_each_entry(const SparseRequest& request, const SparseMatrix& a);

}  // namespace matstack::detail::toolkit
