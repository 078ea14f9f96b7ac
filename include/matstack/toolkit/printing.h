// Arrays as text for people to read.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

#include "matstack/tensor.h"

namespace matstack {

struct PrintOptions {
  Context context{};
  /// Significant digits.
  int precision = 6;
  /// An array of more elements shows only the first and last three positions along each axis.
  std::int64_t threshold = 1000;
};

/// Nested brackets, a row to a line. Waits for the context's stream.
std::string to_string(const View& a, const PrintOptions& options = {});
/// With the stream's precision.
std::ostream& operator<<(std::ostream& out, const View& a);

}  // namespace matstack
