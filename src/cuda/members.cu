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

/// A MemberCopy in words, which are real scalars, since a complex array need not be aligned to its
/// elements. The threads that share a member are a power of two, so that no address takes a
/// division. A large member is also cut into parts, with a block for each.
struct Job {
  Places from;
  Places to;
  std::int64_t members;
  std::int64_t words;
  unsigned first_block;
  std::uint8_t words_per_element;
  std::uint8_t team_bits;
  std::uint8_t part_bits;
  bool has_long_words;
};

/// A group's copy takes less time than a launch, so one launch takes several. More would slow it.
struct Jobs {
  static constexpr int kMost = 8;
  Job list[kMost];
  int count;
};

template <class Word>
__device__ void copy_words(const Job& job) {
  const unsigned block = blockIdx.x - job.first_block;
  const std::int64_t member =
      (std::int64_t{block >> job.part_bits} * kThreads + threadIdx.x) >> job.team_bits;
  if (member >= job.members) return;
  const std::int64_t words = job.words;
  const auto start = [&](const Places& places) {
    return static_cast<Word*>(places.data) +
           (places.offsets ? places.offsets[member] * job.words_per_element : member * words);
  };
  const Word* const source = start(job.from);
  Word* const target = start(job.to);
  const int team = 1 << job.team_bits;
  const int span = team * kWordsPerThread;
  const unsigned part = block & ((1U << job.part_bits) - 1);
  for (std::int64_t first = part * span + (threadIdx.x & (team - 1)); first < words;
       first += span << job.part_bits) {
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

__global__ void run_jobs(const __grid_constant__ Jobs jobs) {
  int found = 0;
#pragma unroll
  for (int step = Jobs::kMost / 2; step > 0; step /= 2) {
    if (found + step < jobs.count && jobs.list[found + step].first_block <= blockIdx.x)
      found += step;
  }
  const Job& job = jobs.list[found];
  job.has_long_words ? copy_words<std::uint64_t>(job) : copy_words<std::uint32_t>(job);
}

std::uint8_t bits_for(std::int64_t count, std::int64_t most) {
  return std::bit_width(static_cast<std::uint64_t>(std::min(count, most) - 1));
}

}  // namespace

void copy_members(const Execution& execution, std::span<const MemberCopy> copies) {
  const DeviceScope scope(execution.device);
  Jobs jobs{};
  unsigned blocks = 0;
  const auto launch = [&] {
    run_jobs<<<blocks, kThreads, 0, stream_of(execution)>>>(jobs);
    check(cudaGetLastError(), "launching a copy of a ragged batch's members");
    jobs.count = 0;
    blocks = 0;
  };
  for (const MemberCopy& copy : copies) {
    if (copy.members == 0 || copy.member_size == 0) continue;
    const std::int64_t words = copy.member_size * parts_of(copy.dtype);
    const std::int64_t threads = (words - 1) / kWordsPerThread + 1;
    const Job& job = jobs.list[jobs.count++] = {
        .from = copy.from,
        .to = copy.to,
        .members = copy.members,
        .words = words,
        .first_block = blocks,
        .words_per_element = static_cast<std::uint8_t>(parts_of(copy.dtype)),
        .team_bits = bits_for(threads, kThreads),
        .part_bits = bits_for((threads - 1) / kThreads + 1, kMostParts),
        .has_long_words = scalar_size(copy.dtype) == 8};
    blocks += static_cast<unsigned>(((copy.members << job.team_bits) - 1) / kThreads + 1)
              << job.part_bits;
    if (jobs.count == Jobs::kMost) launch();
  }
  if (jobs.count > 0) launch();
}

}  // namespace matstack::detail::cuda
