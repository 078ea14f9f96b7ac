// The caller's own allocator and threads.
#include <map>
#include <mutex>
#include <thread>

#include "support/fixture.h"

namespace matstack::test {
namespace {

class TrackingAllocator : public Allocator {
 public:
  void* allocate(std::size_t bytes, Device device, void* /*stream*/) override {
    if (refusing) return nullptr;
    const Tensor block(DType::int32, {static_cast<std::int64_t>(bytes / 4 + 1)}, device);
    const std::lock_guard lock(mutex_);
    bytes_requested += bytes;
    return live.emplace(block.raw_data(), block).first->first;
  }

  void deallocate(void* data, std::size_t /*bytes*/, Device /*device*/,
                  void* /*stream*/) noexcept override {
    const std::lock_guard lock(mutex_);
    EXPECT_EQ(live.erase(data), 1U);
  }

  std::map<void*, Tensor> live;
  std::size_t bytes_requested = 0;
  bool refusing = false;

 private:
  std::mutex mutex_;
};

class ThreadPerWorker : public Executor {
 public:
  void run(int workers, const std::function<void()>& work) override {
    requests.push_back(workers);
    std::vector<std::thread> threads;
    threads.reserve(workers);
    for (int worker = 0; worker < workers; ++worker) threads.emplace_back(work);
    for (std::thread& thread : threads) thread.join();
  }

  std::vector<int> requests;
};

/// Enough work to be worth threads.
Doubles many_singular_values(const Context& context) {
  constexpr std::int64_t kCount = 20000;
  Doubles elements(kCount + 64);
  for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = static_cast<double>(i * i % 101);
  const View sliding_windows(elements.data(), {kCount, 8, 8}, {1, 8, 1});
  return svdvals(sliding_windows, {.context = context}).value().to_vector<double>();
}

}  // namespace

MATSTACK_TEST_ON_EACH_DEVICE(Allocators);

TEST_P(Allocators, SupplyResultsAndGetEverythingBack) {
  TrackingAllocator allocator;
  {
    const auto inverse = inv(tensor({2, 4}, {2, 1, 1}), {.context = {.allocator = &allocator}});
    expect_near(inverse.value(), {0.5, 0.25});
    EXPECT_TRUE(allocator.live.contains(inverse.unchecked().raw_data()));
    EXPECT_TRUE(allocator.live.contains(inverse.status().raw_data()));
  }
  EXPECT_TRUE(allocator.live.empty());
}

TEST_P(Allocators, SupplyScratchOrRefuseIt) {
  TrackingAllocator allocator;
  const MatmulOptions options{.context = {.allocator = &allocator}};
  const Tensor a = tensor({1, 2, 3, 4}, {2, 2});
  allocator.refusing = true;
  expect_error<OutOfMemoryError>([&] { matmul_into(a, a, a, options); }, {"matmul"});
  allocator.refusing = false;
  matmul_into(a, a, a, options);
  expect_near(a, {7, 10, 15, 22});
  EXPECT_TRUE(allocator.live.empty());
}

TEST(CpuScratch, DoesNotGrowWithTheBatch) {
  const auto bytes_for = [](std::int64_t count, std::int64_t n) {
    Doubles elements(count + n * n);
    for (std::size_t i = 0; i < elements.size(); ++i)
      elements[i] = static_cast<double>(i * i % 101);
    const Tensor values(DType::float64, {count, n});
    const Tensor status(DType::int32, {count});
    TrackingAllocator allocator;
    svdvals_into(View(elements.data(), {count, n, n}, {1, n, 1}), values, status,
                 {.context = {.threads = 1, .allocator = &allocator}});
    return allocator.bytes_requested;
  };
  for (const std::int64_t n : {50, 70}) {
    EXPECT_GT(bytes_for(8, n), 0U);
    EXPECT_EQ(bytes_for(40, n), bytes_for(8, n));
  }
}

TEST(Threads, ComeFromTheCallersExecutor) {
  ThreadPerWorker executor;
  const Doubles alone = many_singular_values({.threads = 1, .executor = &executor});
  EXPECT_EQ(executor.requests, std::vector<int>{});
  EXPECT_EQ(many_singular_values({.threads = 3, .executor = &executor}), alone);
  EXPECT_EQ(executor.requests, std::vector<int>{3});
}

TEST(Threads, HaveAProcessWideLimit) {
  const int before = get_num_threads();
  ThreadPerWorker executor;
  set_num_threads(5);
  many_singular_values({.executor = &executor});
  EXPECT_EQ(executor.requests, std::vector<int>{5});
  EXPECT_THROW(set_num_threads(0), ArgumentError);
  set_num_threads(before);
}

}  // namespace matstack::test
