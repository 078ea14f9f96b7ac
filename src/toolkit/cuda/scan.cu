// Running values: a thread to a line where that reads memory well,
// and otherwise CUB's scan over all lines, end to end.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_scan.cuh>

#include "toolkit/cuda/access.cuh"
#include "toolkit/cuda/cub.cuh"
#include "toolkit/problems.h"

namespace matstack::detail {
namespace toolkit {
namespace {

template <class S, class T>
__global__ void __launch_bounds__(kThreads)
    scan_each_line(const __grid_constant__ ScanProblem problem, const __grid_constant__ Grid grid) {
  const std::int64_t line = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (line >= grid.count) return;
  const std::int64_t length = problem.x.operand.rows;
  const std::int64_t x_start = line_offset(problem.x, grid, line);
  const std::int64_t key_start = line_offset(problem.keys, grid, line);
  const std::int64_t out_start = line_offset(problem.out, grid, line);
  // Loads come first, since the compiler will not move one above a store.
  constexpr int kAhead = 8;
  RunningValue<S, T> running;
  running.restart();
  for (std::int64_t first = 0; first < length; first += kAhead) {
    T x[kAhead];
    std::int64_t keys[kAhead];
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      const std::int64_t at = first + i < length ? first + i : first;
      x[i] = load<T>(problem.x, x_start + at * problem.x.operand.row_stride);
      keys[i] = load<std::int64_t>(problem.keys, key_start + at * problem.keys.operand.row_stride);
    }
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      if (first + i >= length) break;
      store(problem.out, out_start + (first + i) * problem.out.operand.row_stride,
            running.advance(x[i], keys[i]));
    }
  }
}

/// Numbers the elements of all lines in turn.
class EndToEnd {
 public:
  EndToEnd(const Elements& elements, const Grid& grid, std::int64_t length)
      : elements_(elements), grid_(grid), length_(length) {
    const Operand& operand = elements.operand;
    evenly_spaced_ = grid.count == 1 ||
                     (grid.rank == 1 && operand.batch_strides[0] == length * operand.row_stride);
  }

  [[nodiscard]] __host__ __device__ std::int64_t offset(std::int64_t number) const {
    const Operand& operand = elements_.operand;
    if (evenly_spaced_) return number * operand.row_stride;
    return operand.offset(grid_, number / length_) + number % length_ * operand.row_stride;
  }

  template <class T>
  [[nodiscard]] __host__ __device__ T read(std::int64_t number) const {
    return read_element<T>(elements_.operand, offset(number));
  }

 private:
  Elements elements_;
  Grid grid_;
  std::int64_t length_;
  bool evenly_spaced_;
};

template <class T>
struct ValueAt {
  EndToEnd values;
  __host__ __device__ T operator()(std::int64_t number) const { return values.read<T>(number); }
};

template <class T>
struct IndexAt {
  EndToEnd values;
  __host__ __device__ std::int64_t operator()(std::int64_t number) const {
    return values.offset(number) / kParts<T>;
  }
};

struct Segment {
  std::int64_t line;
  std::int64_t key;
  __host__ __device__ bool operator==(const Segment& other) const {
    return line == other.line && key == other.key;
  }
};

struct SegmentAt {
  EndToEnd keys;
  std::int64_t length;
  bool keyed;
  __host__ __device__ Segment operator()(std::int64_t number) const {
    return {number / length, keyed ? keys.read<std::int64_t>(number) : 0};
  }
};

template <class S, class T>
struct Combine {
  __host__ __device__ T operator()(T x, T y) const { return S{}.combine(x, y); }
};

template <class At>
auto tabulated(const At& at) {
  return thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0), at);
}

template <class S, class T>
void scan_lines(const Launch& launch, const ScanProblem& problem) {
  const Grid& grid = launch.grid;
  const Operand& x = problem.x.operand;
  constexpr std::int64_t kLongestShortLine = 16;
  constexpr std::int64_t kFewestLinesForThreads = 16 << 10;
  if (x.rows <= kLongestShortLine ||
      (problem.x.interleaves(grid) && grid.count >= kFewestLinesForThreads)) {
    const auto blocks = static_cast<unsigned>(divide_up(grid.count, kThreads));
    scan_each_line<S, T><<<blocks, kThreads, 0, cuda::stream_of(launch.execution)>>>(problem, grid);
    return cuda::check(cudaGetLastError(), "launching a scan");
  }

  T* const out = static_cast<T*>(problem.out.operand.data);
  const bool keyed = problem.keys.operand.present();
  const bool plain = grid.count == 1 && !keyed && !x.conjugate && x.row_stride == kParts<T> &&
                     problem.out.operand.row_stride == kParts<T> &&
                     reinterpret_cast<std::uintptr_t>(x.data) % sizeof(T) == 0;
  call_cub(launch.execution, "scanning",
           [&](void* scratch, std::size_t& bytes, cudaStream_t stream) {
             if (plain) {
               return cub::DeviceScan::InclusiveScan(scratch, bytes, static_cast<const T*>(x.data),
                                                     out, Combine<S, T>{}, x.rows, stream);
             }
             return cub::DeviceScan::InclusiveScanByKey(
                 scratch, bytes, tabulated(SegmentAt{{problem.keys, grid, x.rows}, x.rows, keyed}),
                 tabulated(ValueAt<T>{{problem.x, grid, x.rows}}),
                 thrust::make_permutation_iterator(
                     out, tabulated(IndexAt<T>{{problem.out, grid, x.rows}})),
                 Combine<S, T>{}, grid.count * x.rows, ::cuda::std::equal_to<Segment>{}, stream);
           });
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
