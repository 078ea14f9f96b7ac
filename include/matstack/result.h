// The outcome of an operation in which single matrices can fail.
#pragma once

#include <functional>
#include <utility>

#include "matstack/context.h"
#include "matstack/tensor.h"
#include "matstack/view.h"

namespace matstack {

/// Waits for the context's stream, and throws LinAlgError if any status is not 0.
void check_status(const View& status, const Context& context = {});

namespace detail {

/// Not part of the API: the words for an operation's failures.
struct FailureText {
  const char* function;
  const char* pivot_cause;
};

void check_status(const View& status, const Context& context, const FailureText& text);
bool all_succeeded(const View& status, const Context& context);
struct ResultAccess;

}  // namespace detail

/// A value, and an int32 status for each matrix. On a GPU both may still be queued.
template <class T>
class [[nodiscard]] Result {
 public:
  /// Waits, and throws LinAlgError if any matrix failed.
  [[nodiscard]] T value() const {
    if (!find_text_) {
      detail::check_status(status_, context_, text_);
    } else if (!ok()) {
      detail::check_status(status_, context_, find_text_());
    }
    return value_;
  }
  /// Waits, and says whether every matrix succeeded.
  [[nodiscard]] bool ok() const { return detail::all_succeeded(status_, context_); }
  /// Neither waits nor throws. A failed matrix's values are NaN.
  [[nodiscard]] T unchecked() const { return value_; }
  /// Does not wait. Its shape is the batch's.
  [[nodiscard]] Tensor status() const { return status_; }

 private:
  friend struct detail::ResultAccess;
  template <class Function>
  friend class Fused;
  Result(T value, Tensor status, const Context& context, const detail::FailureText& text)
      : value_(std::move(value)), status_(std::move(status)), context_(context), text_(text) {}
  /// For words that depend on where the first failure was.
  Result(T value, Tensor status, const Context& context,
         std::function<detail::FailureText()> find_text)
      : value_(std::move(value)),
        status_(std::move(status)),
        context_(context),
        find_text_(std::move(find_text)) {}

  T value_;
  Tensor status_;
  Context context_;
  detail::FailureText text_{};
  std::function<detail::FailureText()> find_text_;
};

}  // namespace matstack
