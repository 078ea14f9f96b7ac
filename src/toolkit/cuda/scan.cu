// Running values. One plain line goes to CUB. Otherwise part of a warp walks along each line, and
// lines that are too few to fill the device are cut into parts, whose totals a first launch finds.
#include <algorithm>
#include <bit>
#include <cub/device/device_scan.cuh>

#include "cuda/access.cuh"
#include "cuda/limits.h"
#include "toolkit/cuda/access.cuh"
#include "toolkit/cuda/cub.cuh"
#include "toolkit/cuda/thread_map.cuh"
#include "toolkit/problems.h"

namespace matstack::detail {
namespace toolkit {
namespace {

constexpr int kScanThreads = 512;
/// Neighbouring elements that one thread takes at each step.
template <class T>
constexpr int kPerThread = sizeof(T) < 4 ? 8 : 32 / sizeof(T);

/// The combination of some consecutive elements of a line, for a segmented scan.
template <class S, class T>
struct PartialScan {
  /// It covers only the elements since the key last changed.
  StateOf<S, T> value = S{}.template start<T>();
  bool restarts = false;

  [[nodiscard]] __device__ PartialScan then(const PartialScan& later) const {
    return {later.restarts ? later.value : S{}.combine(value, later.value),
            restarts || later.restarts};
  }

  [[nodiscard]] __device__ PartialScan from_rank(int rank, int team_size) const {
    return {cuda::broadcast_in_warp(value, rank, team_size),
            cuda::broadcast_in_warp(int{restarts}, rank, team_size) != 0};
  }

  /// Appends each thread's `own` in turn. Returns what came before this thread's.
  __device__ PartialScan extend(PartialScan own, int rank, int team_size) {
    for (int distance = 1; distance < team_size; distance *= 2) {
      const PartialScan earlier = own.from_rank(rank - distance, team_size);
      if (rank >= distance) own = earlier.then(own);
    }
    own = then(own);
    const PartialScan previous = own.from_rank(rank - 1, team_size);
    const PartialScan before = rank == 0 ? *this : previous;
    *this = own.from_rank(team_size - 1, team_size);
    return before;
  }
};

/// The thread map's lines are parts: the first of every line, then the second, and so on.
struct ScanPlan {
  ThreadMap<kScanThreads> thread_map;
  int parts;
  /// A whole number of steps.
  std::int64_t part_length;
};

/// Moves elements between memory and the block's tile, in the order that suits the memory.
template <class T>
class Mover {
 public:
  static constexpr int kTileSize = kScanThreads * (kPerThread<T> + 2);

  /// Padded, so that both orders spread over the banks.
  __device__ static int slot(int line, int team_size, int position) {
    return line * (team_size * (kPerThread<T> + 1) + 1) + position + position / kPerThread<T>;
  }

  __device__ Mover(const ScanProblem& problem, const Grid& grid, const ScanPlan& plan)
      : problem_(problem), team_size_(plan.thread_map.threads_per_line) {
    const std::int64_t part = plan.thread_map.line() / grid.count;
    const std::int64_t line = plan.thread_map.line() - part * grid.count;
    line_in_block_ = plan.thread_map.line_in_block();
    rank_ = plan.thread_map.rank();
    first_ = part * plan.part_length + rank_;
    end_ = ::min(problem.x.operand.rows, (part + 1) * plan.part_length);
    x_start_ = line_offset(problem.x, grid, line);
    key_start_ = line_offset(problem.keys, grid, line);
    out_start_ = line_offset(problem.out, grid, line);
  }

  __device__ __forceinline__ void fetch(std::int64_t done) {
    for_each(done, [&](int i, int, std::int64_t at) {
      fetched_[i] = load<T>(problem_.x, x_start_ + at * problem_.x.operand.row_stride);
    });
  }

  __device__ __forceinline__ void deliver(std::int64_t done, T* tile, bool* restarts) const {
    for_each(done, [&](int i, int slot, std::int64_t) { tile[slot] = fetched_[i]; });
    if (!problem_.keys.operand.present()) return;
    const auto* const keys = static_cast<const std::int64_t*>(problem_.keys.operand.data);
    const std::int64_t step = problem_.keys.operand.row_stride;
    for_each(done, [&](int, int slot, std::int64_t at) {
      const std::int64_t* const key = keys + key_start_ + at * step;
      restarts[slot] = at > 0 && __ldg(key) != __ldg(key - step);
    });
  }

  __device__ __forceinline__ void save(std::int64_t done, const T* tile) const {
    for_each(done, [&](int, int slot, std::int64_t at) {
      store(problem_.out, out_start_ + at * problem_.out.operand.row_stride, tile[slot]);
    });
  }

 private:
  template <class Body>
  __device__ __forceinline__ void for_each(std::int64_t done, Body body) const {
#pragma unroll
    for (int i = 0; i < kPerThread<T>; ++i) {
      const std::int64_t at = first_ + done + i * team_size_;
      if (at < end_) body(i, slot(line_in_block_, team_size_, rank_ + i * team_size_), at);
    }
  }

  const ScanProblem& problem_;
  int team_size_, line_in_block_, rank_;
  std::int64_t first_, end_, x_start_, key_start_, out_start_;
  T fetched_[kPerThread<T>];
};

/// Writes each part's total, or with `finish` reads those and writes the running values. Slots past
/// the end of a line hold anything, which reaches only later slots and the last part's total.
template <class S, class T>
__global__ void __launch_bounds__(kScanThreads, 2)
    scan_parts(const __grid_constant__ ScanProblem problem, const __grid_constant__ Grid grid,
               const ScanPlan plan, PartialScan<S, T>* totals, bool finish) {
  __shared__ T tile[Mover<T>::kTileSize];
  __shared__ bool restarts[Mover<T>::kTileSize];
  Mover<T> mover(problem, grid, plan);
  mover.fetch(0);

  const int team_size = plan.thread_map.threads_per_line;
  const ThreadMap<kScanThreads> along{team_size, false};
  const int rank = along.rank();
  const int first_slot = Mover<T>::slot(along.line_in_block(), team_size, rank * kPerThread<T>);
  const bool keyed = problem.keys.operand.present();
  const auto element = [&](int i) {
    const T x = tile[first_slot + i];
    return PartialScan<S, T>{S{}.lift(x, x, 0), keyed && restarts[first_slot + i]};
  };
  const bool exists = along.line() < grid.count * plan.parts;

  PartialScan<S, T> so_far;
  if (finish && plan.parts > 1) {
    const int part = exists ? static_cast<int>(along.line() / grid.count) : 0;
    const int share = (part + team_size - 1) / team_size;
    PartialScan<S, T> own;
    for (int earlier = rank * share; earlier < ::min(part, (rank + 1) * share); ++earlier) {
      own = own.then(totals[along.line() - (part - earlier) * grid.count]);
    }
    so_far.extend(own, rank, team_size);
  }
  const int step = team_size * kPerThread<T>;
  for (std::int64_t done = 0; done < plan.part_length; done += step) {
    mover.deliver(done, tile, restarts);
    mover.fetch(done + step);
    __syncthreads();
    PartialScan<S, T> own = element(0);
#pragma unroll
    for (int i = 1; i < kPerThread<T>; ++i) own = own.then(element(i));
    PartialScan<S, T> running = so_far.extend(own, rank, team_size);
#pragma unroll
    for (int i = 0; i < kPerThread<T>; ++i) {
      running = running.then(element(i));
      tile[first_slot + i] = convert<T>(running.value);
    }
    __syncthreads();
    if (finish) mover.save(done, tile);
  }
  if (!finish && exists && rank == 0) totals[along.line()] = so_far;
}

template <class T>
ScanPlan plan_scan(const Launch& launch, const Elements& x) {
  constexpr int kGpuCacheLine = 128;
  constexpr std::int64_t kMostParts = 2048;
  constexpr std::int64_t kLeastSteps = 8;
  const std::int64_t length = x.operand.rows;
  const bool across = x.interleaves(launch.grid);
  const int most_threads = across ? kScanThreads * sizeof(T) / kGpuCacheLine : cuda::kWarpSize;
  const int team_size =
      team_size_for(divide_up(length, kPerThread<T>), std::min(most_threads, cuda::kWarpSize));
  const std::int64_t step = team_size * kPerThread<T>;
  const std::int64_t steps = divide_up(length, step);

  // Parts cost a second reading, so they are only for a device that would be over half idle.
  const std::int64_t threads = launch.grid.count * team_size;
  const std::int64_t room =
      2 * kScanThreads * cuda::limits_of(launch.execution.device).multiprocessors;
  const std::int64_t wanted = room > 2 * threads ? room / threads : 1;
  const std::int64_t parts =
      std::clamp<std::int64_t>(std::min(wanted, steps / kLeastSteps), 1, kMostParts);
  const std::int64_t steps_each = divide_up(steps, parts);
  return {{team_size, across}, static_cast<int>(divide_up(steps, steps_each)), steps_each * step};
}

/// CUB's blocks pass on a built-in type in one access, and a struct with fences.
template <class T>
using Carrier = std::conditional_t<kIsComplex<T>, std::uint64_t, T>;

template <class S, class T>
struct Combine {
  __host__ __device__ Carrier<T> operator()(Carrier<T> x, Carrier<T> y) const {
    return std::bit_cast<Carrier<T>>(S{}.combine(std::bit_cast<T>(x), std::bit_cast<T>(y)));
  }
};

template <class S, class T>
void scan_lines(const Launch& launch, const ScanProblem& problem) {
  const Operand& x = problem.x.operand;
  const bool plain = launch.grid.count == 1 && !problem.keys.operand.present() && !x.conjugate &&
                     x.row_stride == kParts<T> && problem.out.operand.row_stride == kParts<T> &&
                     reinterpret_cast<std::uintptr_t>(x.data) % sizeof(T) == 0;
  if constexpr (sizeof(T) == sizeof(Carrier<T>)) {
    if (plain) {
      return call_cub(launch.execution, "scanning",
                      [&](void* scratch, std::size_t& bytes, cudaStream_t stream) {
                        return cub::DeviceScan::InclusiveScan(
                            scratch, bytes, static_cast<const Carrier<T>*>(x.data),
                            static_cast<Carrier<T>*>(problem.out.operand.data), Combine<S, T>{},
                            x.rows, stream);
                      });
    }
  }

  const ScanPlan plan = plan_scan<T>(launch, problem.x);
  const std::int64_t all_parts = launch.grid.count * plan.parts;
  const Buffer totals(plan.parts > 1 ? all_parts * sizeof(PartialScan<S, T>) : 0, launch.execution);
  const auto blocks = static_cast<unsigned>(divide_up(all_parts, plan.thread_map.lines()));
  for (const bool finish : {false, true}) {
    if (!finish && plan.parts == 1) continue;
    scan_parts<S, T><<<blocks, kScanThreads, 0, cuda::stream_of(launch.execution)>>>(
        problem, launch.grid, plan, static_cast<PartialScan<S, T>*>(totals.data()), finish);
  }
  cuda::check(cudaGetLastError(), "launching a scan");
}

}  // namespace
}  // namespace toolkit

template <>
void cuda::run(const Launch& launch, const toolkit::ScanProblem& problem) {
  toolkit::visit_choice(*problem.scanner, problem.x.dtype,
                        [&]<class S, class T>(const S&, std::type_identity<T>) {
                          toolkit::scan_lines<S, T>(launch, problem);
                        });
}

}  // namespace matstack::detail
