#include "toolkit/sparse/plain_array.h"

#include <cstdint>

#include "toolkit/engines.h"

namespace matstack::detail::toolkit {

bool is_plain(const Array& array) {
  const auto address = reinterpret_cast<std::uintptr_t>(array.data);
  return array.is_contiguous() && address % size_of(array.dtype) == 0;
}

PlainArray::PlainArray(const Request& request, const View& array) : view_(array) {
  const Array given = Array::of(array);
  if (!is_plain(given)) view_ = copy_.emplace(converted(request, given, given.dtype));
}

}  // namespace matstack::detail::toolkit
