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
    if (status.device.is_cuda()) {
      const Execution execution{status.device, context};
      // A raised flag proves nothing, as an abandoned call's kernel can still raise it.
      if (status.error_flag != nullptr && !cuda::is_raised(status.error_flag, execution))
        return false;
      return cuda::any_nonzero(values.data(), std::ssize(values), execution);
    }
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
  return std::string(text.pivot_cause) + ' ' + std::to_string(status);
}

}  // namespace

std::shared_ptr<int> watch_status(Array& status, const Context& context) {
  std::shared_ptr<int> error_flag;
  if constexpr (kWithCuda) {
    if (status.device.is_cuda() && !status.empty()) {
      error_flag = cuda::borrow_error_flag({status.device, context});
    }
  }
  status.error_flag = error_flag.get();
  return error_flag;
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
