#include <algorithm>

#include "core/dtype.h"
#include "cuda/backend.h"
#include "cuda/check.h"
#include "cuda/members.h"

namespace matstack::detail::cuda {
namespace {

constexpr int kThreads = 256;
/// One load in flight for each thread would not fill the memory's pipeline.
constexpr int kWordsPerThread = 4;
constexpr int kWordsPerBlock = kThreads * kWordsPerThread;
constexpr std::int64_t kMostBlocks = 1 << 20;

/// A word is a real scalar, since a complex array need not be aligned to its elements.
template <class Word>
__global__ void copy_words(Places from, Places to, std::int64_t total, std::int64_t member_words,
                           int parts) {
  const auto address = [&](const Places& places, std::int64_t at) {
    Word* const words = static_cast<Word*>(places.data);
    if (places.offsets == nullptr) return words + at;
    const std::int64_t member = at / member_words;
    return words + places.offsets[member] * parts + (at - member * member_words);
  };
  const std::int64_t step = std::int64_t{gridDim.x} * kWordsPerBlock;
  for (std::int64_t first = std::int64_t{blockIdx.x} * kWordsPerBlock + threadIdx.x; first < total;
       first += step) {
    Word held[kWordsPerThread] = {};
#pragma unroll
    for (int i = 0; i < kWordsPerThread; ++i) {
      if (first + i * kThreads < total) held[i] = *address(from, first + i * kThreads);
    }
#pragma unroll
    for (int i = 0; i < kWordsPerThread; ++i) {
      if (first + i * kThreads < total) *address(to, first + i * kThreads) = held[i];
    }
  }
}

}  // namespace

void copy_members(const Execution& execution, const MemberCopy& copy) {
  const DeviceScope scope(execution.device);
  const int parts = parts_of(copy.dtype);
  const std::int64_t member_words = copy.member_size * parts;
  const std::int64_t total = copy.members * member_words;
  const auto blocks =
      static_cast<unsigned>(std::min((total - 1) / kWordsPerBlock + 1, kMostBlocks));
  const auto kernel =
      scalar_size(copy.dtype) == 8 ? copy_words<std::uint64_t> : copy_words<std::uint32_t>;
  kernel<<<blocks, kThreads, 0, stream_of(execution)>>>(copy.from, copy.to, total, member_words,
                                                        parts);
  check(cudaGetLastError(), "launching a copy of a ragged batch's members");
}

}  // namespace matstack::detail::cuda
