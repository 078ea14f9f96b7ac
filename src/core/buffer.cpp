#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

#include "core/cache_line.h"
#include "core/execution.h"
#include "core/gpu_memory.h"
#include "matstack/error.h"

namespace matstack::detail {
namespace {

/// Faulting in small pages takes longer than most operations on them. A refusal does no harm.
void ask_for_huge_pages(void* data, std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  if (data == nullptr || bytes < 2 * kHugePage) return;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % kHugePage;
  madvise(static_cast<char*>(data) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
}

class DefaultAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, Device device, void* stream) override {
    if constexpr (kWithCuda) {
      if (device.is_cuda()) return cuda::allocate(bytes, device, stream);
    }
    void* const data = ::operator new (bytes, std::align_val_t{kCacheLine}, std::nothrow);
    ask_for_huge_pages(data, bytes);
    return data;
  }

  void deallocate(void* data, std::size_t /*bytes*/, Device device,
                  void* stream) noexcept override {
    if constexpr (kWithCuda) {
      if (device.is_cuda()) return cuda::deallocate(data, device, stream);
    }
    ::operator delete (data, std::align_val_t{kCacheLine});
  }
};

}  // namespace

Buffer::Buffer(std::size_t bytes, const Execution& execution)
    : bytes_(bytes), device_(execution.device), context_(execution.context) {
  if (bytes == 0) return;
  Allocator* const given = context_.allocator;
  data_ = given != nullptr ? given->allocate(bytes, device_, context_.stream)
                           : DefaultAllocator().allocate(bytes, device_, context_.stream);
  if (data_ == nullptr) {
    throw OutOfMemoryError("out of memory: could not allocate " + std::to_string(bytes) +
                           " bytes on " + to_string(device_));
  }
}

Buffer::Buffer(Buffer&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)),
      bytes_(other.bytes_),
      device_(other.device_),
      context_(other.context_) {}

Buffer::~Buffer() {
  if (data_ == nullptr) return;
  if (context_.allocator != nullptr) {
    context_.allocator->deallocate(data_, bytes_, device_, context_.stream);
  } else {
    DefaultAllocator().deallocate(data_, bytes_, device_, context_.stream);
  }
}

}  // namespace matstack::detail
