// What lies behind the C interface's opaque context.
#pragma once

#include <optional>

#include "matstack/c.h"
#include "matstack/context.h"

namespace matstack::detail::c {

class UsersAllocator final : public Allocator {
 public:
  using Allocate = void* (*)(void* user, std::size_t bytes, int device, void* stream);
  using Deallocate = void (*)(void* user, void* data, std::size_t bytes, int device, void* stream);

  UsersAllocator(Allocate allocate, Deallocate deallocate, void* user)
      : allocate_(allocate), deallocate_(deallocate), user_(user) {}

  void* allocate(std::size_t bytes, Device device, void* stream) override {
    return allocate_(user_, bytes, number_of(device), stream);
  }
  void deallocate(void* data, std::size_t bytes, Device device, void* stream) noexcept override {
    deallocate_(user_, data, bytes, number_of(device), stream);
  }

 private:
  static int number_of(Device device) { return device.is_cuda() ? device.index() : MATSTACK_CPU; }

  Allocate allocate_;
  Deallocate deallocate_;
  void* user_;
};

}  // namespace matstack::detail::c

struct matstack_context {
  matstack::Device device = matstack::Device::cpu();
  /// Its allocator is null, or the one below.
  matstack::Context settings;
  std::optional<matstack::detail::c::UsersAllocator> allocator;
};
