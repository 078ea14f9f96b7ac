#include "core/device.h"

#include "cuda/backend.h"
#include "matstack/config.h"
#include "matstack/error.h"

namespace matstack {

int cuda_device_count() {
  if constexpr (detail::kWithCuda) return detail::cuda::device_count();
  return 0;
}

void detail::require_usable(Device device, std::string_view function) {
  if (!device.is_cuda() || (device.index() >= 0 && device.index() < cuda_device_count())) return;
  const std::string cause =
      kWithCuda ? "CUDA finds " + std::to_string(cuda_device_count()) +
                      " devices here. Check the driver and CUDA_VISIBLE_DEVICES"
                : "this matstack was built without CUDA. With nvcc on PATH, rebuild it: "
                  "`MATSTACK_CUDA=ON pip install --no-cache-dir .`, or `cmake -DMATSTACK_CUDA=ON`";
  throw ArgumentError(std::string(function) + ": an array is on " + to_string(device) + ", but " +
                      cause);
}

}  // namespace matstack
