// Solves a stack of systems that libtorch holds, on each device, and checks the recipe as it goes.
#include <ATen/ops/empty.h>
#include <ATen/ops/randn.h>

#include <iostream>

#include "matstack_torch.h"

namespace {

using matstack_torch::context_for;
using matstack_torch::mutable_view_of;
using matstack_torch::view_of;

/// It waits only to look at the status.
at::Tensor solve(const at::Tensor& a, const at::Tensor& b) {
  at::Tensor x = at::empty(b.sizes(), b.options());
  const at::Tensor status = at::empty({a.size(0)}, a.options().dtype(at::kInt));
  const matstack::Context context = context_for(a);
  matstack::solve_into(view_of(a), view_of(b), mutable_view_of(x), mutable_view_of(status),
                       {.context = context});
  matstack::check_status(view_of(status), context);
  return x;
}

void solve_each_type(at::Device device) {
  for (const auto dtype : {at::kFloat, at::kDouble, at::kComplexFloat, at::kComplexDouble}) {
    const auto options = at::device(device).dtype(dtype);
    // Neither the lazy adjoint nor the broadcast is copied.
    const at::Tensor a = at::randn({100, 6, 6}, options).mH();
    const at::Tensor b = at::randn({6, 2}, options).expand({100, 6, 2});
    const at::Tensor x = solve(a, b);
    const auto error = a.matmul(x)
                           .sub(b)
                           .norm(2, {1, 2})
                           .div(a.norm(2, {1, 2}).mul(x.norm(2, {1, 2})))
                           .max()
                           .item<double>();
    const bool is_single = dtype == at::kFloat || dtype == at::kComplexFloat;
    TORCH_CHECK(error < 30 * 6 * (is_single ? 0x1p-23 : 0x1p-52), "the backward error is ", error);
    std::cout << device << ' ' << dtype << ": backward error " << error << '\n';
  }
}

#ifdef WITH_CUDA
void solve_on_a_side_stream() {
  const c10::cuda::CUDAStream stream = c10::cuda::getStreamFromPool();
  const c10::cuda::CUDAStreamGuard guard(stream);
  solve_each_type(at::kCUDA);

  const at::Tensor a = at::randn({1000, 6, 6}, at::kCUDA);
  TORCH_CHECK(context_for(a).stream == stream.stream());
  const auto in_use = [] {
    return c10::cuda::CUDACachingAllocator::getDeviceStats(0).allocated_bytes[0].current;
  };
  const auto before = in_use();
  {
    const auto inverse = matstack::inv(view_of(a), {.context = context_for(a)});
    TORCH_CHECK(in_use() >= before + static_cast<std::int64_t>(a.nbytes()));
  }
  TORCH_CHECK(in_use() == before);
  std::cout << "cuda: on torch's stream and allocator\n";
}
#endif

}  // namespace

int main() {
  solve_each_type(at::kCPU);
#ifdef WITH_CUDA
  if (matstack::cuda_device_count() > 0) {
    solve_on_a_side_stream();
  } else {
    std::cout << "no CUDA device\n";
  }
#endif
}
