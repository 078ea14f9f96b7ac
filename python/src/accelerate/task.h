// One of matstack's operations, on another library's arrays.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/array.h"
#include "matstack/context.h"
#include "workload.h"

namespace matstack::python::accelerate {

using detail::Array;

enum class QrForm { reduced, complete, r };

/// Each operation reads those that it has.
struct Options {
  bool upper = false;
  bool left = true;
  bool unit_diagonal = false;
  bool adjoint = false;
  bool full_matrices = false;
  bool positive_definite = false;
  bool full_rank = false;
  QrForm mode = QrForm::reduced;
  std::optional<double> rtol{};
  /// Whether a determinant that overflows or underflows is doubtful, as NumPy may warn of it.
  bool doubts_range = false;
};

struct Task {
  Routine routine;
  /// A right-hand side is a matrix, never a vector.
  std::vector<Array> inputs;
  std::vector<Array> results;
  Options options{};
  /// Absent if nobody wants it.
  Array status{};

  /// The axes of one member of an input.
  [[nodiscard]] int core_rank(std::size_t input) const {
    return routine == Routine::lu_solve && input == 1 ? 1 : 2;
  }
  /// Throws ArgumentError if the inputs' batches do not broadcast.
  [[nodiscard]] Dims batch() const;
};

/// Queues or does the work. Returns whether the operation can fail, and so wrote the status.
bool run(const Task& task, const Context& context);

/// The first `count` axes.
Dims leading(const Dims& dims, int count);
/// With its batch axes, which are all but `core_rank`, broadcast to `batch`.
Array expanded(const Array& array, int core_rank, const Dims& batch);

}  // namespace matstack::python::accelerate
