// Reduces each line. Where lines are too few to fill the device, several blocks share each one, and
// a second launch joins their states.
#include <algorithm>

#include "cuda/check.h"
#include "cuda/limits.h"
#include "toolkit/cuda/access.cuh"
#include "toolkit/cuda/thread_map.cuh"
#include "toolkit/problems.h"

namespace matstack::detail {
namespace toolkit {
namespace {

using ReductionMap = ThreadMap<kThreads>;

template <class T>
constexpr int kLoadsInFlight = sizeof(T) <= 4 ? 8 : 4;
constexpr int kLeastPerThread = 8;

/// Joining threads' states takes time, so when there are many lines, each gets at most a warp.
ReductionMap thread_map_for(std::int64_t lines, std::int64_t length, bool across) {
  constexpr int kWarp = 32;
  constexpr std::int64_t kPlentyOfThreads = 1 << 20;
  const int most = across ? kThreads / team_size_for(lines, kWarp)
                          : std::max(kWarp, team_size_for(kPlentyOfThreads / lines, kThreads));
  return {team_size_for(length / kLeastPerThread, most), across};
}

/// Every thread of the block must call it. The first thread of each line gets the answer.
template <class R, class State>
__device__ State join_threads(const R& reducer, const ReductionMap& thread_map, State state) {
  __shared__ State states[kThreads];
  const int step = thread_map.across ? thread_map.lines() : 1;
  for (int half = thread_map.threads_per_line / 2; half > 0; half /= 2) {
    // Each round writes the upper half of the threads still in play, which no earlier round reads.
    if (thread_map.rank() >= half && thread_map.rank() < 2 * half) states[threadIdx.x] = state;
    __syncthreads();
    if (thread_map.rank() < half) state = reducer.combine(state, states[threadIdx.x + half * step]);
  }
  return state;
}

/// Reads every `step`-th element of a line, if each can be loaded whole and unchanged.
template <class T>
class LineReader {
 public:
  __device__ static bool suits(const Elements& elements) {
    return elements.operand.present() && (!kIsComplex<T> || is_whole<T>(elements.operand));
  }

  __device__ LineReader(const Elements& elements, std::int64_t offset, std::int64_t step)
      : next_(static_cast<const RealOf<T>*>(elements.operand.data) + offset),
        stride_(step * elements.operand.row_stride) {}

  __device__ T take() {
    const T value = *reinterpret_cast<const T*>(next_);
    next_ += stride_;
    return value;
  }

 private:
  const RealOf<T>* next_;
  std::int64_t stride_;
};

/// Stands in for the LineReader along a line whose elements are all the same.
template <class T>
struct Repeated {
  T value;
  __device__ T take() const { return value; }
};

template <class R, class T, class Second>
__device__ __forceinline__ StateOf<R, T> fold_readers(const R& reducer, LineReader<T> xs, Second ys,
                                                      std::int64_t at, int step,
                                                      std::int64_t length) {
  constexpr int kLoads = kLoadsInFlight<T>;
  auto state = reducer.template start<T>();
  for (; at < length; at += kLoads * step) {
    const auto left = static_cast<int>(::min(length - at, std::int64_t{kLoads} * step));
    T x[kLoads];
    T y[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (i * step >= left) continue;
      x[i] = xs.take();
      y[i] = ys.take();
    }
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (i * step < left) state = reducer.combine(state, reducer.lift(x[i], y[i], at + i * step));
    }
  }
  return state;
}

template <class R, class T>
__device__ __forceinline__ StateOf<R, T> fold(const R& reducer, const ReduceProblem& problem,
                                              const Grid& grid, std::int64_t line, std::int64_t at,
                                              int step) {
  const Elements& first = problem.x;
  const Elements& second = R::kInputs == 2 ? problem.y : problem.x;
  const std::int64_t length = first.operand.rows;
  auto state = reducer.template start<T>();
  if (at >= length) return state;
  const std::int64_t x_start = line_offset(first, grid, line);
  const std::int64_t y_start = R::kInputs == 2 ? line_offset(second, grid, line) : x_start;
  if (LineReader<T>::suits(first)) {
    const LineReader<T> xs(first, x_start + at * first.operand.row_stride, step);
    if (R::kInputs == 1 || !second.operand.present() || second.operand.row_stride == 0) {
      const Repeated<T> ys{R::kInputs == 1 ? T{} : load<T>(second, y_start)};
      return fold_readers(reducer, xs, ys, at, step, length);
    }
    if (LineReader<T>::suits(second)) {
      const LineReader<T> ys(second, y_start + at * second.operand.row_stride, step);
      return fold_readers(reducer, xs, ys, at, step, length);
    }
  }
#pragma unroll 1
  for (; at < length; at += step) {
    const T x = load<T>(first, x_start + at * first.operand.row_stride);
    const T y = load<T>(second, y_start + at * second.operand.row_stride);
    state = reducer.combine(state, reducer.lift(x, y, at));
  }
  return state;
}

/// blockIdx.y counts the parts of a line. With one, it finishes. Otherwise it saves each line's
/// states side by side.
template <class R, class T>
__global__ void __launch_bounds__(kThreads)
    reduce_parts(const R reducer, const __grid_constant__ ReduceProblem problem,
                 const __grid_constant__ Grid grid, const ReductionMap thread_map,
                 StateOf<R, T>* saved) {
  const std::int64_t line = thread_map.line();
  auto state = reducer.template start<T>();
  if (line < grid.count) {
    state = fold<R, T>(reducer, problem, grid, line,
                       std::int64_t{blockIdx.y} * thread_map.threads_per_line + thread_map.rank(),
                       static_cast<int>(gridDim.y) * thread_map.threads_per_line);
  }
  state = join_threads(reducer, thread_map, state);
  if (line >= grid.count || thread_map.rank() != 0) return;
  if (gridDim.y > 1) {
    saved[line * gridDim.y + blockIdx.y] = state;
  } else {
    store(problem.out, line_offset(problem.out, grid, line), reducer.template finish<T>(state));
  }
}

template <class R, class T>
__global__ void __launch_bounds__(kThreads)
    join_parts(const R reducer, const __grid_constant__ Elements out,
               const __grid_constant__ Grid grid, const ReductionMap thread_map,
               const StateOf<R, T>* saved, int parts) {
  const std::int64_t line = thread_map.line();
  auto state = reducer.template start<T>();
  for (int part = thread_map.rank(); part < parts && line < grid.count;
       part += thread_map.threads_per_line) {
    state = reducer.combine(state, saved[line * parts + part]);
  }
  state = join_threads(reducer, thread_map, state);
  if (line >= grid.count || thread_map.rank() != 0) return;
  store(out, line_offset(out, grid, line), reducer.template finish<T>(state));
}

template <class R, class T>
void reduce_lines(const R& reducer, const Launch& launch, const ReduceProblem& problem) {
  using State = StateOf<R, T>;
  const Grid& grid = launch.grid;
  const std::int64_t length = problem.x.operand.rows;
  const ReductionMap thread_map = thread_map_for(grid.count, length, problem.x.interleaves(grid));
  const std::int64_t groups = divide_up(grid.count, thread_map.lines());
  // Several waves, so that the last one, which is partly empty, matters little.
  const std::int64_t wanted_blocks = 32 * cuda::limits_of(launch.execution.device).multiprocessors;
  const std::int64_t most_parts = length / (thread_map.threads_per_line * 4 * kLeastPerThread);
  const auto parts =
      static_cast<int>(std::max<std::int64_t>(std::min(wanted_blocks / groups, most_parts), 1));

  const Buffer memory(parts > 1 ? grid.count * parts * sizeof(State) : 0, launch.execution);
  auto* const saved = static_cast<State*>(memory.data());
  const cudaStream_t stream = cuda::stream_of(launch.execution);
  const dim3 blocks(static_cast<unsigned>(groups), parts);
  reduce_parts<R, T><<<blocks, kThreads, 0, stream>>>(reducer, problem, grid, thread_map, saved);
  if (parts == 1) return;
  const ReductionMap last = thread_map_for(grid.count, parts, false);
  const auto last_blocks = static_cast<unsigned>(divide_up(grid.count, last.lines()));
  join_parts<R, T>
      <<<last_blocks, kThreads, 0, stream>>>(reducer, problem.out, grid, last, saved, parts);
}

}  // namespace
}  // namespace toolkit

template <>
void cuda::run(const Launch& launch, const toolkit::ReduceProblem& problem) {
  toolkit::visit_choice(*problem.reducer, problem.x.dtype,
                        [&]<class R, class T>(const R& reducer, std::type_identity<T>) {
                          toolkit::reduce_lines<R, T>(reducer, launch, problem);
                        });
  check(cudaGetLastError(), "launching a reduction");
}

}  // namespace matstack::detail
