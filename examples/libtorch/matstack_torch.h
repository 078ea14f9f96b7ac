// A recipe to copy: matstack on libtorch's tensors, in place, on torch's stream and allocator.
// Define WITH_CUDA if your libtorch has CUDA.
#pragma once

#include <ATen/core/TensorBase.h>
#include <matstack/matstack.h>

#ifdef WITH_CUDA
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#endif

#include <new>

namespace matstack_torch {

inline matstack::DType dtype_of(const at::TensorBase& x) {
  switch (x.scalar_type()) {
    case at::kFloat:
      return matstack::DType::float32;
    case at::kDouble:
      return matstack::DType::float64;
    case at::kComplexFloat:
      return matstack::DType::complex64;
    case at::kComplexDouble:
      return matstack::DType::complex128;
    case at::kInt:
      return matstack::DType::int32;
    default:
      TORCH_CHECK_TYPE(false, "matstack does not take tensors of type ", x.scalar_type());
  }
}

inline matstack::Device device_of(const at::TensorBase& x) {
  TORCH_CHECK(x.is_cpu() || x.is_cuda(), "matstack does not take tensors on ", x.device());
  return x.is_cuda() ? matstack::Device::cuda(x.get_device()) : matstack::Device::cpu();
}

/// It reads a lazy conjugate in place. Autograd sees nothing that is done with a view.
inline matstack::View view_of(const at::TensorBase& x) {
  TORCH_CHECK(!x.is_neg(), "this tensor is lazily negated, so call resolve_neg() first");
  const matstack::Device device = device_of(x);
  const matstack::View view(x.const_data_ptr(), dtype_of(x), x.sizes(), x.strides(), device);
  return x.is_conj() ? view.conjugated() : view;
}

inline matstack::MutableView mutable_view_of(const at::TensorBase& x) {
  TORCH_CHECK(!x.is_conj() && !x.is_neg(), "an output cannot be lazily conjugated or negated");
  const matstack::Device device = device_of(x);
  return {x.mutable_data_ptr(), dtype_of(x), x.sizes(), x.strides(), device};
}

#ifdef WITH_CUDA
/// Shares torch's cache, which orders the reuse of a block by its stream, as matstack asks.
class CachingAllocator final : public matstack::Allocator {
 public:
  void* allocate(std::size_t bytes, matstack::Device device, void* stream) override {
    if (!device.is_cuda()) return ::operator new(bytes, std::nothrow);
    const c10::cuda::CUDAGuard guard(static_cast<c10::DeviceIndex>(device.index()));
    return c10::cuda::CUDACachingAllocator::raw_alloc_with_stream(
        bytes, static_cast<cudaStream_t>(stream));
  }

  void deallocate(void* data, std::size_t /*bytes*/, matstack::Device device,
                  void* /*stream*/) noexcept override {
    device.is_cuda() ? c10::cuda::CUDACachingAllocator::raw_delete(data) : ::operator delete(data);
  }
};
#endif

/// For a call on the device of `x`. Make one for each call, as the current stream may change.
inline matstack::Context context_for(const at::TensorBase& x) {
#ifdef WITH_CUDA
  static CachingAllocator allocator;
  if (x.is_cuda()) {
    return {.stream = c10::cuda::getCurrentCUDAStream(x.get_device()).stream(),
            .allocator = &allocator};
  }
#endif
  TORCH_CHECK(x.is_cpu(), "a tensor is on ", x.device(), ", so define WITH_CUDA");
  return {};
}

}  // namespace matstack_torch
