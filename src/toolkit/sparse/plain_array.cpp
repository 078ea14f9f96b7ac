#include "toolkit/sparse/plain_array.h"

#include <cstdint>

#include "core/array.h"

namespace matstack::detail::toolkit {

bool is_plain(const View& array) {
  const auto address = reinterpret_cast<std::uintptr_t>(array.raw_data());
  return Array::of(array).is_contiguous() && address % size_of(array.dtype()) == 0;
}

PlainArray::PlainArray(const View& array, const Execution& execution) : view_(array) {
  if (!is_plain(array)) view_ = copy_.emplace(array, execution.device, execution.context);
}

}  // namespace matstack::detail::toolkit
