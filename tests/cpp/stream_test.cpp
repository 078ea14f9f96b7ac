// Work goes on the caller's CUDA stream.
#include "support/streams.h"

namespace matstack::test {

MATSTACK_TEST_ON_STREAMS;

TEST_P(Streams, OrderTheWorkWithoutWaitingForIt) {
  const Context context{.stream = stream};
  const Tensor a = tensor({2}, {1, 1});
  const Tensor later = tensor({4}, {1, 1});
  // Loading a kernel can wait for the device, so each runs once beforehand.
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  copy(a, Tensor(DType::float64, {1, 1}, device(), context), context);
  expect_near(inv(a, {.context = context}).value(), {0.5});

  pause();
  copy(later, a, context);
  const Result<Tensor> inverse = inv(a, {.context = context});
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  expect_near(inverse.value(), {0.25});
}

TEST_P(Streams, CaptureOurKernelsInAGraph) {
  const Tensor a = tensor({2, 0, 0, 2}, {2, 2});
  const Tensor b = tensor({4, 8}, {2});
  const Tensor x(DType::float64, {2}, device());
  const Tensor status(DType::int32, {}, device());

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  solve_into(a, b, x, status, {.context = {.stream = stream}});
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiateWithFlags(&runnable, graph, 0), cudaSuccess);

  copy(tensor({0, 4, 1, 0}, {2, 2}), a);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(runnable, stream), cudaSuccess);
  ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  expect_near(x, {8, 1});
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}

}  // namespace matstack::test
