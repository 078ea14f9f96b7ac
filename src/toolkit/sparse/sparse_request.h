// The checks and results that the sparse functions share.
#pragma once

#include <cstdint>
#include <string>

#include "toolkit/request.h"

namespace matstack::detail::toolkit {

class SparseRequest : public Request {
 public:
  SparseRequest(const char* function, Device device, const Context& context);

  [[nodiscard]] const Context& context() const { return execution().context; }

  void require_extent(const char* name, std::int64_t extent) const;
  /// An input of that type.
  Array operand(const char* name, const View& view, DType dtype);
  void require_shape(const char* name, const Array& array, const Dims& wanted) const;
  void require_rank(const char* name, const Array& array, int wanted) const;

  /// A contiguous int64 copy of an int32 or int64 vector.
  Tensor indices(const char* name, const View& view);
  /// The same, of one whose elements must be at least 0 and less than `limit`.
  Tensor indices_below(const char* name, const View& view, std::int64_t limit);
  [[noreturn]] void reject_element(const char* name, std::int64_t position, std::int64_t value,
                                   const std::string& wanted) const;

  /// Zeros, one more than there are rows.
  [[nodiscard]] Tensor make_offsets(std::int64_t rows) const;
};

}  // namespace matstack::detail::toolkit
