#include <algorithm>

#include "cuda/check.h"
#include "toolkit/sparse/for_each_row.h"
#include "toolkit/sparse/row_steps.h"

namespace matstack::detail::toolkit {
namespace {

constexpr int kThreads = 128;
constexpr std::int64_t kMostBlocks = 1 << 16;

template <class Step>
__global__ void run_step(std::int64_t rows, Step step) {
  const std::int64_t stride = std::int64_t{gridDim.x} * kThreads;
  for (std::int64_t row = std::int64_t{blockIdx.x} * kThreads + threadIdx.x; row < rows;
       row += stride) {
    step(row);
  }
}

}  // namespace

template <class Step>
void launch_for_each_row(const Execution& execution, std::int64_t rows, const Step& step) {
  const cuda::DeviceScope scope(execution.device);
  const auto blocks = static_cast<unsigned>(std::min((rows - 1) / kThreads + 1, kMostBlocks));
  run_step<<<blocks, kThreads, 0, cuda::stream_of(execution)>>>(rows, step);
  cuda::check(cudaGetLastError(), "launching a pass over a sparse matrix");
}

#define MATSTACK_STEP(Step) \
  template void launch_for_each_row(const Execution&, std::int64_t, const Step&)
#define MATSTACK_TYPED_STEP(Step)      \
  MATSTACK_STEP(Step<float>);          \
  MATSTACK_STEP(Step<double>);         \
  MATSTACK_STEP(Step<Complex<float>>); \
  MATSTACK_STEP(Step<Complex<double>>)

MATSTACK_STEP(NumberEntries);
MATSTACK_STEP(CountColumns);
MATSTACK_TYPED_STEP(SumDuplicates);
MATSTACK_TYPED_STEP(CountNonzeros);
MATSTACK_TYPED_STEP(CompressRow);
MATSTACK_TYPED_STEP(ExpandRow);
MATSTACK_TYPED_STEP(SumRow);

}  // namespace matstack::detail::toolkit
