#include <cstdint>

#include "cuda/check.h"
#include "cuda/cusolver/workspace.h"

namespace matstack::detail::cuda::cusolver {
namespace {

constexpr std::size_t kAlignment = 256;
constexpr unsigned kBlockThreads = 256;

__global__ void list_addresses(vendor_route::AnyMatrices matrices, vendor_route::Index count,
                               void** to) {
  const vendor_route::Index k = vendor_route::Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (k < count) to[k] = matrices.at(k);
}

}  // namespace

AlignedBuffer::AlignedBuffer(std::size_t bytes, const Execution& execution)
    : buffer_(bytes + kAlignment, execution) {}

void* AlignedBuffer::data() const {
  const std::size_t excess = reinterpret_cast<std::uintptr_t>(buffer_.data()) % kAlignment;
  return static_cast<char*>(buffer_.data()) + (kAlignment - excess) % kAlignment;
}

AlignedBuffer zeroed_workspace(std::size_t bytes, const Execution& execution) {
  AlignedBuffer workspace(bytes, execution);
  check(cudaMemsetAsync(workspace.data(), 0, bytes, stream_of(execution)), "clearing a workspace");
  return workspace;
}

Buffer addresses_of(const vendor_route::AnyMatrices& matrices, vendor_route::Index count,
                    const Execution& execution) {
  Buffer addresses(static_cast<std::size_t>(count) * sizeof(void*), execution);
  const auto blocks = static_cast<unsigned>((count + kBlockThreads - 1) / kBlockThreads);
  list_addresses<<<blocks, kBlockThreads, 0, stream_of(execution)>>>(
      matrices, count, static_cast<void**>(addresses.data()));
  check(cudaGetLastError(), "listing matrices");
  return addresses;
}

}  // namespace matstack::detail::cuda::cusolver
