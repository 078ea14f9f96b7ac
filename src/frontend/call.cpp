#include "frontend/call.h"

#include <algorithm>
#include <span>

#include "core/dtype.h"
#include "frontend/dispatch.h"

namespace matstack::detail {
namespace {

Array as_matrices(const Array& array, int core_axes) {
  if (core_axes == 2) return array;
  return core_axes == 1 ? array.with_axis(0) : array.with_axis(0).with_axis(0);
}

}  // namespace

Array Call::matrix(const char* name, const Array& array) {
  require_floating(name, array);
  if (array.rank() < 2) reject_shape(name, array, "at least 2 axes, (..., rows, columns)");
  add_input(name, array, 2);
  return array;
}

Array Call::square(const char* name, const Array& array) {
  if (array.rank() >= 2 && array.rows() != array.cols()) {
    reject_shape(name, array, "square matrices, (..., n, n)");
  }
  return matrix(name, array);
}

Array Call::vector(const char* name, const Array& array, std::optional<std::int64_t> length) {
  require_floating(name, array);
  if (array.rank() == 0 || (length && array.shape[-1] != *length)) {
    reject_shape(name, array, "(..., " + (length ? std::to_string(*length) : "n") + ")");
  }
  add_input(name, array, 1);
  return as_matrices(array, 1);
}

Array Call::right_hand_side(const char* name, const Array& array, std::int64_t rows, bool vectors) {
  if (vectors) return vector(name, array, rows);
  require_floating(name, array);
  const int core_axes = std::min(array.rank(), 2);
  if (core_axes == 0 || array.shape[-core_axes] != rows) {
    const std::string count = std::to_string(rows);
    reject_shape(name, array, "(" + count + ",) or (..., " + count + ", k)");
  }
  add_input(name, array, core_axes);
  return as_matrices(array, core_axes);
}

Array Call::companion(const char* name, const Array& array, DType dtype, const Dims& core) {
  if (array.dtype != dtype) reject_dtype(name, array, to_string(dtype));
  if (core.size() == 1 && (array.rank() == 0 || array.shape[-1] != core[0])) {
    reject_shape(name, array, "(..., " + std::to_string(core[0]) + ")");
  }
  add_input(name, array, core.size());
  return as_matrices(array, core.size());
}

Array Call::output(const char* name, DType dtype, const Dims& core, IfEmpty if_empty) {
  const Dims shape = concatenate(batch_shape_, core);
  const OutputRequest request{name, dtype, shape, execution().device};
  return naming_function([&] {
    has_elements_to_compute_ |= element_count(shape) > 0;
    return add_output(request, caller_.output(request), if_empty);
  });
}

Array Call::solution(const char* name, std::int64_t rows, const Array& b, bool vectors) {
  return output(name, dtype(), vectors || b.rank() == 1 ? Dims{rows} : Dims{rows, b.cols()});
}

Array Call::status(const char* pivot_cause) {
  const OutputRequest request{"status", DType::int32, batch_shape_, execution().device};
  return naming_function([&] {
    const auto given = caller_.status(request, {function(), pivot_cause});
    return given ? add_output(request, *given, IfEmpty::zero) : Array{};
  });
}

void Call::run(FunctionRef<void(const Execution&)> work) {
  run(work, [](const Execution&) {});
}

void Call::run(FunctionRef<void(const Execution&)> work,
               FunctionRef<void(const Execution&)> if_empty) {
  const auto compute = [&] {
    if (has_elements_to_compute_ && !inputs_[0]->empty()) {
      work(execution());
      for (const Temporary& temporary : temporaries_) {
        copy_matrices(execution(), temporary.scratch.array(), temporary.target);
      }
      return;
    }
    for (const Output& output : outputs_) {
      fill_matrices(execution(), output.array, output.if_empty == IfEmpty::identity ? 1 : 0);
    }
    if_empty(execution());
  };
  naming_function([&] { caller_.perform(compute); });
}

void Call::add_input(const char* name, const Array& array, int core_axes) {
  require_addressable(name, array);
  const Dims own_batch(std::span(array.shape.begin(), array.shape.end() - core_axes));
  const std::optional<Dims> batch = broadcast(batch_shape_, own_batch);
  if (!batch) {
    reject_shape(name, array, "batch axes that broadcast with " + to_string(batch_shape_));
  }
  batch_shape_ = *batch;
  inputs_.emplace_back(&array);
}

void Call::require_floating(const char* name, const Array& array) const {
  if (!inputs_.empty() && array.dtype != dtype()) {
    reject_dtype(name, array, to_string(dtype()) + " like the first argument");
  }
  if (!is_floating(array.dtype)) {
    reject_dtype(name, array, "float32, float64, complex64 or complex128");
  }
}

Array Call::add_output(const OutputRequest& request, const Array& given, IfEmpty if_empty) {
  const std::string_view name = request.name;
  if (given.dtype != request.dtype) reject_dtype(request.name, given, to_string(request.dtype));
  if (given.shape != request.shape) reject_shape(request.name, given, to_string(request.shape));
  require_writable(request.name, given);
  for (const Output& earlier : outputs_) {
    if (may_overlap(given, earlier.array)) {
      reject(std::string(name) + " overlaps another output, expected memory of its own");
    }
  }

  Array target = as_matrices(given, given.rank() - batch_shape_.size());
  outputs_.emplace_back(target, if_empty);
  const auto overlaps = [&](const Array* input) { return may_overlap(given, *input); };
  if (std::ranges::any_of(inputs_, overlaps)) {
    temporaries_.push_back({Scratch(target.dtype, target.shape, execution()), target});
    target = temporaries_.back().scratch.array();
  }
  return target;
}

}  // namespace matstack::detail
