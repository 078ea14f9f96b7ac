// The checks on the arguments of a sparse function, and the circumstances in which it runs.
#pragma once

#include <cstdint>
#include <string>

#include "core/execution.h"
#include "matstack/tensor.h"

namespace matstack::detail::toolkit {

class SparseCall {
 public:
  SparseCall(const char* function, Device device, const Context& context);

  [[nodiscard]] const Execution& execution() const { return execution_; }
  /// Uninitialised, on the call's device.
  [[nodiscard]] Tensor allocate(DType dtype, const Dims& shape) const;
  [[nodiscard]] Tensor allocate_offsets(std::int64_t rows) const;
  [[nodiscard]] Tensor copy_of(const View& array) const;

  void require_extent(const char* name, std::int64_t extent) const;
  void require_floating(const char* name, DType dtype) const;
  /// These also check the device.
  void require_floating(const char* name, const View& array) const;
  void require_dtype(const char* name, const View& array, DType wanted) const;
  void require_shape(const char* name, const View& array, const Dims& wanted) const;
  void require_rank(const char* name, const View& array, int wanted) const;

  /// A contiguous int64 copy of an int32 or int64 vector.
  [[nodiscard]] Tensor indices(const char* name, const View& array) const;
  /// The same, of one whose elements must be at least 0 and less than `limit`.
  [[nodiscard]] Tensor indices_below(const char* name, const View& array, std::int64_t limit) const;

  [[noreturn]] void reject(const std::string& complaint) const;
  [[noreturn]] void reject_shape(const char* name, const View& array,
                                 const std::string& wanted) const;
  [[noreturn]] void reject_element(const char* name, std::int64_t position, std::int64_t value,
                                   const std::string& wanted) const;

 private:
  void require_device(const char* name, const View& array) const;
  [[noreturn]] void reject_dtype(const char* name, DType dtype, const std::string& wanted) const;

  const char* function_;
  Execution execution_;
};

}  // namespace matstack::detail::toolkit
