// Applies a function to each element.
#include <bit>
#include <utility>

#include "cuda/check.h"
#include "toolkit/cuda/access.cuh"
#include "toolkit/problems.h"

namespace matstack::detail {
namespace toolkit {
namespace {

/// Memory is kept busy only if each thread has several loads under way.
template <class F, class T>
constexpr int kPerThread = F::kCost == Cost::memory && sizeof(T) < 16 ? 4 : 1;

/// Divides by one multiplication (Granlund and Montgomery, 1994), since a 64-bit division would
/// cost more than an element's trip to memory.
class LongDivisor {
 public:
  LongDivisor() = default;
  explicit LongDivisor(std::uint64_t size)
      : shift_(static_cast<int>(std::bit_width(size - 1))),
        factor_(static_cast<std::uint64_t>((__uint128_t{1} << (63 + shift_)) / size) + 1) {}

  [[nodiscard]] __device__ std::int64_t quotient(std::int64_t number) const {
    return static_cast<std::int64_t>(__umul64hi(2 * number, factor_) >> shift_);
  }

 private:
  int shift_ = 0;
  std::uint64_t factor_ = 0;
};

struct DividedGrid : Grid {
  explicit DividedGrid(const Grid& grid) : Grid(grid) {
    for (int axis = 1; axis < rank; ++axis) divisors[axis] = LongDivisor(extents[axis]);
  }

  LongDivisor divisors[kGridAxes];
};

/// Where a thread's elements are in each input, and last in the output. In the grid they lie a
/// block's width apart.
template <int Inputs, int Count>
struct Places {
  __device__ __forceinline__ Places(const MapProblem& problem, const DividedGrid& grid) {
    const std::int64_t first = std::int64_t{blockIdx.x} * kThreads * Count + threadIdx.x;
    const auto advance = [&](int i, int axis, std::int64_t steps) {
#pragma unroll
      for (int which = 0; which <= Inputs; ++which) {
        const Elements& argument = which < Inputs ? problem.inputs[which] : problem.out;
        offsets[which][i] += steps * argument.operand.step(axis);
      }
    };
    std::int64_t rest[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      rest[i] = first + i * kThreads;
      exists[i] = rest[i] < grid.count;
    }
#pragma unroll 1
    for (int axis = grid.rank - 1; axis > 0; --axis) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const std::int64_t outer = grid.divisors[axis].quotient(rest[i]);
        advance(i, axis, rest[i] - outer * grid.extents[axis]);
        rest[i] = outer;
      }
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) advance(i, 0, rest[i]);
  }

  bool exists[Count];
  std::int64_t offsets[Inputs + 1][Count] = {};
};

template <class T, int Count>
struct Loaded {
  template <int Inputs>
  __device__ __forceinline__ Loaded(const MapProblem& problem, int which,
                                    const Places<Inputs, Count>& places) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (places.exists[i]) values[i] = load<T>(problem.inputs[which], places.offsets[which][i]);
    }
  }

  T values[Count];
};

template <class F, class T, int Count, class... In>
__device__ __forceinline__ void apply(const F& function, const Elements& out,
                                      const Places<sizeof...(In), Count>& places,
                                      const Loaded<In, Count>&... inputs) {
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    if (!places.exists[i]) break;
    if constexpr (std::is_void_v<ResultOf<F, T>>) {
      function.template operator()<T>(inputs.values[i]...);
    } else {
      store(out, places.offsets[sizeof...(In)][i],
            function.template operator()<T>(inputs.values[i]...));
    }
  }
}

template <class F, class T, class... In, std::size_t... I>
__device__ __forceinline__ void load_and_apply(const F& function, const MapProblem& problem,
                                               const DividedGrid& grid, Types<In...>,
                                               std::index_sequence<I...>) {
  constexpr int kCount = kPerThread<F, T>;
  const Places<sizeof...(In), kCount> places(problem, grid);
  apply<F, T, kCount, In...>(function, problem.out, places,
                             Loaded<In, kCount>(problem, I, places)...);
}

template <class F, class T, class... In>
__global__ void __launch_bounds__(kThreads)
    map_elements(const F function, const __grid_constant__ MapProblem problem,
                 const __grid_constant__ DividedGrid grid) {
  load_and_apply<F, T>(function, problem, grid, Types<In...>{}, std::index_sequence_for<In...>{});
}

template <class F, class T, class... In>
void launch_map(const F& function, const Launch& launch, const MapProblem& problem, Types<In...>) {
  const auto blocks =
      static_cast<unsigned>(divide_up(launch.grid.count, kThreads * kPerThread<F, T>));
  map_elements<F, T, In...><<<blocks, kThreads, 0, cuda::stream_of(launch.execution)>>>(
      function, problem, DividedGrid(launch.grid));
}

}  // namespace
}  // namespace toolkit

template <>
void cuda::run(const Launch& launch, const toolkit::MapProblem& problem) {
  toolkit::visit_choice(
      *problem.function, problem.dtype, [&]<class F, class T>(const F& f, std::type_identity<T>) {
        toolkit::launch_map<F, T>(f, launch, problem, typename F::template Inputs<T>{});
      });
  check(cudaGetLastError(), "launching an elementwise function");
}

}  // namespace matstack::detail
