// Convolution filters in one and two dimensions, of float32 or float64.
//
// An input is (batch, channels, length) or (batch, channels, height, width), and a filter is
// (output channels, channels, ...) with as many axes. As in neural networks, it is not flipped:
//
//   output[n, o, p] = Σ filter[o, c, k] · input[n, c, p·stride + k − padding]
//
// The `out` of an `_into` form may have any strides, and may overlap the other arrays.
#pragma once

#include "matstack/tensor.h"

namespace matstack {

/// One set of options serves a convolution, its transpose and its filter's gradient. Each Dims has
/// a number for each dimension, or one for both.
struct ConvolutionOptions {
  Context context{};
  Dims stride{1};
  /// Zeros on each side of the input.
  Dims padding{0};
  /// Lengthens the transpose's result, by less than the stride, to the input's own extent.
  Dims output_padding{0};
  /// An `_into` form adds to `out`.
  bool accumulate = false;
};

[[nodiscard]] Tensor convolution(const View& input, const View& filter,
                                 const ConvolutionOptions& options = {});
void convolution_into(const View& input, const View& filter, const MutableView& out,
                      const ConvolutionOptions& options = {});

/// From an array of the output's shape to one of the input's. So it also takes the gradient of a
/// loss in the output to that in the input.
[[nodiscard]] Tensor convolution_transpose(const View& output, const View& filter,
                                           const ConvolutionOptions& options = {});
void convolution_transpose_into(const View& output, const View& filter, const MutableView& out,
                                const ConvolutionOptions& options = {});

/// The gradient of a loss in the filter, from that in the output, summed over the batch.
[[nodiscard]] Tensor convolution_filter_gradient(const View& input, const View& output,
                                                 const Dims& filter_shape,
                                                 const ConvolutionOptions& options = {});
void convolution_filter_gradient_into(const View& input, const View& output, const MutableView& out,
                                      const ConvolutionOptions& options = {});

}  // namespace matstack
