// From the form in which a file holds an array to the one that was asked for.
#pragma once

#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {

/// Unlike to_dense(), keeps integers and booleans, and needs no memory for the rows' offsets.
Tensor filled_in(const Entries& entries, const ReadOptions& options);
/// Fails for an integer that float64 would round.
SparseMatrix compressed(const Stored& stored, const ReadOptions& options);
/// Entries of int64 in row-major order, with those of one position summed exactly.
Entries merged_integers(const Entries& entries);

}  // namespace matstack::detail::toolkit
