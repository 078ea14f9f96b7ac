// The per-core route of every problem that follows from the SVD.
#include "cpu/per_core/from_svd.h"

#include "cpu/per_core/driver.h"
#include "kernels/problems.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

template <class Problem>
struct FromSvd {
  template <class T>
  class Kernel {
   public:
    Kernel(const Problem& problem, int group, Arena& arena)
        : svd_(lay_out(Steps::input(problem), group, arena)),
          scratch_(PaddedMatrix<T>::allocate(
              arena, Steps::kWithVectors ? extent(problem.a.cols) : 0, extent(problem.a.cols))),
          steps_(problem, LaneSvd<T>(svd_), arena) {}

    void reduce(const BatchIndex& batch_index, const Problem& problem, int lane) {
      batch_index.load(svd_.input(lane), Steps::input(problem));
      svd_.reduce(lane);
    }
    void iterate(int count) { svd_.iterate(count); }

    void finish(const BatchIndex& batch_index, const Problem& problem, int lane) const {
      const Core<T> core{{}, batch_index, lane, scratch_};
      steps_.load(core, problem);
      steps_.finish(core, problem);
    }

   private:
    using Steps = typename KernelOf<Problem, T>::template StepsOver<LaneSvd<T>>;

    static SvdGroup<T> lay_out(const Operand& a, int group, Arena& arena) {
      const int cols = extent(a.cols);
      return {extent(a.rows), cols, Steps::kWithVectors ? cols : 0, group, arena};
    }

    SvdGroup<T> svd_;
    PaddedMatrix<T> scratch_;
    Steps steps_;
  };
};

/// The list names every problem, so the others get an empty plan, which nothing asks for.
template <class Problem>
cpu::Plan<Problem> plan_steps(const Problem& problem, DType dtype, std::int64_t most_per_item) {
  if constexpr (Traits<Problem>::kRoutes.from_svd) {
    return plan_groups<FromSvd<Problem>::template Kernel>(problem, dtype, most_per_item);
  } else {
    return {};
  }
}

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

#define MATSTACK_INSTANTIATE(family, Problem)                                \
  template <>                                                                \
  Plan<Problem> plan_from_svd<kThisSet>(const Problem& problem, DType dtype, \
                                        std::int64_t most_per_item) {        \
    return per_core::plan_steps(problem, dtype, most_per_item);              \
  }
MATSTACK_FOR_EACH_PROBLEM(MATSTACK_INSTANTIATE)

}  // namespace cpu
}  // namespace matstack::detail
