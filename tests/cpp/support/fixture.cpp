#include "support/fixture.h"

#include <cstdlib>
#include <string_view>

namespace matstack::test {

void require(Device device) {
  if (!device.is_cuda() || cuda_device_count() > 0) return;
  const char* required = std::getenv("MATSTACK_REQUIRE_CUDA");
  if (required != nullptr && std::string_view(required) == "1") {
    FAIL() << "MATSTACK_REQUIRE_CUDA is set, but there is no CUDA device";
  }
  GTEST_SKIP() << "no CUDA device";
}

std::string name_of(Device device) { return device.is_cuda() ? "cuda" : "cpu"; }

void expect_near(const Tensor& tensor, const Doubles& expected) {
  const Doubles values = tensor.to_vector<double>();
  ASSERT_EQ(values.size(), expected.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_NEAR(values[i], expected[i], 1e-13) << "element " << i;
  }
}

}  // namespace matstack::test
