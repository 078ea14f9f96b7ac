// The one layout that the sparse kernels read and write.
#pragma once

#include <optional>

#include "core/execution.h"
#include "matstack/tensor.h"

namespace matstack::detail::toolkit {

/// Row-major, contiguous, not conjugated, and aligned to the size of an element.
bool is_plain(const View& array);

/// The given array if it is plain, or else a copy that is.
class PlainArray {
 public:
  PlainArray(const View& array, const Execution& execution);

  [[nodiscard]] const View& view() const { return view_; }

 private:
  std::optional<Tensor> copy_;
  View view_;
};

}  // namespace matstack::detail::toolkit
