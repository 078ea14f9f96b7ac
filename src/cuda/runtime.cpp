// Devices, memory and errors.
#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "cuda/limits.h"
#include "matstack/error.h"

namespace matstack::detail::cuda {
namespace {

/// CUDA's default pool unmaps its free memory at every wait, and mapping it again takes longer than
/// most operations. Ours keeps one part in this many of the device's.
constexpr std::uint64_t kKeptShare = 16;

cudaMemPool_t pool_of(Device device) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, cudaMemPool_t>;  // Tensors may be made at exit.
  const std::lock_guard lock(mutex);
  if (const auto found = pools.find(device.index()); found != pools.end()) return found->second;

  cudaDeviceProp facts{};
  check(cudaGetDeviceProperties(&facts, device.index()), "reading the device's memory");
  std::uint64_t kept = facts.totalGlobalMem / kKeptShare;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device.index()};
  cudaMemPool_t pool = nullptr;
  // The first allocation may come during a graph capture, which would otherwise forbid this.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  cudaError_t code = cudaMemPoolCreate(&pool, &properties);
  if (code == cudaSuccess) {
    code = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept);
  }
  cudaThreadExchangeStreamCaptureMode(&mode);
  check(code, "making a memory pool");
  return pools[device.index()] = pool;
}

}  // namespace

void check(cudaError_t code, const char* doing) {
  if (code == cudaSuccess) return;
  cudaGetLastError();  // so that the next call is not blamed for it
  const std::string message = std::string(cudaGetErrorString(code)) + ", while " + doing;
  if (code == cudaErrorMemoryAllocation) throw OutOfMemoryError(message);
  throw Error("CUDA error: " + message);
}

DeviceScope::DeviceScope(Device device) {
  int current = 0;
  check(cudaGetDevice(&current), "reading the current device");
  if (current == device.index()) return;
  check(cudaSetDevice(device.index()), "choosing the device");
  previous_ = current;
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) cudaSetDevice(previous_);
}

int device_count() {
  static const int count = [] {
    int found = 0;
    return cudaGetDeviceCount(&found) == cudaSuccess ? found : 0;
  }();
  return count;
}

DeviceLimits limits_of(Device device) {
  const auto read = [&](cudaDeviceAttr attribute) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, attribute, device.index()), "reading the device's limits");
    return value;
  };
  return {.multiprocessors = read(cudaDevAttrMultiProcessorCount),
          .shared_bytes_per_block = read(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
}

void allow_shared_bytes(const void* kernel, int bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "asking for more shared memory");
}

void* allocate(std::size_t bytes, Device device, void* stream) {
  const DeviceScope scope(device);
  void* data = nullptr;
  const cudaError_t code =
      cudaMallocFromPoolAsync(&data, bytes, pool_of(device), static_cast<cudaStream_t>(stream));
  if (code == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(code, "allocating memory");
  return data;
}

void deallocate(void* data, Device device, void* stream) noexcept {
  try {
    const DeviceScope scope(device);
    check(cudaFreeAsync(data, static_cast<cudaStream_t>(stream)), "freeing memory");
  } catch (const Error&) {
    // The context is gone, at exit or after a fault, and its memory with it.
  }
}

void copy_bytes(void* to, const void* from, std::size_t bytes, const Execution& execution) {
  const DeviceScope scope(execution.device);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(execution)), "copying");
  check(cudaStreamSynchronize(stream_of(execution)), "waiting for a copy");
}

}  // namespace matstack::detail::cuda
