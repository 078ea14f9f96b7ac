// Device memory, for callers that bring no allocator.
#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <mutex>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "matstack/error.h"

namespace matstack::detail::cuda {
namespace {

/// CUDA's default pool unmaps its free memory at every wait, and mapping it again takes longer than
/// most operations. Ours keeps up to the device's memory divided by this.
constexpr std::uint64_t kKeptShare = 16;

/// Null on a device that has no pools, as some virtual ones do not.
cudaMemPool_t pool_of(Device device) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, cudaMemPool_t>;  // Tensors may be made at exit.
  const std::lock_guard lock(mutex);
  if (const auto found = pools.find(device.index()); found != pools.end()) return found->second;

  cudaDeviceProp facts{};
  check(cudaGetDeviceProperties(&facts, device.index()), "reading the device's memory");
  if (facts.memoryPoolsSupported == 0) return pools[device.index()] = nullptr;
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

void* allocate(std::size_t bytes, Device device, void* stream) {
  const DeviceScope scope(device);
  void* data = nullptr;
  cudaMemPool_t pool = pool_of(device);
  const cudaError_t code =
      pool != nullptr
          ? cudaMallocFromPoolAsync(&data, bytes, pool, static_cast<cudaStream_t>(stream))
          : cudaMalloc(&data, bytes);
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
    if (pool_of(device) != nullptr) {
      check(cudaFreeAsync(data, static_cast<cudaStream_t>(stream)), "freeing memory");
    } else {
      check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "waiting to free memory");
      check(cudaFree(data), "freeing memory");
    }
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
