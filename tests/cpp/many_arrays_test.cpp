// A call, and a launch, take any number of arrays.
#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "frontend/slicer.h"
#include "matstack/error.h"
#include "ops/spec.h"

namespace matstack::detail {
namespace {

/// Gives out 1×1 float64 matrices, at the addresses in `results`. It has no options.
class ScalarCaller final : public ops::SpecCaller {
 public:
  std::vector<double*> results;

  Array output(const OutputRequest& request) override {
    return Array::contiguous(results.at(given_++), request.dtype, request.shape, request.device);
  }
  std::optional<Array> status(const OutputRequest&, const FailureText&) override { return {}; }

  [[nodiscard]] const Context& context() const override { return context_; }
  [[nodiscard]] bool flag(const char* name) const override { throw Error(name); }
  [[nodiscard]] std::int64_t integer(const char* name) const override { throw Error(name); }
  [[nodiscard]] std::optional<double> optional_real(const char* name) const override {
    throw Error(name);
  }
  [[nodiscard]] std::size_t choice(const char* name, std::span<const char* const>) const override {
    throw Error(name);
  }

 private:
  Context context_;
  std::size_t given_ = 0;
};

using Ten = std::array<double, 10>;

void reverse(Ten& from, const std::vector<double*>& to, std::size_t count = 10) {
  ScalarCaller caller;
  caller.results = to;
  for (std::size_t i = 0; i < count; ++i) {
    caller.add_input(Array::contiguous(&from[i], DType::float64, {1, 1}, Device::cpu()));
  }
  ops::find_spec("reverse_ten").run(caller);
}

std::vector<double*> addresses(Ten& values) {
  std::vector<double*> result;
  for (double& value : values) result.push_back(&value);
  return result;
}

TEST(ManyArrays, EachResultMayOverlapAnInput) {
  Ten values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  reverse(values, addresses(values));
  EXPECT_EQ(values, (Ten{9, 8, 7, 6, 5, 4, 3, 2, 1, 0}));
}

TEST(ManyArrays, TheLastResultMayNotOverlapTheFirst) {
  Ten inputs{}, results{};
  std::vector<double*> to = addresses(results);
  to.back() = to.front();
  EXPECT_THROW(reverse(inputs, to), ArgumentError);
}

TEST(ManyArrays, TooFewInputsAreRefused) {
  Ten inputs{}, results{};
  EXPECT_THROW(reverse(inputs, addresses(results), 9), ArgumentError);
}

TEST(ManyArrays, TheTwelfthArrayOfALaunchKeepsItsAxesApart) {
  std::array<double, 6> memory{};
  std::vector<Array> arrays(
      11, Array::contiguous(memory.data(), DType::float64, {2, 3, 1, 1}, Device::cpu()));
  arrays.push_back(Array::contiguous(memory.data(), DType::float64, {3, 1, 1}, Device::cpu()));

  Slicer at;
  for (const Array& array : arrays) at(array);
  ASSERT_TRUE(at.next_slice());
  ASSERT_EQ(at.grid().rank, 2);
  for (const Array& array : arrays) {
    const Operand operand = at(array);
    EXPECT_EQ(operand.batch_strides[0], array.rank() == 4 ? 3 : 0);
    EXPECT_EQ(operand.batch_strides[1], 1);
  }
  EXPECT_FALSE(at.next_slice());
}

}  // namespace
}  // namespace matstack::detail
