#include <algorithm>
#include <bit>

#include "core/dtype.h"
#include "cuda/backend.h"
#include "cuda/check.h"
#include "cuda/members.h"

namespace matstack::detail::cuda {
namespace {

constexpr int kThreads = 256;
/// One load in flight for each thread would not fill the memory's pipeline.
constexpr int kWordsPerThread = 8;
constexpr std::int64_t kMostParts = 1024;

/// The threads that share a member are a power of two, so that no address takes a division. A large
/// member is also cut into parts, along the grid's y. A word is a real scalar, since a complex
/// array need not be aligned to its elements.
template <class Word>
__global__ void copy_words(Places from, Places to, std::int64_t members, std::int64_t words,
                           int parts, int team_bits) {
  const std::int64_t member = (std::int64_t{blockIdx.x} * kThreads + threadIdx.x) >> team_bits;
  if (member >= members) return;
  const auto start = [&](const Places& places) {
    return static_cast<Word*>(places.data) +
           (places.offsets == nullptr ? member * words : places.offsets[member] * parts);
  };
  const Word* const source = start(from);
  Word* const target = start(to);
  const int team = 1 << team_bits;
  const int span = team * kWordsPerThread;
  for (std::int64_t first = blockIdx.y * span + threadIdx.x % team; first < words;
       first += gridDim.y * span) {
    Word held[kWordsPerThread] = {};
#pragma unroll
    for (int i = 0; i < kWordsPerThread; ++i) {
      if (first + i * team < words) held[i] = source[first + i * team];
    }
#pragma unroll
    for (int i = 0; i < kWordsPerThread; ++i) {
      if (first + i * team < words) target[first + i * team] = held[i];
    }
  }
}

}  // namespace

void copy_members(const Execution& execution, const MemberCopy& copy) {
  const DeviceScope scope(execution.device);
  const int parts = parts_of(copy.dtype);
  const std::int64_t words = copy.member_size * parts;
  const std::int64_t wanted = (words - 1) / kWordsPerThread + 1;
  const int team_bits = std::bit_width(std::min<std::uint64_t>(wanted, kThreads) - 1);
  const dim3 blocks(static_cast<unsigned>(((copy.members << team_bits) - 1) / kThreads + 1),
                    static_cast<unsigned>(std::min((wanted - 1) / kThreads + 1, kMostParts)));
  const auto kernel =
      scalar_size(copy.dtype) == 8 ? copy_words<std::uint64_t> : copy_words<std::uint32_t>;
  kernel<<<blocks, kThreads, 0, stream_of(execution)>>>(copy.from, copy.to, copy.members, words,
                                                        parts, team_bits);
  check(cudaGetLastError(), "launching a copy of a ragged batch's members");
}

}  // namespace matstack::detail::cuda
