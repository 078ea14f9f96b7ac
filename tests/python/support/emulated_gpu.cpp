// Runs a generated kernel on the host. Each thread of a block is a fibre, which runs until it must
// wait for others. So a missing barrier reads stale numbers, in one order of the fibres or the
// other.
#include <math.h>
#include <ucontext.h>

#include <cstdint>
#include <cstring>
#include <vector>

#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __align__(bytes)

namespace {

struct Index {
  unsigned x;
} threadIdx, blockIdx, blockDim;

struct Barrier {
  unsigned arrived = 0;
  unsigned generation = 0;
};

constexpr unsigned kMostThreads = 128;
ucontext_t scheduler;
ucontext_t fibres[kMostThreads];
bool is_finished[kMostThreads];
Barrier whole_block;
Barrier warps[kMostThreads / 32];
std::uint64_t posted[kMostThreads];

void wait(Barrier& barrier, unsigned threads) {
  const unsigned generation = barrier.generation;
  if (++barrier.arrived == threads) barrier = {0, generation + 1};
  do {
    swapcontext(&fibres[threadIdx.x], &scheduler);
  } while (barrier.generation == generation);
}

void __syncthreads() { wait(whole_block, blockDim.x); }
void __syncwarp() { wait(warps[threadIdx.x / 32], 32); }

template <class T>
T __shfl_sync(unsigned /*lanes*/, T value, int source) {
  std::memcpy(&posted[threadIdx.x], &value, sizeof(T));
  __syncwarp();
  std::memcpy(&value, &posted[threadIdx.x / 32 * 32 + source], sizeof(T));
  __syncwarp();
  return value;
}

int __any_sync(unsigned /*lanes*/, bool mask) {
  posted[threadIdx.x] = mask;
  __syncwarp();
  for (unsigned lane = 0; lane < 32; ++lane) mask |= posted[threadIdx.x / 32 * 32 + lane] != 0;
  __syncwarp();
  return mask;
}

}  // namespace

#include KERNEL

namespace matstack::detail {

extern "C" {
alignas(16) S block[(64 << 10) / sizeof(S)];
}

namespace {

const void* given;

template <class Parameter>
void call(void (*kernel)(Parameter)) {
  kernel(*static_cast<const Parameter*>(given));
}

void run_thread() {
  call(matstack_fused);
  is_finished[threadIdx.x] = true;
}

}  // namespace

/// Returns whether the kernel kept within its shared memory.
extern "C" bool launch(const void* arguments, unsigned blocks, unsigned threads, unsigned bytes) {
  constexpr std::size_t kStackBytes = 1 << 18;
  static std::vector<char> stacks(kMostThreads * kStackBytes);
  given = arguments;
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    std::memset(block, 0xFF, sizeof(block));
    for (unsigned thread = 0; thread < threads; ++thread) {
      is_finished[thread] = false;
      getcontext(&fibres[thread]);
      fibres[thread].uc_stack = {&stacks[thread * kStackBytes], 0, kStackBytes};
      fibres[thread].uc_link = &scheduler;
      makecontext(&fibres[thread], run_thread, 0);
    }
    for (bool is_running = true; is_running;) {
      is_running = false;
      for (unsigned turn = 0; turn < threads; ++turn) {
        threadIdx.x = blockIdx.x % 2 == 0 ? turn : threads - 1 - turn;
        if (is_finished[threadIdx.x]) continue;
        is_running = true;
        swapcontext(&scheduler, &fibres[threadIdx.x]);
      }
    }
    for (std::size_t at = bytes; at < sizeof(block); ++at) {
      if (reinterpret_cast<unsigned char*>(block)[at] != 0xFF) return false;
    }
  }
  return true;
}

}  // namespace matstack::detail
