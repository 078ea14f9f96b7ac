// The one layout that the row steps and cuSPARSE are given.
#pragma once

#include <optional>

#include "toolkit/request.h"

namespace matstack::detail::toolkit {

/// Row-major, contiguous, not conjugated, and aligned to the size of an element.
bool is_plain(const Array& array);

/// The given array if it is plain, or else a copy that is.
class PlainArray {
 public:
  PlainArray(const Request& request, const View& array);

  [[nodiscard]] const View& view() const { return view_; }

 private:
  std::optional<Tensor> copy_;
  View view_;
};

}  // namespace matstack::detail::toolkit
