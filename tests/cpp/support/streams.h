// Tests that have a CUDA stream of their own.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <thread>

#include "support/fixture.h"

namespace matstack::test {

class Streams : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    // Not ordered with the default stream, so work that strays there runs too early.
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  }

  void TearDown() override {
    if (stream != nullptr) cudaStreamDestroy(stream);
  }

  /// Holds up the stream for a second.
  void pause() const {
    const auto sleep = [](void* /*unused*/) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
    };
    ASSERT_EQ(cudaLaunchHostFunc(stream, sleep, nullptr), cudaSuccess);
  }

  cudaStream_t stream = nullptr;
};

#define MATSTACK_TEST_ON_STREAMS                                       \
  INSTANTIATE_TEST_SUITE_P(, Streams, testing::Values(Device::cuda()), \
                           [](const auto& test) { return name_of(test.param); })

}  // namespace matstack::test
