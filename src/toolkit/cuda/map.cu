// Applies a function to each element.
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

/// A thread's elements of one input. They lie a block's width apart.
template <class T, int Count>
struct Loaded {
  __device__ __forceinline__ Loaded(const Elements& from, const Grid& grid, std::int64_t first) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const std::int64_t at = first + i * kThreads;
      if (at < grid.count) values[i] = load<T>(from, line_offset(from, grid, at));
    }
  }

  T values[Count];
};

template <class F, class T, class... Inputs>
__device__ __forceinline__ void apply(const F& function, const Elements& out, const Grid& grid,
                                      std::int64_t first, const Inputs&... inputs) {
#pragma unroll
  for (int i = 0; i < kPerThread<F, T>; ++i) {
    const std::int64_t at = first + i * kThreads;
    if (at >= grid.count) break;
    if constexpr (std::is_void_v<ResultOf<F, T>>) {
      function.template operator()<T>(inputs.values[i]...);
    } else {
      store(out, line_offset(out, grid, at), function.template operator()<T>(inputs.values[i]...));
    }
  }
}

template <class F, class T, class... In, std::size_t... I>
__device__ __forceinline__ void load_and_apply(const F& function, const MapProblem& problem,
                                               const Grid& grid, std::int64_t first, Types<In...>,
                                               std::index_sequence<I...>) {
  apply<F, T>(function, problem.out, grid, first,
              Loaded<In, kPerThread<F, T>>(problem.inputs[I], grid, first)...);
}

template <class F, class T, class... In>
__global__ void __launch_bounds__(kThreads)
    map_elements(const F function, const __grid_constant__ MapProblem problem,
                 const __grid_constant__ Grid grid) {
  const std::int64_t first = std::int64_t{blockIdx.x} * kThreads * kPerThread<F, T> + threadIdx.x;
  load_and_apply<F, T>(function, problem, grid, first, Types<In...>{},
                       std::index_sequence_for<In...>{});
}

template <class F, class T, class... In>
void launch_map(const F& function, const Launch& launch, const MapProblem& problem, Types<In...>) {
  const auto blocks =
      static_cast<unsigned>(divide_up(launch.grid.count, kThreads * kPerThread<F, T>));
  map_elements<F, T, In...>
      <<<blocks, kThreads, 0, cuda::stream_of(launch.execution)>>>(function, problem, launch.grid);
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
