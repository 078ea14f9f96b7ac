// cudaSetDevice cannot be undone: going back to device 0, the default of a thread that never chose
// one, makes a context there of some 500 MB. The driver's stack of contexts leaves no such trace.
#include <cuda.h>
#include <dlfcn.h>

#include <map>
#include <mutex>
#include <string>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "matstack/error.h"

namespace matstack::detail::cuda {
namespace {

void* find_in_driver(const char* name) {
  // The runtime has loaded it by now. Linking it would stop programs from starting without one.
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* const function = driver != nullptr ? dlsym(driver, name) : nullptr;
  if (function == nullptr) throw Error(std::string("the CUDA driver has no function ") + name);
  return function;
}

#define MATSTACK_DRIVER(name) reinterpret_cast<decltype(&(name))>(find_in_driver(#name))

struct Driver {
  decltype(&cuDeviceGet) get_device = MATSTACK_DRIVER(cuDeviceGet);
  decltype(&cuDevicePrimaryCtxRetain) retain = MATSTACK_DRIVER(cuDevicePrimaryCtxRetain);
  decltype(&cuCtxPushCurrent_v2) push = MATSTACK_DRIVER(cuCtxPushCurrent_v2);
  decltype(&cuCtxPopCurrent_v2) pop = MATSTACK_DRIVER(cuCtxPopCurrent_v2);
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

/// The driver numbers its errors as the runtime does.
void check_choice(CUresult result) {
  check(static_cast<cudaError_t>(result), "choosing the device");
}

/// The context that the runtime uses for the device. It is kept for good, as the runtime keeps it.
CUcontext primary_context(Device device) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, CUcontext>;  // Tensors may be freed at exit.
  const std::lock_guard lock(mutex);
  if (const auto found = contexts.find(device.index()); found != contexts.end())
    return found->second;
  CUdevice handle = 0;
  CUcontext context = nullptr;
  check_choice(driver().get_device(&handle, device.index()));
  check_choice(driver().retain(&context, handle));
  return contexts[device.index()] = context;
}

}  // namespace

DeviceScope::DeviceScope(Device device) {
  int current = 0;
  check(cudaGetDevice(&current), "reading the current device");
  if (current == device.index()) return;
  check_choice(driver().push(primary_context(device)));
  pushed_ = true;
}

DeviceScope::~DeviceScope() {
  CUcontext popped = nullptr;
  if (pushed_) driver().pop(&popped);
}

}  // namespace matstack::detail::cuda
