// Each engine's work goes on the caller's CUDA stream.
#include "support/streams.h"

#include "toolkit/dense.h"

namespace matstack::test {

MATSTACK_TEST_ON_STREAMS;

TEST_P(Streams, OrderEveryEngine) {
  const Context context{.stream = stream};
  const Tensor a = zeros({100'000}, {.context = context, .device = device()});
  const auto results = [&] {
    const Tensor lines = reshape(a, {-1, 1000});
    return std::vector{sum(a, {context}), cumulative_sum(a, {context}),
                       cumulative_sum(lines, {context}),
                       cumulative_sum(reshape(a, {-1, 4}), {context}), sort(lines, {context})};
  };
  // Loading a kernel can wait for the device, so each runs once beforehand.
  add_into(a, 1, a, {context});
  results();
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);

  pause();
  add_into(a, 1, a, {context});
  const std::vector<Tensor> queued = results();
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  Doubles last;
  for (const Tensor& result : queued) last.push_back(result.to_vector<double>().back());
  EXPECT_EQ(last, (Doubles{200'000, 200'000, 2000, 8, 2}));
}

}  // namespace matstack::test
