// Small problems in the caller's arrays must be fit for a real-time loop.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "support/fixture.h"

namespace {

std::atomic<int> allocations{0};

/// Of exactly this size, so that AddressSanitizer sees any access past the end.
void* allocate(std::size_t bytes, std::align_val_t alignment = std::align_val_t{16}) noexcept {
  ++allocations;
  void* memory = nullptr;
  const std::size_t step = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  return posix_memalign(&memory, step, bytes) == 0 ? memory : nullptr;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

}  // namespace

// These replace the whole test program's. A sanitizer's nothrow forms would not forward to them.
void* operator new(std::size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return or_throw(allocate(bytes, alignment));
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  return allocate(bytes, alignment);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace matstack::test {

TEST(Heap, IsUntouchedBySolveInto) {
  const Doubles elements{0, 0, 1, 0, 2, 0, 4, 0, 0};
  const Doubles right{3, 4, 4};
  const View a(elements.data(), {3, 3});
  const View b(right.data(), {3});
  const Tensor x(DType::float64, {3});
  const Tensor status(DType::int32, {});

  // The first call may set things up. It also shows that allocations are counted.
  allocations = 0;
  (void)solve(a, b);
  EXPECT_GT(allocations.exchange(0), 0);
  solve_into(a, b, x, status);
  EXPECT_EQ(allocations.exchange(0), 0);
  expect_near(x, {1, 2, 3});
}

}  // namespace matstack::test
