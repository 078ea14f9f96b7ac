#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(AllReduces);

Value combine(Reduction reduction, Value x, Value y) {
  if (reduction == Reduction::sum) return x + y;
  if (reduction == Reduction::prod) return x * y;
  return (x.real() < y.real()) == (reduction == Reduction::min) ? x : y;
}

TEST_P(AllReduces, EachTypeAndReduction) {
  // Every GPU takes part, which may be just one.
  const int ranks = device().is_cuda() ? cuda_device_count() : 3;
  for (const DType dtype : kEveryDType) {
    for (const Reduction reduction :
         {Reduction::sum, Reduction::prod, Reduction::min, Reduction::max}) {
      if (dtype == DType::boolean || (is_complex(dtype) && reduction != Reduction::sum)) continue;
      std::vector<Tensor> arrays;
      Values expected;
      for (int rank = 0; rank < ranks; ++rank) {
        const Device place = device().is_cuda() ? Device::cuda(rank) : device();
        const bool is_strided = (rank + static_cast<int>(reduction)) % 2 == 1;
        arrays.push_back(is_strided ? transpose(small_numbers(dtype, {7, 5}, place))
                                    : small_numbers(dtype, {5, 7}, place));
        const Values own = values_of(arrays.back());
        if (rank == 0) expected = own;
        for (std::size_t i = 0; rank > 0 && i < own.size(); ++i)
          expected[i] = combine(reduction, expected[i], own[i]);
      }
      all_reduce({arrays.begin(), arrays.end()}, {.reduction = reduction});
      for (const Tensor& array : arrays) {
        EXPECT_TRUE(holds(array, {5, 7}, expected, ranks * epsilon_of(dtype)))
            << to_string(dtype) << ' ' << static_cast<int>(reduction);
      }
    }
  }
}

TEST_P(AllReduces, Misuse) {
  const Tensor a = ones({2}, {.device = device()});
  const auto reducing = [](const std::vector<Tensor>& arrays,
                           const AllReduceOptions& options = {}) {
    return [=] { all_reduce({arrays.begin(), arrays.end()}, options); };
  };
  EXPECT_NO_THROW(reducing({})());
  expect_error<ArgumentError>(reducing({a, ones({3})}), {"all_reduce: array 1", "(2,)"});
  expect_error<TypeError>(reducing({a, cast(a, DType::float32)}), {"array 1", "float64"});
  expect_error<TypeError>(reducing({a > 0}), {"array 0", "bool"});
  expect_error<TypeError>(reducing({cast(a, DType::complex64)}, {.reduction = Reduction::prod}),
                          {"array 0", "complex64"});
  expect_error<ArgumentError>(reducing({a}, {.streams = {nullptr, nullptr}}), {"2 streams"});
  expect_error<ArgumentError>(reducing({a, a}), {"array 1", "array 0", "of its own"});
  if (device().is_cuda()) expect_error<ArgumentError>(reducing({a, ones({2})}), {"all on the CPU"});
}

}  // namespace
}  // namespace matstack::test
