// Every operation in every type, at each size that selects another kernel. The batches are small,
// so that compute-sanitizer can run it all, and odd, so that the last pack or warp is partly empty.
#pragma once

#include <functional>
#include <random>
#include <tuple>
#include <vector>

#include "support/fixture.h"
#include "support/matrices.h"

namespace matstack::test {

class Sweep : public testing::TestWithParam<std::tuple<Device, DType>> {
 protected:
  void SetUp() override { require(device()); }
  static Device device() { return std::get<Device>(GetParam()); }
  static DType dtype() { return std::get<DType>(GetParam()); }
  static bool is_complex() { return dtype() == DType::complex64 || dtype() == DType::complex128; }

  void for_square_sizes(const std::function<void(Index n)>& check);
  /// The square sizes, and tall and wide ones.
  void for_all_sizes(const std::function<void(Index rows, Index cols)>& check);

  // These have the current case's count of matrices, and values that the type holds exactly.
  Matrices random(Index rows, Index cols);
  /// Diagonally dominant, so well conditioned.
  Matrices dominant(Index n);
  /// Hermitian and diagonally dominant.
  Matrices positive_definite(Index n);
  /// Of any shape, and well conditioned.
  Matrices full_rank(Index rows, Index cols);
  Matrices identity(Index n) const { return identities(count_, n); }

  /// A copy on the device in the current case's layout, which lasts until the next case.
  View place(const Matrices& matrices);

  /// With NaN outside one triangle, to show that nothing there is read.
  View place_triangle(const Matrices& matrices, bool upper);

  /// To within `scale(matrix)` times 30·n·eps.
  static void expect_close(const Matrices& got, const Matrices& expected, Index n,
                           const std::function<double(Index matrix)>& scale);
  static void expect_close(const Matrices& got, const Matrices& expected);
  /// a·b = product, with a small backward error.
  static void expect_product(const Matrices& a, const Matrices& b, const Matrices& product);
  void expect_orthonormal_columns(const Matrices& q) const;
  static void expect_equal(const Matrices& got, const Matrices& expected);
  static void expect_ascending(const Matrices& vectors);
  static void expect_all(const Tensor& integers, Index expected);

 private:
  void run_case(Index rows, Index cols, bool strided, const std::function<void()>& check);

  Index count_ = 0;
  bool strided_ = false;
  std::vector<Tensor> placed_;
  std::mt19937 generator_;
};

}  // namespace matstack::test
