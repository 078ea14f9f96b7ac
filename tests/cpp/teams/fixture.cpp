#include "teams/fixture.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

namespace matstack::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
/// About 10·n·eps, for the largest size.
constexpr double kTolerance = 100 * std::numeric_limits<float>::epsilon();

/// Element (i, j) of a matrix of a kind, given that of an ordinary one with n columns.
Scalar element_of(Kind kind, Scalar ordinary, Index i, Index j, Index n) {
  const auto times_two_to = [&](Index exponent) { return ordinary * std::exp2(exponent); };
  switch (kind) {
    case Kind::ordinary:
      return ordinary;
    case Kind::huge:
      return times_two_to(60);
    case Kind::tiny:
      return times_two_to(-60);
    case Kind::zero:
      return 0;
    case Kind::zero_column:
      return j == n / 2 ? 0 : ordinary;
    case Kind::rank_one:
      return static_cast<double>((i + 1) * (j + 2));
    case Kind::tiny_column:
      return times_two_to(j == 0 ? -70 : 0);
    case Kind::graded:
      return times_two_to(4 * (i - j));
    case Kind::rows_far_apart:
      return times_two_to(i % 2 == 0 ? 50 : -50);
    case Kind::rows_a_range_apart:
      // No float holds the ratio of two rows.
      return times_two_to(i % 2 == 0 ? 80 : -80);
    case Kind::reducible:
      // Balancing has to move the first row and the last column, and to scale the rest.
      return i != j && (i == 0 || j == n - 1) ? 0 : times_two_to(4 * (i - j));
    case Kind::cyclic:
      return i == (j + 1) % n ? 1 : 0;
    case Kind::weakly_coupled:
      return std::abs(i - j) == 1 ? (j - i) * std::exp2(std::min(i, j) % 2 * -13) : 0;
    case Kind::not_a_number:
      return j == 0 ? kNan : ordinary;
  }
  return ordinary;
}

MATSTACK_TEST_ON(Kernels, Like::warp, Like::block);
MATSTACK_TEST_ON(WarpKernels, Like::warp);

}  // namespace

std::string name_of(const testing::TestParamInfo<Kernels::ParamType>& test) {
  return std::string(std::get<Like>(test.param) == Like::warp ? "warp" : "block") +
         (std::get<Element>(test.param) == Element::real ? "_real" : "_complex");
}

Matrices Kernels::random(Index rows, Index cols) {
  // Multiples of 2⁻¹⁰ stay exact in a float when a diagonal is added.
  const auto draw = [&] { return static_cast<double>(generator_() % 2047) / 1024 - 1 + 0x1p-11; };
  return {count(), rows, cols, [&](Index, Index, Index) {
            return Scalar{draw(), element() == Element::complex ? draw() : 0};
          }};
}

Matrices Kernels::each_kind(Index rows, Index cols) {
  const Matrices noise = random(rows, cols);
  const auto diagonal = static_cast<double>(2 * std::max(rows, cols));
  return {count(), rows, cols, [&](Index m, Index i, Index j) {
            return element_of(kind(m), noise(m, i, j) + (i == j ? diagonal : 0), i, j, cols);
          }};
}

Matrices Kernels::each_kind_upside_down(Index rows, Index cols) {
  const Matrices a = each_kind(rows, cols);
  return {count(), rows, cols, [&](Index m, Index i, Index j) { return a(m, rows - 1 - i, j); }};
}

Matrices Kernels::hermitian(const Matrices& a) {
  return {a.count(), a.rows(), a.cols(), [&](Index m, Index i, Index j) {
            return i == j ? a(m, i, i).real() : i > j ? a(m, i, j) : std::conj(a(m, j, i));
          }};
}

Operand Kernels::output(Index rows, Index cols, Element type) {
  const Index parts = type == Element::complex ? 2 : 1;
  return {.data = floats_.emplace_back(count() * rows * cols * parts, kNan).data(),
          .rows = rows,
          .cols = cols,
          .row_stride = cols * parts,
          .col_stride = parts,
          .imag_offset = parts - 1,
          .batch_strides = {rows * cols * parts}};
}

Operand Kernels::input(const Matrices& matrices, Element type) {
  const Operand operand = output(matrices.rows(), matrices.cols(), type);
  auto* next = static_cast<float*>(operand.data);
  for (Index m = 0; m < count(); ++m) {
    for (Index i = 0; i < operand.rows; ++i) {
      for (Index j = 0; j < operand.cols; ++j) {
        *next++ = static_cast<float>(matrices(m, i, j).real());
        if (type == Element::complex) *next++ = static_cast<float>(matrices(m, i, j).imag());
      }
    }
  }
  return operand;
}

Operand Kernels::integers(Index rows) {
  constexpr std::int32_t kUnwritten = -99;
  return {.data = integers_.emplace_back(count() * rows, kUnwritten).data(),
          .rows = rows,
          .cols = 1,
          .row_stride = 1,
          .batch_strides = {rows}};
}

Matrices Kernels::read(const Operand& operand) const {
  return {count(), operand.rows, operand.cols, [&](Index m, Index i, Index j) {
            const float* const at = static_cast<const float*>(operand.data) +
                                    m * operand.batch_strides[0] +
                                    detail::element_offset(operand, i, j);
            return Scalar(at[0], operand.imag_offset == 0 ? 0 : at[operand.imag_offset]);
          }};
}

std::int32_t& Kernels::integer(const Operand& operand, Index matrix, Index row) {
  return static_cast<std::int32_t*>(operand.data)[matrix * operand.rows + row];
}

void Kernels::launch(int team_size, int bytes,
                     const std::function<void(const HostTeam&, void* memory)>& work) const {
  // The teams of a warp have different matrices, and yet must stay in step.
  const int teams = like() == Like::warp && team_size > 1 ? 2 : 1;
  ASSERT_EQ(count() % teams, 0);
  // Shared memory starts with anything in it, and these bytes are NaN.
  std::vector memory(teams, std::vector<unsigned char>(bytes, 0xff));
  Crew::run(teams * team_size, [&](Crew& crew, int thread) {
    const int team = thread / team_size;
    for (Index matrix = team; matrix < count(); matrix += teams) {
      work(HostTeam(like(), crew, thread, team_size, matrix), memory[team].data());
      crew.sync(thread, std::source_location::current());
    }
  });
}

void Kernels::expect_close(const Matrices& got, const Matrices& expected, const Operand& status,
                           const std::function<double(Index)>& scale) const {
  const Matrices error = got + -1.0 * expected;
  for (Index m = 0; m < count(); ++m) {
    SCOPED_TRACE(testing::Message() << "Kind " << static_cast<int>(kind(m)) << ", with a result of "
                                    << got.rows() << " by " << got.cols());
    const std::int32_t code = status.present() ? integer(status, m) : 0;
    if (kind(m) == Kind::not_a_number) {
      EXPECT_TRUE(code == 0 || code == -2) << code;
      EXPECT_TRUE(code != 0 || std::isnan(got.norm(m)));
    } else if (code <= 0 || kind(m) <= Kind::tiny) {
      EXPECT_EQ(code, 0);
      EXPECT_LE(error.norm(m), kTolerance * scale(m));
      EXPECT_TRUE(std::isfinite(got.norm(m)));
    }
  }
}

void Kernels::expect_close(const Matrices& got, const Matrices& expected,
                           const Operand& status) const {
  expect_close(got, expected, status, [&](Index m) { return expected.norm(m); });
}

void Kernels::expect_product(const Matrices& a, const Matrices& b, const Matrices& product,
                             const Operand& status) const {
  expect_close(a * b, product, status, [&](Index m) { return a.norm(m) * b.norm(m); });
}

void Kernels::expect_least_squares(const Matrices& a, const Matrices& x, const Matrices& b,
                                   const Operand& status) const {
  expect_close(a.adjoint() * (a * x), a.adjoint() * b, status,
               [&](Index m) { return a.norm(m) * (a.norm(m) * x.norm(m) + b.norm(m)); });
}

}  // namespace matstack::test
