// Sorts all lines at once by key, and then again by line. Both sorts are stable, so that suits one
// long line and many short ones alike.
#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "toolkit/cuda/access.cuh"
#include "toolkit/cuda/cub.cuh"
#include "toolkit/problems.h"

namespace matstack::detail {
namespace toolkit {
namespace {

enum class Numbering { overall, line, within_line };

__global__ void renumber(Numbering wanted, const std::int64_t* overall, std::int64_t* out,
                         std::int64_t count, std::int64_t length) {
  const std::int64_t at = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (at >= count) return;
  if (wanted == Numbering::overall) {
    out[at] = at;
  } else {
    out[at] = wanted == Numbering::line ? overall[at] / length : overall[at] % length;
  }
}

}  // namespace
}  // namespace toolkit

template <>
void cuda::run(const Launch& launch, const toolkit::SortProblem& problem) {
  using namespace toolkit;
  const std::int64_t length = problem.keys.rows;
  const std::int64_t count = launch.grid.count * length;
  const Buffer memory(2 * count * sizeof(std::int64_t), launch.execution);
  auto* const spare = static_cast<std::int64_t*>(memory.data());
  auto* const result = static_cast<std::int64_t*>(problem.order.data);
  cub::DoubleBuffer<std::int64_t> keys(static_cast<std::int64_t*>(problem.keys.data), spare);
  cub::DoubleBuffer<std::int64_t> order(result, spare + count);

  const auto write = [&](Numbering wanted, std::int64_t* out) {
    const auto blocks = static_cast<unsigned>(divide_up(count, kThreads));
    renumber<<<blocks, kThreads, 0, stream_of(launch.execution)>>>(wanted, order.Current(), out,
                                                                   count, length);
    check(cudaGetLastError(), "launching a sort");
  };
  const auto sort_by_low = [&](int bits) {
    call_cub(launch.execution, "sorting",
             [&](void* scratch, std::size_t& bytes, cudaStream_t stream) {
               return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, order, count, 0, bits,
                                                      stream);
             });
  };
  write(Numbering::overall, order.Current());
  sort_by_low(64);
  if (launch.grid.count > 1) {
    write(Numbering::line, keys.Current());
    sort_by_low(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(launch.grid.count))));
  }
  write(Numbering::within_line, result);
}

}  // namespace matstack::detail
