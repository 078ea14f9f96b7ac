// Looks for failures on the device, so that a call that succeeds copies no statuses to the host.
#include <algorithm>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "matstack/error.h"

namespace matstack::detail::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kValuesPerThread = 16;

__global__ void flag_nonzero(const std::int32_t* values, std::int64_t count, int* flag) {
  const std::int64_t first = std::int64_t{blockIdx.x} * kThreads * kValuesPerThread + threadIdx.x;
  int found = 0;
#pragma unroll
  for (int i = 0; i < kValuesPerThread; ++i) {
    if (first + i * kThreads < count) found |= values[first + i * kThreads];
  }
  if (__syncthreads_or(found) != 0 && threadIdx.x == 0) *flag = 1;
}

/// An int in host memory that kernels write directly.
class MappedFlag {
 public:
  MappedFlag() {
    check(cudaHostAlloc(&memory_, sizeof(int), cudaHostAllocPortable | cudaHostAllocMapped),
          "allocating the failure flag");
  }
  MappedFlag(const MappedFlag&) = delete;
  MappedFlag& operator=(const MappedFlag&) = delete;
  ~MappedFlag() { cudaFreeHost(memory_); }

  [[nodiscard]] int* get() const { return static_cast<int*>(memory_); }

 private:
  void* memory_ = nullptr;
};

}  // namespace

bool any_nonzero(const std::int32_t* values, std::int64_t count, const Execution& execution) {
  const DeviceScope scope(execution.device);
  const cudaStream_t stream = stream_of(execution);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &capture), "asking about graph capture");
  if (capture != cudaStreamCaptureStatusNone) {
    throw Error(
        "checking for failures waits for the GPU, which a CUDA graph capture forbids. Use "
        "check=False or with_status in Python, or unchecked() in C++");
  }
  thread_local const MappedFlag flag;
  *flag.get() = 0;
  const auto blocks = static_cast<unsigned>((count - 1) / (kThreads * kValuesPerThread) + 1);
  flag_nonzero<<<blocks, kThreads, 0, stream>>>(values, count, flag.get());
  check(cudaGetLastError(), "launching the failure check");
  check(cudaStreamSynchronize(stream), "waiting for the results");
  return *flag.get() != 0;
}

}  // namespace matstack::detail::cuda
