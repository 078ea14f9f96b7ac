#include "frontend/status.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>

#include "core/scratch.h"
#include "cuda/backend.h"
#include "frontend/copy.h"
#include "frontend/device.h"
#include "matstack/error.h"

namespace matstack {
namespace detail {
namespace {

std::span<const std::int32_t> values_of(const Array& contiguous) {
  return {static_cast<const std::int32_t*>(contiguous.data),
          static_cast<std::size_t>(element_count(contiguous.shape))};
}

bool any_failed(const Array& status, const Context& context) {
  if (status.empty()) return false;
  if (!status.is_contiguous()) {
    const Scratch packed(status.dtype, status.shape, {status.device, context});
    copy_array(status, packed.array(), context);
    return any_failed(packed.array(), context);
  }
  const auto values = values_of(status);
  if constexpr (kWithCuda) {
    if (status.device.is_cuda())
      return cuda::any_nonzero(values.data(), std::ssize(values), {status.device, context});
  }
  return std::reduce(values.begin(), values.end(), 0, std::bit_or()) != 0;
}

Dims unravel(std::int64_t position, const Dims& shape) {
  Dims index = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

std::string cause_of(std::int32_t status, const FailureText& text) {
  if (status == kNoConvergence) return "did not converge";
  if (status == kNonFiniteInput) return "has non-finite input (NaN or infinity)";
  if (status == kNoPrincipalValue) {
    return "has no principal value of its type, since an eigenvalue is negative, or is a zero "
           "that this function cannot take";
  }
  return std::string(text.pivot_cause) + ' ' + std::to_string(status);
}

}  // namespace

StatusWatch::StatusWatch(Array& status, const Context& context)
    : execution_{status.device, context} {
  if constexpr (kWithCuda) {
    if (status.empty()) return;
    error_flag_ = cuda::borrow_error_flag(execution_);
    status.error_flag = error_flag_.get();
    lends_memory_ = status.data == nullptr && fits_beside_flag(status.shape);
    if (lends_memory_) status.data = status.error_flag - cuda::kMostPinnedStatuses;
  }
}

StatusWatch::~StatusWatch() {
  try {
    if (lends_memory_) is_raised();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): after a fault, no kernel runs.
  }
}

bool StatusWatch::fits_beside_flag(const Dims& shape) {
  return element_count(shape) <= cuda::kMostPinnedStatuses;
}

bool StatusWatch::is_raised() {
  if constexpr (kWithCuda) {
    if (error_flag_ && cuda::is_raised(error_flag_.get(), execution_)) return true;
  }
  lends_memory_ = false;
  return false;
}

std::optional<std::string> describe_failures(const Array& status, const Context& context,
                                             const FailureText& text) {
  if (!any_failed(status, context)) return std::nullopt;
  const Scratch on_host(status.dtype, status.shape, {Device::cpu(), context});
  copy_array(status, on_host.array(), context);
  const auto values = values_of(on_host.array());
  const auto failed = [](std::int32_t value) { return value != 0; };
  const auto first = std::ranges::find_if(values, failed);
  const std::string cause = cause_of(*first, text);
  if (status.rank() == 0) return text.function + (": the matrix " + cause);
  return text.function + (": " + std::to_string(std::ranges::count_if(values, failed))) + " of " +
         std::to_string(values.size()) + " matrices failed; the first, at index " +
         to_string(unravel(first - values.begin(), status.shape)) + ", " + cause;
}

void check_status(const View& status, const Context& context, const FailureText& text) {
  if (const auto message = describe_failures(Array::of(status), context, text)) {
    // The exception may outlive the context's allocator, so it does not use it.
    throw LinAlgError(*message, Tensor(status, Device::cpu(), {.stream = context.stream}));
  }
}

bool all_succeeded(const View& status, const Context& context) {
  return !any_failed(Array::of(status), context);
}

}  // namespace detail

void check_status(const View& status, const Context& context) {
  detail::require_usable(status.device(), "check_status");
  if (status.dtype() != DType::int32) {
    throw TypeError("check_status: status has type " + to_string(status.dtype()) +
                    ", expected int32");
  }
  detail::check_status(status, context, {"check_status", "failed at pivot"});
}

}  // namespace matstack
