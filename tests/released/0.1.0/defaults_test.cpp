// What the manual of release 0.1.0 lists and its pins left out. This file never changes.
#include <gtest/gtest.h>
#include <matstack/toolkit.h>

#include "support/pins.h"

namespace matstack::test {
namespace {

static_assert(requires(const SparseMatrix sparse, const VariableInfo info) {
  { sparse.device() } -> Gives<Device>;
  { info.name } -> Gives<std::string>;
  { info.shape } -> Gives<Dims>;
  { info.is_sparse } -> Gives<bool>;
});

TEST(PublicApi, TheFieldsOfListOptionsAndRange) {
  EXPECT_TRUE(begins_with<ListOptions>());
  const Range all;
  EXPECT_TRUE(!all.start && !all.stop && all.step == 1);
  const Range by_position{2, 3, 4};
  EXPECT_TRUE(by_position.start == 2 && by_position.stop == 3 && by_position.step == 4);
}

TEST(PublicApi, DefaultArguments) {
  const auto values = [](const View& a) { return cast(a, DType::float64).to_vector<double>(); };
  EXPECT_EQ(Generator(7).drawn(), 0U);
  EXPECT_EQ(values(Generator(7).uniform({3})), values(Generator(7).uniform({3}, 0, 1)));
  EXPECT_EQ(values(Generator(7).normal({3})), values(Generator(7).normal({3}, 0, 1)));
  EXPECT_EQ(values(Generator(7).gamma({3}, 2)), values(Generator(7).gamma({3}, 2, 1)));
  EXPECT_EQ(values(diagonal(tensor({{1.0, 2.0}, {3.0, 4.0}}))), (std::vector{1.0, 4.0}));
  EXPECT_EQ(zeros({1}).dtype(), DType::float64);
  EXPECT_EQ(Tensor(DType::float32, {1}).device(), Device::cpu());
}

}  // namespace
}  // namespace matstack::test
