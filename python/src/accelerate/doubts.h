// Finds the members whose answers had better be the library's own.
//
// Whether a nearly singular matrix meets an exactly zero pivot is luck of rounding, but it decides
// between an error and an answer. So a member is doubtful if it fails or comes near to that.
#pragma once

#include <cstdint>
#include <vector>

#include "task.h"

namespace matstack::python::accelerate {

/// Runs a task on the CPU, and gives the doubtful members' places in its flattened batch, in order.
/// Their results are then arbitrary. If most of a sample is doubtful, it lists them all at once.
/// A determinant may have two more results, for its LU and pivots.
std::vector<std::int64_t> run_and_doubt(Task task, const Context& context);

/// The members of a result that hold NaN or infinity, or come near to overflow.
std::vector<std::int64_t> find_non_finite(const Array& matrices);

}  // namespace matstack::python::accelerate
