#include "sweep/sweep.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <sstream>
#include <utility>

namespace matstack::test {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

namespace {

/// From a list such as "3x3 65x7", for a tool that is too slow for all the shapes.
std::vector<std::pair<Index, Index>> chosen_shapes() {
  const char* const text = std::getenv("MATSTACK_SWEEP_SHAPES");
  std::istringstream list(text != nullptr ? text : "");
  std::vector<std::pair<Index, Index>> shapes;
  char by = 0;
  for (Index rows = 0, cols = 0; list >> rows >> by >> cols;) shapes.emplace_back(rows, cols);
  return shapes;
}

}  // namespace

void Sweep::for_square_sizes(const std::function<void(Index n)>& check) {
  for (const auto& shape : chosen_shapes()) {
    const Index n = shape.first;
    if (n == shape.second) run_case(n, n, false, [&] { check(n); });
  }
  if (!chosen_shapes().empty()) return;
  for (const Index n : {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17, 21, 24, 25, 32, 33, 56, 66}) {
    run_case(n, n, false, [&] { check(n); });
  }
  for (const Index n : {2, 3, 8, 13, 32, 33}) run_case(n, n, true, [&] { check(n); });
}

void Sweep::for_all_sizes(const std::function<void(Index rows, Index cols)>& check) {
  for (const auto& shape : chosen_shapes()) {
    run_case(shape.first, shape.second, false, [&] { check(shape.first, shape.second); });
  }
  if (!chosen_shapes().empty()) return;
  for_square_sizes([&](Index n) { check(n, n); });
  constexpr std::pair<Index, Index> kTall[] = {{3, 1},  {3, 2},  {8, 4},   {9, 5},
                                               {32, 9}, {65, 7}, {128, 8}, {50, 33}};
  for (const auto& size : kTall) {
    const Index more = size.first;
    const Index fewer = size.second;
    run_case(more, fewer, false, [&] { check(more, fewer); });
    run_case(fewer, more, false, [&] { check(fewer, more); });
  }
  run_case(9, 5, true, [&] { check(9, 5); });
  run_case(7, 65, true, [&] { check(7, 65); });
}

void Sweep::run_case(Index rows, Index cols, bool strided, const std::function<void()>& check) {
  SCOPED_TRACE(testing::Message() << rows << "x" << cols << (strided ? ", strided" : ""));
  // racecheck pays for every access, so larger matrices come in smaller batches.
  const Index elements = rows * cols;
  count_ = elements < 100 ? 35 : elements < 1100 ? 3 : 1;
  if (!chosen_shapes().empty()) count_ = elements < 100 ? 3 : 1;
  strided_ = strided;
  check();
  placed_.clear();
}

Matrices Sweep::random(Index rows, Index cols) {
  std::uniform_int_distribution<int> steps(-(1 << 15), 1 << 15);
  // An odd multiple of 2^-16, so never zero.
  const auto draw = [&] { return (steps(generator_) + 0.5) / (1 << 15); };
  return {count_, rows, cols, [&](Index /*matrix*/, Index /*row*/, Index /*col*/) {
            return Scalar{draw(), is_complex() ? draw() : 0};
          }};
}

Matrices Sweep::dominant(Index n) { return full_rank(n, n); }

Matrices Sweep::positive_definite(Index n) {
  const Matrices half = dominant(n);
  return half + half.adjoint();
}

Matrices Sweep::full_rank(Index rows, Index cols) {
  const Matrices diagonal(count_, rows, cols, [&](Index /*matrix*/, Index i, Index j) {
    return i == j ? static_cast<double>(rows + cols) : 0;
  });
  return random(rows, cols) + diagonal;
}

View Sweep::place(const Matrices& matrices) {
  const Tensor values = matrices.to_tensor(dtype());
  if (!strided_) return placed_.emplace_back(values, device());

  // Column-major, with NaN in the gaps between all elements.
  const Index rows = matrices.rows();
  const Index cols = matrices.cols();
  const Matrices spread(count_, cols + 1, 2 * rows + 1, [&](Index m, Index j, Index i) {
    return j < cols && i % 2 == 1 ? matrices(m, i / 2, j) : kNan;
  });
  const Tensor& memory = placed_.emplace_back(spread.to_tensor(dtype()), device());
  const Dims strides{memory.strides()[0], 2, memory.strides()[1]};
  const char* first = static_cast<const char*>(memory.raw_data()) + size_of(dtype());
  return {first, dtype(), values.shape(), strides, device()};
}

View Sweep::place_triangle(const Matrices& matrices, bool upper) {
  return place({count_, matrices.rows(), matrices.cols(), [&](Index m, Index i, Index j) {
                  return (upper ? i <= j : i >= j) ? matrices(m, i, j) : kNan;
                }});
}

void Sweep::expect_close(const Matrices& got, const Matrices& expected, Index n,
                         const std::function<double(Index matrix)>& scale) {
  ASSERT_EQ((Dims{got.count(), got.rows(), got.cols()}),
            (Dims{expected.count(), expected.rows(), expected.cols()}));
  const bool is_single = dtype() == DType::float32 || dtype() == DType::complex64;
  const double eps =
      is_single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  const Matrices difference = got + -1.0 * expected;
  for (Index m = 0; m < got.count(); ++m) {
    ASSERT_LE(difference.norm(m), 30 * static_cast<double>(n) * eps * scale(m)) << "matrix " << m;
  }
}

void Sweep::expect_close(const Matrices& got, const Matrices& expected) {
  expect_close(got, expected, std::max(got.rows(), got.cols()),
               [&](Index m) { return expected.norm(m); });
}

void Sweep::expect_product(const Matrices& a, const Matrices& b, const Matrices& product) {
  ASSERT_EQ(a.cols(), b.rows());
  expect_close(a * b, product, std::max(a.rows(), a.cols()),
               [&](Index m) { return a.norm(m) * b.norm(m); });
}

void Sweep::expect_orthonormal_columns(const Matrices& q) const {
  expect_close(q.adjoint() * q, identity(q.cols()), q.rows(), [](Index /*matrix*/) { return 1.0; });
}

void Sweep::expect_equal(const Matrices& got, const Matrices& expected) {
  expect_close(got, expected, 0, [](Index /*matrix*/) { return 0.0; });
}

void Sweep::expect_ascending(const Matrices& vectors) {
  for (Index m = 0; m < vectors.count(); ++m) {
    for (Index i = 1; i < vectors.rows(); ++i) {
      ASSERT_LE(vectors(m, i - 1, 0).real(), vectors(m, i, 0).real()) << "matrix " << m;
    }
  }
}

void Sweep::expect_all(const Tensor& integers, Index expected) {
  for (const std::int32_t value : integers.to_vector<std::int32_t>()) ASSERT_EQ(value, expected);
}

INSTANTIATE_TEST_SUITE_P(, Sweep,
                         testing::Combine(testing::Values(Device::cpu(), Device::cuda()),
                                          testing::Values(DType::float32, DType::float64,
                                                          DType::complex64, DType::complex128)),
                         [](const auto& test) {
                           return name_of(std::get<Device>(test.param)) + "_" +
                                  to_string(std::get<DType>(test.param));
                         });

}  // namespace matstack::test
