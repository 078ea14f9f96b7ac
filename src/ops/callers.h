// The two Callers behind the public C++ functions.
#pragma once

#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "core/caller.h"
#include "matstack/result.h"
#include "matstack/tensor.h"

namespace matstack::detail {

struct ResultAccess {
  template <class T>
  static Result<T> make(T value, Tensor status, const Context& context, const FailureText& text) {
    return {std::move(value), std::move(status), context, text};
  }
};

/// Makes a Tensor for each result.
class Allocating final : public Caller {
 public:
  explicit Allocating(const Context& context) : context_(context) {}

  Array output(const OutputRequest& request) override {
    return Array::of(tensors_.emplace_back(request.dtype, request.shape, request.device, context_));
  }

  std::optional<Array> status(const OutputRequest& request, const FailureText& text) override {
    text_ = text;
    return output(request);
  }

  const Tensor& operator[](std::size_t index) const { return tensors_[index]; }

  /// Joins `value` to the status, which was the last tensor to be made.
  template <class T>
  Result<T> result(T value) const {
    return ResultAccess::make(std::move(value), tensors_.back(), context_, text_);
  }

 private:
  Context context_;
  std::vector<Tensor> tensors_;
  FailureText text_{};
};

/// Hands out the user's arrays: the results in order, and then the status.
template <std::size_t Count>
class Into final : public Caller {
 public:
  template <class... Views>
  explicit Into(const Views&... views) : views_{&views...} {}

  Array output(const OutputRequest& /*request*/) override { return Array::of(*views_.at(next_++)); }

  std::optional<Array> status(const OutputRequest& request, const FailureText& /*text*/) override {
    return output(request);
  }

 private:
  std::array<const MutableView*, Count> views_;
  std::size_t next_ = 0;
};

template <class... Views>
Into(const Views&...) -> Into<sizeof...(Views)>;

}  // namespace matstack::detail
