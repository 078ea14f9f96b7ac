#include "toolkit/sparse/sparse_call.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "core/device.h"
#include "core/dtype.h"
#include "matstack/error.h"

namespace matstack::detail::toolkit {

SparseCall::SparseCall(const char* function, Device device, const Context& context)
    : function_(function), execution_{device, context} {
  require_usable(device, function);
  require_extent("context.threads", context.threads);
}

Tensor SparseCall::allocate(DType dtype, const Dims& shape) const {
  try {
    return {dtype, shape, execution_.device, execution_.context};
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(function_ + std::string(": ") + error.what());
  }
}

Tensor SparseCall::allocate_offsets(std::int64_t rows) const {
  // The largest count cannot take one more, and is refused as it is.
  return allocate(DType::int64,
                  {rows < std::numeric_limits<std::int64_t>::max() ? rows + 1 : rows});
}

Tensor SparseCall::copy_of(const View& array) const {
  Tensor result = allocate(array.dtype(), array.shape());
  copy(array, result, execution_.context);
  return result;
}

void SparseCall::require_extent(const char* name, std::int64_t extent) const {
  if (extent < 0) reject(name + (" is " + std::to_string(extent)) + ", expected 0 or more");
}

void SparseCall::require_floating(const char* name, DType dtype) const {
  if (!is_floating(dtype)) reject_dtype(name, dtype, "float32, float64, complex64 or complex128");
}

void SparseCall::require_floating(const char* name, const View& array) const {
  require_floating(name, array.dtype());
  require_device(name, array);
}

void SparseCall::require_dtype(const char* name, const View& array, DType wanted) const {
  if (array.dtype() != wanted) {
    reject_dtype(name, array.dtype(), to_string(wanted) + " like the other operand");
  }
  require_device(name, array);
}

void SparseCall::require_shape(const char* name, const View& array, const Dims& wanted) const {
  if (array.shape() != wanted) reject_shape(name, array, to_string(wanted));
}

void SparseCall::require_rank(const char* name, const View& array, int wanted) const {
  if (array.rank() != wanted) {
    reject_shape(name, array, std::to_string(wanted) + (wanted == 1 ? " axis" : " axes"));
  }
}

Tensor SparseCall::indices(const char* name, const View& array) const {
  if (array.dtype() != DType::int32 && array.dtype() != DType::int64) {
    reject_dtype(name, array.dtype(), "int32 or int64");
  }
  require_device(name, array);
  require_rank(name, array, 1);
  if (array.dtype() == DType::int64) return copy_of(array);
  const std::vector<std::int32_t> narrow = copy_of(array).to_vector<std::int32_t>();
  const std::vector<std::int64_t> wide(narrow.begin(), narrow.end());
  return copy_of(View(wide.data(), array.shape()));
}

Tensor SparseCall::indices_below(const char* name, const View& array, std::int64_t limit) const {
  Tensor result = indices(name, array);
  const std::vector<std::int64_t> all = result.to_vector<std::int64_t>();
  const auto bad = std::ranges::find_if(all, [&](std::int64_t i) { return i < 0 || i >= limit; });
  if (bad != all.end()) {
    reject_element(name, bad - all.begin(), *bad,
                   "at least 0 and less than " + std::to_string(limit));
  }
  return result;
}

void SparseCall::reject(const std::string& complaint) const {
  throw ArgumentError(function_ + (": " + complaint));
}

void SparseCall::reject_shape(const char* name, const View& array,
                              const std::string& wanted) const {
  reject(name + (" has shape " + to_string(array.shape())) + ", expected " + wanted);
}

void SparseCall::reject_element(const char* name, std::int64_t position, std::int64_t value,
                                const std::string& wanted) const {
  reject(name + ("[" + std::to_string(position)) + "] is " + std::to_string(value) + ", expected " +
         wanted);
}

void SparseCall::require_device(const char* name, const View& array) const {
  if (array.device() != execution_.device) {
    reject(name + (" is on " + to_string(array.device())) + ", expected " +
           to_string(execution_.device) + " like the other arrays");
  }
}

void SparseCall::reject_dtype(const char* name, DType dtype, const std::string& wanted) const {
  throw TypeError(function_ + std::string(": ") + name + " has type " + to_string(dtype) +
                  ", expected " + wanted);
}

}  // namespace matstack::detail::toolkit
