#include "frontend/device.h"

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
#if MATSTACK_WITH_CUDA
  const std::string cause = cuda::describe_devices();
#else
  const std::string cause =
      "this matstack was built without CUDA. " MATSTACK_WHY_NO_CUDA
      " With nvcc on PATH, rebuild it: "
      "`MATSTACK_CUDA=ON pip install --no-cache-dir .`, or `cmake -DMATSTACK_CUDA=ON`";
#endif
  throw ArgumentError(std::string(function) + ": an array is on " + to_string(device) + ", but " +
                      cause);
}

}  // namespace matstack
