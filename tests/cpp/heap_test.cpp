// Small problems in the caller's arrays must be fit for a real-time loop.
#include <atomic>
#include <cstdlib>
#include <new>

#include "support/fixture.h"

namespace {

std::atomic<int> allocations{0};

void* counted(void* memory) {
  ++allocations;
  return memory != nullptr ? memory : throw std::bad_alloc();
}

}  // namespace

// These replace the whole test program's. The array and nothrow forms forward to them.
void* operator new(std::size_t bytes) { return counted(std::malloc(bytes + 1)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  const auto step = static_cast<std::size_t>(alignment);
  return counted(std::aligned_alloc(step, (bytes / step + 1) * step));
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
