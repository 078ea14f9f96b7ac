// Tests that run on each device. Those for the GPU have "cuda" in their names.
#pragma once

#include <gtest/gtest.h>
#include <matstack/matstack.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <ostream>
#include <string>
#include <vector>

namespace matstack {

inline void PrintTo(Device device, std::ostream* out) { *out << to_string(device); }
inline void PrintTo(DType dtype, std::ostream* out) { *out << to_string(dtype); }
inline void PrintTo(const Dims& dims, std::ostream* out) { *out << to_string(dims); }

}  // namespace matstack

namespace matstack::test {

using Doubles = std::vector<double>;
using Statuses = std::vector<std::int32_t>;

/// For SetUp(): skips the test if the device is absent, or fails it under MATSTACK_REQUIRE_CUDA=1.
void require(Device device);
std::string name_of(Device device);

class OnDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override { require(device()); }
  static Device device() { return GetParam(); }

  template <class T = double>
  static Tensor tensor(const std::vector<T>& values, const Dims& shape) {
    return {View(values.data(), shape), device()};
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare.
#define MATSTACK_TEST_ON_EACH_DEVICE(Suite)                                         \
  using Suite = OnDevice;                                                           \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(Device::cpu(), Device::cuda()), \
                           [](const auto& test) { return name_of(test.param); })
// NOLINTEND(bugprone-macro-parentheses)

void expect_near(const Tensor& tensor, const Doubles& expected);

/// Expects `call` to throw an Exception whose message has all the words.
template <class Exception>
void expect_error(const std::function<void()>& call, std::initializer_list<const char*> words) {
  try {
    call();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Exception& error) {
    for (const char* word : words) EXPECT_PRED_FORMAT2(testing::IsSubstring, word, error.what());
  }
}

}  // namespace matstack::test
