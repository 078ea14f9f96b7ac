// A checked convolution, as the two devices get it. One dimension is two, with a height of 1.
#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "core/execution.h"

namespace matstack::detail::toolkit {

/// Which of a convolution's three arrays is computed from the other two.
enum class Wanted : std::uint8_t { output, input, filter };

struct ConvolutionGeometry {
  /// A height and then a width.
  using Plane = std::array<std::int64_t, 2>;

  auto operator<=>(const ConvolutionGeometry&) const = default;

  Wanted wanted;
  DType dtype;
  std::int64_t batch;
  std::int64_t input_channels;
  std::int64_t output_channels;
  Plane input;
  Plane window;
  Plane output;
  Plane stride;
  Plane padding;
};

/// The arrays are contiguous and not empty, and the wanted one overlaps no other.
struct ConvolutionProblem {
  ConvolutionGeometry geometry;
  void* input;
  void* filter;
  void* output;
  bool accumulate;
};

void convolve_on_cpu(const Execution& execution, const ConvolutionProblem& problem);
void convolve_on_gpu(const Execution& execution, const ConvolutionProblem& problem);

}  // namespace matstack::detail::toolkit
