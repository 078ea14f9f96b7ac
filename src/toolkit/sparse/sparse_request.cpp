#include "toolkit/sparse/sparse_request.h"

#include <limits>

#include "matstack/toolkit/making.h"
#include "matstack/toolkit/reductions.h"
#include "matstack/toolkit/shaping.h"
#include "toolkit/engines.h"

namespace matstack::detail::toolkit {

SparseRequest::SparseRequest(const char* function, Device device, const Context& context)
    : Request(function, context) {
  run_on(device);
}

void SparseRequest::require_extent(const char* name, std::int64_t extent) const {
  if (extent < 0) reject(name + (" is " + std::to_string(extent)) + ", expected 0 or more");
}

Array SparseRequest::operand(const char* name, const View& view, DType dtype) {
  return argument(name, view, dtype).array;
}

void SparseRequest::require_shape(const char* name, const Array& array, const Dims& wanted) const {
  if (array.shape != wanted) reject_shape(name, array, to_string(wanted));
}

void SparseRequest::require_rank(const char* name, const Array& array, int wanted) const {
  if (array.rank() != wanted) {
    reject_shape(name, array, std::to_string(wanted) + (wanted == 1 ? " axis" : " axes"));
  }
}

Tensor SparseRequest::indices(const char* name, const View& view) {
  const Array array = input(name, view, kInteger);
  require_rank(name, array, 1);
  return converted(*this, array, DType::int64);
}

Tensor SparseRequest::indices_below(const char* name, const View& view, std::int64_t limit) {
  Tensor result = indices(name, view);
  if (result.size() == 0) return result;
  const auto number = [&](const View& one) { return item<std::int64_t>(one, {context()}); };
  const bool too_low = number(min(result, {context()})) < 0;
  if (too_low || number(max(result, {context()})) >= limit) {
    const std::int64_t position = number((too_low ? argmin : argmax)(result, {context()}));
    reject_element(name, position, number(at(result, 0, position)),
                   "at least 0 and less than " + std::to_string(limit));
  }
  return result;
}

void SparseRequest::reject_element(const char* name, std::int64_t position, std::int64_t value,
                                   const std::string& wanted) const {
  reject(name + ("[" + std::to_string(position)) + "] is " + std::to_string(value) + ", expected " +
         wanted);
}

Tensor SparseRequest::make_offsets(std::int64_t rows) const {
  // Adding 1 to the largest int64 would overflow, and that size is refused anyway.
  const bool largest = rows == std::numeric_limits<std::int64_t>::max();
  Tensor offsets = make(DType::int64, {largest ? rows : rows + 1});
  assign(offsets, 0, {context()});
  return offsets;
}

}  // namespace matstack::detail::toolkit
