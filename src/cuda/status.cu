// Looks for failures on the device, so that a call that succeeds copies no statuses to the host.
#include <memory>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "cuda/handle_pool.h"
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

struct PinnedPage {
  int* start;
};

}  // namespace

std::shared_ptr<int> borrow_error_flag(const Execution& execution) {
  const DeviceScope scope(execution.device);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream_of(execution), &capture), "asking about graph capture");
  if (capture != cudaStreamCaptureStatusNone) {
    throw Error(
        "checking for failures waits for the GPU, which a CUDA graph capture forbids. Use "
        "check=False or with_status in Python, or unchecked() in C++");
  }
  const auto loan = std::make_shared<Lease<PinnedPage>>(execution.device.index());
  int*& page = (*loan)->start;
  if (page == nullptr) {
    page = created<int*>([](int** memory) {
      check(cudaHostAlloc(memory, (kMostPinnedStatuses + 1) * sizeof(int), cudaHostAllocMapped),
            "allocating the error flag");
    });
  }
  int* const error_flag = page + kMostPinnedStatuses;
  *error_flag = 0;
  return {loan, error_flag};
}

bool is_raised(const int* error_flag, const Execution& execution) {
  const DeviceScope scope(execution.device);
  check(cudaStreamSynchronize(stream_of(execution)), "waiting for the results");
  return *error_flag != 0;
}

bool any_nonzero(const std::int32_t* values, std::int64_t count, const Execution& execution) {
  const DeviceScope scope(execution.device);
  const std::shared_ptr<int> error_flag = borrow_error_flag(execution);
  const auto blocks = static_cast<unsigned>((count - 1) / (kThreads * kValuesPerThread) + 1);
  flag_nonzero<<<blocks, kThreads, 0, stream_of(execution)>>>(values, count, error_flag.get());
  check(cudaGetLastError(), "launching the failure check");
  return is_raised(error_flag.get(), execution);
}

}  // namespace matstack::detail::cuda
