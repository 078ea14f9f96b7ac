#include "c/context.h"

#include <string>

#include "c/errors.h"
#include "matstack/config.h"
#include "matstack/error.h"

namespace {

using matstack::ArgumentError;
using matstack::Device;
using matstack::detail::FunctionRef;
using matstack::detail::c::guarded;
using matstack::detail::c::UsersAllocator;

int change(const char* function, const void* context, FunctionRef<void()> work) {
  return guarded(function, [&] {
    if (context == nullptr) throw ArgumentError("context is null, expected an address");
    work();
  });
}

}  // namespace

const char* matstack_version() { return MATSTACK_VERSION; }

int matstack_cuda_device_count() {
  int count = 0;
  guarded("cuda_device_count", [&] { count = matstack::cuda_device_count(); });
  return count;
}

int matstack_context_create(matstack_context** context) {
  return change("context_create", static_cast<const void*>(context), [&] {
    *context = nullptr;
    *context = new matstack_context;
  });
}

void matstack_context_destroy(matstack_context* context) { delete context; }

int matstack_context_set_device(matstack_context* context, int device) {
  return change("context_set_device", context, [&] {
    if (device != MATSTACK_CPU && (device < 0 || device >= matstack::cuda_device_count())) {
      const std::string gpus =
          matstack::get_config().built_with_cuda
              ? "there are " + std::to_string(matstack::cuda_device_count()) + " CUDA devices"
              : "this matstack was built without CUDA";
      throw ArgumentError("device is " + std::to_string(device) +
                          ", expected MATSTACK_CPU or the index of a GPU, and " + gpus);
    }
    context->device = device == MATSTACK_CPU ? Device::cpu() : Device::cuda(device);
  });
}

int matstack_context_set_stream(matstack_context* context, void* stream) {
  return change("context_set_stream", context, [&] { context->settings.stream = stream; });
}

int matstack_context_set_threads(matstack_context* context, int threads) {
  return change("context_set_threads", context, [&] {
    if (threads < 0) {
      throw ArgumentError("threads is " + std::to_string(threads) + ", expected 0 or more");
    }
    context->settings.threads = threads;
  });
}

int matstack_context_set_allocator(matstack_context* context, UsersAllocator::Allocate allocate,
                                   UsersAllocator::Deallocate deallocate, void* user) {
  return change("context_set_allocator", context, [&] {
    if ((allocate == nullptr) != (deallocate == nullptr)) {
      throw ArgumentError("one of allocate and deallocate is null, expected both or neither");
    }
    context->settings.allocator =
        allocate == nullptr ? nullptr : &context->allocator.emplace(allocate, deallocate, user);
  });
}
