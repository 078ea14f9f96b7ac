// Applies a function to each element, a block at a time.
#include <algorithm>
#include <utility>

#include "cpu/parallel.h"
#include "toolkit/cpu/blocks.h"
#include "toolkit/problems.h"

namespace matstack::detail {
namespace toolkit {
namespace {

using Inputs = const void* const (&)[kMostInputs];

template <class F, class T, class... In, std::size_t... I>
void apply(const F& function, Inputs inputs, void* out, int count, Types<In...>,
           std::index_sequence<I...>) {
  using Result = ResultOf<F, T>;
  // All by value, or each store to a boolean might change them.
  const auto loop = [count, out = static_cast<Result*>(out)](const F f, const In*... in) {
    if constexpr (std::is_void_v<Result>) {
      for (int i = 0; i < count; ++i) f.template operator()<T>(in[i]...);
    } else {
      // A function whose rare cases stop it from vectorising may offer the common case alone.
      if constexpr (kIsComplex<T> && requires { F::has_shortcut(*in...); }) {
        int rare = 0;
        for (int i = 0; i < count; ++i) rare |= F::has_shortcut(in[i]...) ? 0 : 1;
        if (rare == 0) {
          MATSTACK_INDEPENDENT
          for (int i = 0; i < count; ++i) out[i] = F::shortcut(in[i]...);
          return;
        }
      }
      MATSTACK_INDEPENDENT
      for (int i = 0; i < count; ++i) out[i] = f.template operator()<T>(in[i]...);
    }
  };
  const auto run = [&] { loop(function, static_cast<const In*>(inputs[I])...); };
  if constexpr (F::kCost == Cost::memory) {
    vectorised(run);
  } else {
    run();
  }
}

struct BlockKernel {
  void (*run)(const void* function, Inputs inputs, void* out, int count);
  const void* function;
  double nanoseconds_per_element;
};

template <class F, class T, class... In>
BlockKernel kernel_for(const F& function, Types<In...>) {
  const auto run = [](const void* chosen, Inputs inputs, void* out, int count) {
    apply<F, T>(*static_cast<const F*>(chosen), inputs, out, count, Types<In...>{},
                std::index_sequence_for<In...>{});
  };
  return {run, &function, F::kCost == Cost::memory ? 0.05 * sizeof(T) : 10};
}

}  // namespace
}  // namespace toolkit

template <>
void cpu::run(const Launch& launch, const toolkit::MapProblem& problem) {
  using namespace toolkit;
  BlockKernel kernel{};
  visit_choice(*problem.function, problem.dtype,
               [&]<class F, class T>(const F& f, std::type_identity<T>) {
                 kernel = kernel_for<F, T>(f, typename F::template Inputs<T>{});
               });

  const Grid& grid = launch.grid;
  std::size_t widest = size_of(problem.out.dtype);
  for (const Elements& input : problem.inputs) widest = std::max(widest, size_of(input.dtype));
  const auto width = static_cast<int>(std::min<std::int64_t>(kBlockBytes / widest, grid.count));
  const Workload workload{.items = (grid.count - 1) / width + 1,
                          .nanoseconds_per_item = kernel.nanoseconds_per_element * width,
                          .scratch_bytes = (kMostInputs + 1) * kBlockBytes,
                          .max_threads = problem.out.operand.present() ? 0 : 1};
  parallel_for(
      launch.execution, workload, [&](std::int64_t begin, std::int64_t end, void* scratch) {
        const BlockAccess x(problem.inputs[0], grid, scratch, 0, width);
        const BlockAccess y(problem.inputs[1], grid, scratch, 1, width);
        const BlockAccess z(problem.inputs[2], grid, scratch, 2, width);
        const BlockAccess out(problem.out, grid, scratch, 3, width);
        for (std::int64_t first = begin * width; first < end * width; first += width) {
          const auto count = static_cast<int>(std::min<std::int64_t>(width, grid.count - first));
          const Block block{.line = first, .position = 0, .count = count, .across = true};
          out.write(block, [&](void* to) {
            kernel.run(kernel.function, {x.read(block), y.read(block), z.read(block)}, to, count);
          });
        }
      });
}

}  // namespace matstack::detail
