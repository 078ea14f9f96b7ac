// The public functions: their shapes, and the copies that make any arrays a ConvolutionProblem.
#include "matstack/toolkit/convolution.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "core/gpu_memory.h"
#include "core/scratch.h"
#include "frontend/copy.h"
#include "matstack/toolkit/making.h"
#include "toolkit/convolution/problem.h"
#include "toolkit/request.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;
using detail::element_count;
using detail::Execution;
using Plane = ConvolutionGeometry::Plane;

/// cuDNN counts an array's elements, and its options, in an int.
constexpr std::int64_t kMostInt = std::numeric_limits<std::int32_t>::max();
/// Arrays that must be copied go a few images at a time, so that scratch does not grow with them.
constexpr std::int64_t kMostCopiedElements = 1 << 22;

/// An array in a form that the devices can use: itself, or a copy.
class Staged {
 public:
  Staged(const Execution& execution, const Array& array, bool is_usable, bool is_read)
      : original_(array), context_(execution.context) {
    if (is_usable) return;
    copy_.emplace(array.dtype, array.shape, execution);
    if (is_read) detail::copy_array(array, copy_->array(), context_);
  }

  [[nodiscard]] const Array& array() const { return copy_ ? copy_->array() : original_; }
  void write_back() const {
    if (copy_) detail::copy_array(copy_->array(), original_, context_);
  }

 private:
  Array original_;
  Context context_;
  std::optional<detail::Scratch> copy_;
};

Plane plane_of(const Dims& shape) { return {shape.size() == 4 ? shape[2] : 1, shape[-1]}; }

/// One call. It is given two of the arrays, and works out the third's shape.
class Convolution {
 public:
  Convolution(const char* function, Wanted wanted, const ConvolutionOptions& options)
      : request_(function, options.context), options_(options), wanted_(wanted) {}

  Dims output_shape(const View& input, const View& filter) {
    input_ = first("input", input);
    filter_ = second("filter", filter);
    require_window("filter", filter_);
    return shape_of_output("filter");
  }

  Dims input_shape(const View& output, const View& filter) {
    output_ = first("output", output);
    filter_ = second("filter", filter);
    require_window("filter", filter_);
    if (filter_.shape[0] != output_.shape[1]) {
      request_.reject_shape(
          "filter", filter_,
          "a first axis of " + std::to_string(output_.shape[1]) + ", the channels of output");
    }
    const Plane extra = option("output_padding", options_.output_padding, 0);
    Dims shape{output_.shape[0], filter_.shape[1]};
    for (int axis = 4 - rank_; axis < 2; ++axis) {
      if (extra[axis] >= stride_[axis]) {
        request_.reject("output_padding is " + to_string(options_.output_padding) +
                        ", expected less than the stride, " + to_string(options_.stride));
      }
      const std::int64_t positions = plane_of(output_.shape)[axis];
      shape.push_back(element_count({positions, stride_[axis]}) - stride_[axis] +
                      plane_of(filter_.shape)[axis] + extra[axis] - 2 * padding_[axis]);
      if (positions == 0 || shape[-1] < 0) {
        request_.reject_shape("output", output_,
                              "one that some input gives with this filter and padding");
      }
    }
    return shape;
  }

  Dims filter_shape(const View& input, const View& output, const char* name, const Dims& shape) {
    input_ = first("input", input);
    output_ = second("output", output);
    filter_.shape = shape;
    if (shape.size() != rank_) request_.reject_shape(name, filter_, "as many axes as input");
    require_window(name, filter_);
    if (const Dims wanted = shape_of_output(name); output_.shape != wanted) {
      request_.reject_shape("output", output_, to_string(wanted));
    }
    return shape;
  }

  Tensor make(const Dims& shape) {
    Tensor out = request_.make(dtype_, shape);
    run(out, /*accumulate=*/false);
    return out;
  }

  void write(const Dims& shape, const MutableView& out) {
    const Array target = request_.output("out", out);
    if (target.dtype != dtype_) request_.reject_dtype("out", target, to_string(dtype_));
    if (target.shape != shape) request_.reject_shape("out", target, to_string(shape));
    run(out, options_.accumulate);
  }

 private:
  Array first(const char* name, const View& view) {
    const Array array = request_.input(name, view, kReal);
    rank_ = array.rank();
    dtype_ = array.dtype;
    if (rank_ != 3 && rank_ != 4) {
      request_.reject_shape(name, array,
                            "(batch, channels, length) or (batch, channels, height, width)");
    }
    stride_ = option("stride", options_.stride, 1);
    padding_ = option("padding", options_.padding, 0);
    return array;
  }

  Array second(const char* name, const View& view) {
    const Array array = request_.input(name, view);
    if (array.dtype != dtype_) {
      request_.reject_dtype(name, array, to_string(dtype_) + " like the first argument");
    }
    if (array.rank() != rank_)
      request_.reject_shape(name, array, "as many axes as the first argument");
    return array;
  }

  /// `least` is also the value for the height of one dimension.
  [[nodiscard]] Plane option(const char* name, const Dims& given, std::int64_t least) const {
    const auto is_wrong = [&](std::int64_t value) { return value < least || value > kMostInt; };
    if ((given.size() != 1 && given.size() != rank_ - 2) || std::ranges::any_of(given, is_wrong)) {
      request_.reject(name + (" is " + to_string(given)) +
                      ", expected one number or one for each dimension, from " +
                      std::to_string(least) + " to " + std::to_string(kMostInt));
    }
    return {rank_ == 4 ? given[0] : least, given[-1]};
  }

  void require_window(const char* name, const Array& filter) const {
    if (std::ranges::min(plane_of(filter.shape)) < 1 || std::ranges::min(filter.shape) < 0) {
      request_.reject_shape(name, filter,
                            "a window of at least one element, and no negative extent");
    }
  }

  [[nodiscard]] Dims shape_of_output(const char* filter_name) const {
    if (filter_.shape[1] != input_.shape[1]) {
      request_.reject_shape(
          filter_name, filter_,
          "a second axis of " + std::to_string(input_.shape[1]) + ", the channels of input");
    }
    Dims shape{input_.shape[0], filter_.shape[0]};
    for (int axis = 4 - rank_; axis < 2; ++axis) {
      const std::int64_t slack =
          plane_of(input_.shape)[axis] + 2 * padding_[axis] - plane_of(filter_.shape)[axis];
      if (slack < 0) {
        request_.reject_shape(
            filter_name, filter_,
            "a window that fits in the padded input, of shape " + to_string(input_.shape));
      }
      shape.push_back(slack / stride_[axis] + 1);
    }
    return shape;
  }

  void run(const MutableView& out, bool accumulate) {
    const Array target = Array::of(out);
    const bool overlaps = std::ranges::any_of(
        std::array{&input_, &filter_, &output_},
        [&](auto* given) { return given->data != nullptr && may_overlap(target, *given); });
    Array& wanted = wanted_ == Wanted::output  ? output_
                    : wanted_ == Wanted::input ? input_
                                               : filter_;
    wanted = target;
    if (input_.empty() || filter_.empty() || output_.empty()) {
      if (!accumulate) assign(out, 0, {options_.context});
      return;
    }
    request_.naming_function([&] {
      const Staged aside(request_.execution(), target, !overlaps, accumulate);
      wanted = aside.array();
      if (wanted_ == Wanted::input) restate_if_unstrided();
      run_in_pieces(accumulate);
      aside.write_back();
    });
  }

  /// With no stride, the transpose is a convolution by the reversed filter, which has the quicker
  /// kernels.
  void restate_if_unstrided() {
    const Plane window = plane_of(filter_.shape);
    if (stride_ != Plane{1, 1} || padding_[0] >= window[0] || padding_[1] >= window[1]) return;
    padding_ = {window[0] - 1 - padding_[0], window[1] - 1 - padding_[1]};
    std::swap(filter_.shape[0], filter_.shape[1]);
    std::swap(filter_.strides[0], filter_.strides[1]);
    for (int axis = 2; axis < rank_; ++axis) {
      const std::int64_t last = (filter_.shape[axis] - 1) * filter_.strides[axis];
      filter_.data = static_cast<char*>(filter_.data) + last * static_cast<int>(size_of(dtype_));
      filter_.strides[axis] = -filter_.strides[axis];
    }
    std::swap(input_, output_);
    wanted_ = Wanted::output;
  }

  void run_in_pieces(bool accumulate) const {
    const Execution& execution = request_.execution();
    const std::int64_t batch = input_.shape[0];
    const std::int64_t image =
        std::max(element_count(input_.shape), element_count(output_.shape)) / batch;
    if (execution.device.is_cuda() && std::max(image, element_count(filter_.shape)) > kMostInt) {
      request_.reject("an image or the filter has over " + std::to_string(kMostInt) +
                      " elements, which is cuDNN's limit");
    }
    // cuDNN's kernels may move 16 bytes at a time.
    const auto is_usable = [&](const Array& array) {
      return array.is_contiguous() && (!execution.device.is_cuda() ||
                                       reinterpret_cast<std::uintptr_t>(array.data) % 16 == 0);
    };
    const bool copies = !is_usable(input_) || !is_usable(output_);
    const std::int64_t piece =
        std::max<std::int64_t>((copies ? kMostCopiedElements : kMostInt) / image, 1);
    const auto stage = [&](const Array& array, Wanted role) {
      return Staged(execution, array, is_usable(array), accumulate || role != wanted_);
    };

    const Staged filter = stage(filter_, Wanted::filter);
    for (std::int64_t start = 0; start < batch; start += piece) {
      const std::int64_t count = std::min(piece, batch - start);
      const Staged input = stage(input_.narrowed(0, start, count), Wanted::input);
      const Staged output = stage(output_.narrowed(0, start, count), Wanted::output);
      const ConvolutionProblem problem{
          {wanted_, dtype_, count, filter_.shape[1], filter_.shape[0], plane_of(input_.shape),
           plane_of(filter_.shape), plane_of(output_.shape), stride_, padding_},
          input.array().data,
          filter.array().data,
          output.array().data,
          accumulate || (wanted_ == Wanted::filter && start > 0)};
      if (!execution.device.is_cuda()) {
        convolve_on_cpu(execution, problem);
      } else if constexpr (detail::kWithCuda) {
        convolve_on_gpu(execution, problem);
      }
      if (wanted_ == Wanted::input) input.write_back();
      if (wanted_ == Wanted::output) output.write_back();
    }
    if (wanted_ == Wanted::filter) filter.write_back();
  }

  Request request_;
  const ConvolutionOptions& options_;
  Wanted wanted_;
  DType dtype_{};
  int rank_ = 0;
  Plane stride_{};
  Plane padding_{};
  Array input_;
  Array filter_;
  Array output_;
};

}  // namespace

Tensor convolution(const View& input, const View& filter, const ConvolutionOptions& options) {
  Convolution call("convolution", Wanted::output, options);
  return call.make(call.output_shape(input, filter));
}

void convolution_into(const View& input, const View& filter, const MutableView& out,
                      const ConvolutionOptions& options) {
  Convolution call("convolution", Wanted::output, options);
  call.write(call.output_shape(input, filter), out);
}

Tensor convolution_transpose(const View& output, const View& filter,
                             const ConvolutionOptions& options) {
  Convolution call("convolution_transpose", Wanted::input, options);
  return call.make(call.input_shape(output, filter));
}

void convolution_transpose_into(const View& output, const View& filter, const MutableView& out,
                                const ConvolutionOptions& options) {
  Convolution call("convolution_transpose", Wanted::input, options);
  call.write(call.input_shape(output, filter), out);
}

Tensor convolution_filter_gradient(const View& input, const View& output, const Dims& filter_shape,
                                   const ConvolutionOptions& options) {
  Convolution call("convolution_filter_gradient", Wanted::filter, options);
  return call.make(call.filter_shape(input, output, "the filter", filter_shape));
}

void convolution_filter_gradient_into(const View& input, const View& output, const MutableView& out,
                                      const ConvolutionOptions& options) {
  Convolution call("convolution_filter_gradient", Wanted::filter, options);
  call.write(call.filter_shape(input, output, "out", out.shape()), out);
}

}  // namespace matstack
