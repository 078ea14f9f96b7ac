// Calls from many threads at once, which also compete for the library's own.
#include <latch>
#include <random>
#include <thread>
#include <utility>

#include "support/fixture.h"

namespace matstack::test {
namespace {

constexpr int kThreads = 16;

void on_each_thread(const std::function<void(int thread)>& work) {
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      work(thread);
    });
  }
}

/// Either triangle stands for a positive definite matrix.
Doubles dominant_matrices(std::int64_t count, std::int64_t n) {
  std::mt19937 generator;
  std::uniform_real_distribution<double> uniform(-1, 1);
  Doubles elements(count * n * n);
  for (std::int64_t i = 0; i < count * n * n; ++i) {
    const bool on_diagonal = i % (n * n) % (n + 1) == 0;
    elements[i] = uniform(generator) + (on_diagonal ? 2.0 * static_cast<double>(n) : 0);
  }
  return elements;
}

using Function = Tensor (*)(const View&, const Context&);

constexpr Function kFunctions[] = {
    [](const View& a, const Context& c) -> Tensor { return matmul(a, a, {.context = c}); },
    [](const View& a, const Context& c) -> Tensor { return inv(a, {.context = c}).value(); },
    [](const View& a, const Context& c) -> Tensor { return cholesky(a, {.context = c}).value(); },
    [](const View& a, const Context& c) -> Tensor { return qr(a, {.context = c}).r; },
    [](const View& a, const Context& c) -> Tensor { return svdvals(a, {.context = c}).value(); },
    [](const View& a, const Context& c) -> Tensor { return pinv(a, {.context = c}).value(); },
    [](const View& a, const Context& c) -> Tensor { return polar(a, {.context = c}).value().p; },
    [](const View& a, const Context& c) -> Tensor { return eigvalsh(a, {.context = c}).value(); },
};

}  // namespace

MATSTACK_TEST_ON_EACH_DEVICE(ManyThreads);

TEST_P(ManyThreads, GetWhatOneThreadGets) {
  constexpr std::pair<std::int64_t, std::int64_t> kCountsAndSizes[] = {
      {1500, 3}, {40, 12}, {3, 40}};
  constexpr int kCount = std::size(kFunctions);
  for (const auto& [count, n] : kCountsAndSizes) {
    const Tensor a = tensor(dominant_matrices(count, n), {count, n, n});
    std::vector<Tensor> results(kThreads, a);
    on_each_thread([&](int thread) {
      results[thread] = kFunctions[thread % kCount](a, {.threads = 2 + thread / kCount});
    });
    for (int thread = 0; thread < kThreads; ++thread) {
      SCOPED_TRACE(testing::Message() << "size " << n << ", thread " << thread);
      const Doubles expected = kFunctions[thread % kCount](a, {.threads = 1}).to_vector<double>();
      const Doubles got = results[thread].to_vector<double>();
      ASSERT_EQ(got.size(), expected.size());
      for (std::size_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got[i], expected[i], 1e-9);
    }
  }
}

TEST_P(ManyThreads, EachGetTheirOwnFailure) {
  constexpr std::int64_t kCount = 20000;
  on_each_thread([](int thread) {
    Doubles elements(kCount, 2);
    elements[thread] = 0;
    Statuses expected(kCount, 0);
    expected[thread] = 1;
    const auto inverse = inv(tensor(elements, {kCount, 1, 1}), {.context = {.threads = 3}});
    EXPECT_EQ(inverse.status().to_vector<std::int32_t>(), expected);
    EXPECT_THROW((void)inverse.value(), LinAlgError);
  });
}

TEST_P(ManyThreads, CanShareAResultAndChangeTheLimit) {
  const int before = get_num_threads();
  const auto shared = inv(tensor({2, 4}, {2, 1, 1}));
  const Tensor a = tensor(Doubles(20000, 2), {20000, 1, 1});
  on_each_thread([&](int thread) {
    set_num_threads(1 + thread % 5);
    expect_near(shared.value(), {0.5, 0.25});
    EXPECT_EQ(inv(a).value().to_vector<double>(), Doubles(20000, 0.5));
  });
  set_num_threads(before);
}

}  // namespace matstack::test
