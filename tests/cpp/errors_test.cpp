// A wrong call names the function, the argument, what came and what was wanted.
#include "support/fixture.h"

namespace matstack::test {

MATSTACK_TEST_ON_EACH_DEVICE(Errors);

TEST_P(Errors, WrongShapes) {
  const auto empty = [](const Dims& shape) { return Tensor(DType::float32, shape, device()); };
  expect_error<ArgumentError>([&] { (void)inv(empty({2, 3})); }, {"inv: a", "(2, 3)", "square"});
  expect_error<ArgumentError>([&] { (void)svd(empty({3})); }, {"svd: a", "(3,)"});
  expect_error<ArgumentError>(
      [&] {
        (void)solve(empty({3, 3}), empty({4}));
      },
      {"solve: b", "(4,)", "(3,)"});
  expect_error<ArgumentError>(
      [&] {
        (void)matmul(empty({5, 2, 2}), empty({7, 2, 2}));
      },
      {"matmul: b", "(7, 2, 2)", "(5,)"});
}

TEST_P(Errors, WrongTypes) {
  const Tensor single(DType::float32, {2, 2}, device());
  expect_error<TypeError>([&] { (void)solve(single, Tensor(DType::float64, {2}, device())); },
                          {"solve: b", "float64", "float32"});
  expect_error<TypeError>(
      [&] {
        (void)det(Tensor(DType::int32, {2, 2}, device()));
      },
      {"det: a", "int32"});
}

TEST_P(Errors, TheCallAfterRunningOutOfMemoryWorks) {
  const Tensor two = tensor({2}, {1, 1});
  const View petabytes(two.data<double>(), {std::int64_t{1} << 50, 1, 1}, {0, 0, 0}, device());
  expect_error<OutOfMemoryError>([&] { (void)inv(petabytes); }, {"inv", "memory"});
  expect_near(inv(two).value(), {0.5});
}

TEST_P(Errors, DataNeverMovesUnasked) {
  const Tensor here = tensor({2}, {1, 1});
  const Device other = device().is_cuda() ? Device::cpu() : Device::cuda();
  const View there(here.data<double>(), {1, 1}, other);
  expect_error<ArgumentError>([&] { (void)matmul(here, there); }, {"matmul: b", "cpu", "cuda"});
}

TEST(AbsentDevices, SayWhatToDo) {
  const char* advice = get_config().built_with_cuda ? "driver" : "MATSTACK_CUDA=ON";
  expect_error<ArgumentError>(
      [] { Tensor(DType::float32, {1}, Device::cuda(cuda_device_count())); }, {advice});
}

}  // namespace matstack::test
