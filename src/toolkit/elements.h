// An argument of an engine, as the back ends see it.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "kernels/operand.h"
#include "matstack/types.h"

namespace matstack::detail::toolkit {

/// One element of any type.
class Constant {
 public:
  template <class T>
  static Constant of(T value) {
    Constant result;
    std::memcpy(result.words_, &value, sizeof(T));
    return result;
  }

  template <class T>
  [[nodiscard]] MATSTACK_INLINE T as() const {
    T value;
    memcpy(&value, words_, sizeof(T));
    return value;
  }

 private:
  std::uint64_t words_[2] = {};
};

/// A typed operand, as a stack of lines: each is one of its matrices, which has a single column. A
/// map's lines have one element.
struct Elements {
  /// Where this is absent, every element is `constant`.
  Operand operand;
  DType dtype = DType::float32;
  Constant constant;
  /// If not null, nothing is read: each element is its own offset from here, as an int64.
  const void* origin = nullptr;

  [[nodiscard]] MATSTACK_INLINE std::int64_t first_position() const {
    return static_cast<const char*>(operand.data) - static_cast<const char*>(origin);
  }

  /// Whether neighbouring lines lie closer together than a line's own elements do.
  [[nodiscard]] bool interleaves(const Grid& grid) const {
    const std::int64_t step = std::abs(operand.step(grid.last_axis()));
    return step != 0 && step < std::abs(operand.row_stride);
  }
};

}  // namespace matstack::detail::toolkit
