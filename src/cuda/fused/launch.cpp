// Runs a pass as one generated kernel.
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <string>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "cuda/fused/nvrtc.h"
#include "cuda/limits.h"
#include "fusion/cuda_source.h"
#include "fusion/device/arguments.h"

namespace matstack::detail::cuda {
namespace {

void* find_in_driver(const char* name) {
  // The runtime has loaded it by now.
  void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw fusion::Unavailable(std::string("the CUDA driver lacks ") + name);
  return function;
}

#define MATSTACK_DRIVER(name) reinterpret_cast<decltype(&(name))>(find_in_driver(#name))

struct Driver {
  decltype(&cuCtxGetCurrent) current_context = MATSTACK_DRIVER(cuCtxGetCurrent);
  decltype(&cuLibraryLoadData) load = MATSTACK_DRIVER(cuLibraryLoadData);
  decltype(&cuLibraryGetKernel) find_kernel = MATSTACK_DRIVER(cuLibraryGetKernel);
  decltype(&cuLaunchKernel) launch = MATSTACK_DRIVER(cuLaunchKernel);
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

/// The driver numbers its errors as the runtime does.
void check_driver(CUresult result, const char* doing) {
  check(static_cast<cudaError_t>(result), doing);
}

/// It is never unloaded, since a captured graph may hold it for longer than anything here.
struct LoadedKernel {
  /// If it is not empty, there is no kernel.
  std::string why_absent;
  CUkernel kernel = nullptr;
  int threads_per_block = 0;
  int members_per_block = 0;
  int shared_bytes = 0;
};

LoadedKernel load_kernel(const fusion::Program& program, const std::string& layouts,
                         int compute_capability) {
  try {
    const fusion::KernelSource source = fusion::write_kernel(program, layouts);
    const std::string code = machine_code_for(source.text, compute_capability);
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    check_driver(driver().load(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
                 "loading a fused kernel");
    check_driver(driver().find_kernel(&kernel, library, fusion::kKernelName),
                 "loading a fused kernel");
    return {"", kernel, source.threads_per_block, source.members_per_block(), source.shared_bytes};
  } catch (const fusion::Unavailable& error) {
    return {error.what()};
  }
}

Place place_of(const fusion::Binding& binding) {
  const Operand& x = binding.operand;
  Place place{x.data, {}, x.row_stride, x.col_stride, x.imag_offset, binding.round_stride};
  std::ranges::copy(x.batch_strides, place.batch_strides);
  for (int part = 0; binding.is_number && part < 2; ++part) {
    place.batch_strides[part] = std::bit_cast<std::int64_t>(binding.number[part]);
  }
  return place;
}

}  // namespace

void run(const Launch& launch, const fusion::Pass& pass) {
  // The runtime gives a thread its context at first use, but the driver does not.
  CUcontext context = nullptr;
  check_driver(driver().current_context(&context), "reading the current context");
  if (context == nullptr)
    check(cudaSetDevice(launch.execution.device.index()), "choosing the device");

  const int capability = limits_of(launch.execution.device).compute_capability;
  const std::string layouts = fusion::layouts_of(pass, launch.grid);
  const auto& loaded = pass.compiled.find<LoadedKernel>(std::to_string(capability) + layouts, [&] {
    return load_kernel(pass.compiled.program(), layouts, capability);
  });
  if (!loaded.why_absent.empty()) throw fusion::Unavailable(loaded.why_absent);

  Arguments<kMostPorts> arguments{launch.grid,
                                  pass.rounds,
                                  pass.status.error_flag,
                                  place_of({pass.status}),
                                  place_of({pass.steps}),
                                  {}};
  std::ranges::transform(
      pass.outputs, std::ranges::transform(pass.inputs, arguments.ports, place_of).out, place_of);
  const std::int64_t blocks = (launch.grid.count - 1) / loaded.members_per_block + 1;
  if (blocks > std::numeric_limits<int>::max()) {
    throw fusion::Unavailable("the batch needs more blocks than one launch has");
  }
  void* parameters[] = {&arguments};
  check_driver(
      driver().launch(reinterpret_cast<CUfunction>(loaded.kernel), static_cast<unsigned>(blocks), 1,
                      1, loaded.threads_per_block, 1, 1, loaded.shared_bytes,
                      stream_of(launch.execution), parameters, nullptr),
      "launching a fused kernel");
}

}  // namespace matstack::detail::cuda
