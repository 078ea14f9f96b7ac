#include "cpu/members.h"

#include <algorithm>
#include <cstring>

#include "cpu/lapack/blas_threads.h"
#include "cpu/parallel.h"

namespace matstack::detail::cpu {

void copy_members(const Execution& execution, const MemberCopy& copy) {
  // The processor cannot guess where a later member starts, so its first lines are asked for.
  constexpr std::int64_t kMembersAhead = 4;
  constexpr std::int64_t kLine = 64;
  constexpr std::int64_t kMostPrefetched = 8 * kLine;

  const auto element_bytes = static_cast<std::int64_t>(size_of(copy.dtype));
  const std::int64_t bytes = copy.member_size * element_bytes;
  const auto address = [&](const Places& places, std::int64_t i) {
    const std::int64_t offset = places.offsets ? places.offsets[i] : i * copy.member_size;
    return static_cast<char*>(places.data) + offset * element_bytes;
  };
  const auto copy_range = [&](std::int64_t begin, std::int64_t end, void* /*scratch*/) {
    for (std::int64_t i = begin; i < end; ++i) {
      const char* const later = address(copy.from, std::min(i + kMembersAhead, end - 1));
      for (std::int64_t at = 0; at < std::min(bytes, kMostPrefetched); at += kLine) {
        __builtin_prefetch(later + at);
      }
      std::memcpy(address(copy.to, i), address(copy.from, i), static_cast<std::size_t>(bytes));
    }
  };
  const double cost = 5 + 0.1 * static_cast<double>(bytes);
  parallel_for(execution, {.items = copy.members, .nanoseconds_per_item = cost}, copy_range);
}

void for_each_chunk(const Execution& execution, std::int64_t chunks, double total_bytes,
                    std::size_t scratch_bytes, FunctionRef<void(std::int64_t, void*)> task) {
  // This lies between a product and an SVD, whose chunks must still end soon after an interrupt.
  constexpr double kNanosecondsPerByte = 2;
  const double cost = kNanosecondsPerByte * total_bytes / static_cast<double>(chunks);
  // Any chunk may call LAPACK, which can take only so many threads. Asking how many loads it, which
  // a short call is spared.
  constexpr double kMostBytesAlone = 32 << 10;
  const bool is_alone =
      chunks == 1 || total_bytes <= kMostBytesAlone || thread_budget(execution) == 1;
  const Workload workload{.items = chunks,
                          .nanoseconds_per_item = cost,
                          .scratch_bytes = scratch_bytes,
                          .max_threads = is_alone ? 1 : lapack::most_blas_callers()};
  parallel_for(execution, workload, [&](std::int64_t begin, std::int64_t end, void* scratch) {
    for (std::int64_t chunk = begin; chunk < end; ++chunk) task(chunk, scratch);
  });
}

}  // namespace matstack::detail::cpu
