// Devices and errors.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "cuda/limits.h"
#include "matstack/error.h"

namespace matstack::detail::cuda {
namespace {

struct DeviceCount {
  int devices = 0;
  cudaError_t code = cudaSuccess;
};

const DeviceCount& count_devices() {
  static const DeviceCount counted = [] {
    int found = 0;
    const cudaError_t code = cudaGetDeviceCount(&found);
    return DeviceCount{code == cudaSuccess ? found : 0, code};
  }();
  return counted;
}

std::string version_name(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

/// Lets the tests take the routes of cards that have less shared memory.
int shared_bytes_allowed() {
  static const char* const limit = std::getenv("MATSTACK_CUDA_SHARED_BYTES");
  return limit != nullptr ? std::max(kDefaultSharedBytes, std::atoi(limit))
                          : std::numeric_limits<int>::max();
}

DeviceLimits read_limits(Device device) {
  const auto read = [&](cudaDeviceAttr attribute) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, attribute, device.index()), "reading the device's limits");
    return value;
  };
  return {.compute_capability = 10 * read(cudaDevAttrComputeCapabilityMajor) +
                                read(cudaDevAttrComputeCapabilityMinor),
          .multiprocessors = read(cudaDevAttrMultiProcessorCount),
          .shared_bytes_per_block =
              std::min(read(cudaDevAttrMaxSharedMemoryPerBlockOptin), shared_bytes_allowed())};
}

}  // namespace

void check(cudaError_t code, const char* doing) {
  if (code == cudaSuccess) return;
  cudaGetLastError();  // so that the next call is not blamed for it
  const std::string message = std::string(cudaGetErrorString(code)) + ", while " + doing;
  if (code == cudaErrorMemoryAllocation) throw OutOfMemoryError(message);
  if (code == cudaErrorNoKernelImageForDevice || code == cudaErrorUnsupportedPtxVersion) {
    throw Error("CUDA error: " + message + ". This matstack was built with CUDA " +
                version_name(CUDART_VERSION) +
                ", and not for this card. Rebuild it with a toolkit that knows the card, and name "
                "the card's architecture in CUDAARCHS");
  }
  throw Error("CUDA error: " + message);
}

int device_count() { return count_devices().devices; }

std::string describe_devices() {
  const auto [devices, code] = count_devices();
  const std::string found = "CUDA finds " + std::to_string(devices) + " devices here";
  const char* const advice = ". Check the driver and CUDA_VISIBLE_DEVICES";
  if (code == cudaSuccess) return found + advice;
  if (code != cudaErrorInsufficientDriver) return found + ": " + cudaGetErrorString(code) + advice;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return found + ": no NVIDIA driver could be loaded";
  return found + ": " + cudaGetErrorString(code) + ". The driver supports CUDA " +
         version_name(driver) + ", and this matstack was built with CUDA " +
         version_name(CUDART_VERSION) + ". Update the driver, or rebuild with an older toolkit";
}

DeviceLimits limits_of(Device device) {
  // A launch asks several times, so each thread remembers its last device's answer.
  thread_local int known = -1;
  thread_local DeviceLimits limits;
  if (known != device.index()) {
    limits = read_limits(device);
    known = device.index();
  }
  return limits;
}

void allow_shared_bytes(const void* kernel, int bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "asking for more shared memory");
}

}  // namespace matstack::detail::cuda
