// Runs a kernel on host teams, over a stack that holds one matrix of each kind, and judges it.
// The elements are floats, real or complex, so that no residual can leave the range of a double.
#pragma once

#include <gtest/gtest.h>

#include <list>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "kernels/arena.h"
#include "kernels/problems.h"
#include "support/matrices.h"
#include "teams/host_team.h"

namespace matstack::test {

enum class Kind {
  // Well conditioned, so no kernel may fail on them.
  ordinary,
  huge,
  tiny,
  // These may get a positive status in place of an answer.
  zero,
  zero_column,
  rank_one,
  tiny_column,
  graded,
  rows_far_apart,
  rows_a_range_apart,
  reducible,
  cyclic,
  weakly_coupled,
  // This must get a status, or NaN for an answer.
  not_a_number,
};

/// Sizes below, at and above the team's. The largest gives a member several turns.
inline constexpr int kTeamSize = 4;
inline constexpr Index kSizes[] = {1, 2, 3, 4, 6, 9};
inline constexpr std::pair<Index, Index> kShapes[] = {{1, 1}, {2, 2}, {3, 3}, {6, 6}, {9, 9},
                                                      {5, 1}, {3, 2}, {9, 5}, {2, 3}, {5, 9}};
/// Substitution shares out its work differently for few right-hand sides and for many.
inline constexpr Index kColumnCounts[] = {1, 5};

enum class Element { real, complex };

class Kernels : public testing::TestWithParam<std::tuple<Like, Element>> {
 protected:
  static Like like() { return std::get<Like>(GetParam()); }
  static Element element() { return std::get<Element>(GetParam()); }

  /// The kinds of the matrices of later stacks. A warp takes them in pairs.
  void use(std::vector<Kind> kinds) { kinds_ = std::move(kinds); }
  [[nodiscard]] Index count() const { return static_cast<Index>(kinds_.size()); }
  [[nodiscard]] Kind kind(Index matrix) const { return kinds_[matrix]; }

  Matrices random(Index rows, Index cols);
  /// One of each kind, made from a diagonally dominant matrix.
  Matrices each_kind(Index rows, Index cols);
  /// The same with the rows in reverse order, which elimination has to swap.
  Matrices each_kind_upside_down(Index rows, Index cols);
  /// From the lower triangle.
  static Matrices hermitian(const Matrices& a);
  [[nodiscard]] Matrices identity(Index n) const { return identities(count(), n); }

  // These last as long as the test. Outputs start as NaN.
  Operand input(const Matrices& matrices, Element type = element());
  Operand output(Index rows, Index cols, Element type = element());
  Operand integers(Index rows = 1);
  [[nodiscard]] Matrices read(const Operand& operand) const;
  static std::int32_t& integer(const Operand& operand, Index matrix, Index row = 0);

  template <template <class> class Kernel, class Problem>
  void run(const Problem& problem, int team_size = kTeamSize) {
    if (element() == Element::real) return run_as<Kernel<float>>(problem, team_size);
    run_as<Kernel<detail::Complex<float>>>(problem, team_size);
  }

  /// Checks each status against its kind, and ‖got - expected‖ against eps times `scale(matrix)`.
  /// The status may be absent.
  void expect_close(const Matrices& got, const Matrices& expected, const Operand& status,
                    const std::function<double(Index)>& scale) const;
  void expect_close(const Matrices& got, const Matrices& expected, const Operand& status) const;
  /// a·b = product, with a small backward error.
  void expect_product(const Matrices& a, const Matrices& b, const Matrices& product,
                      const Operand& status) const;
  /// x minimises ‖a·x - b‖, with a small backward error.
  void expect_least_squares(const Matrices& a, const Matrices& x, const Matrices& b,
                            const Operand& status) const;

 private:
  template <class Kernel>
  void run_as(const typename Kernel::Problem& problem, int team_size) {
    detail::Arena measure;
    [[maybe_unused]] const Kernel measured(problem, measure);
    launch(team_size, measure.bytes_used(), [&](const HostTeam& team, void* memory) {
      detail::Arena arena(memory);
      Kernel(problem, arena).run(team, problem);
    });
  }

  void launch(int team_size, int bytes,
              const std::function<void(const HostTeam&, void* memory)>& work) const;

  std::vector<Kind> kinds_{Kind::ordinary,     Kind::huge,       Kind::tiny, Kind::zero_column,
                           Kind::not_a_number, Kind::graded,     Kind::zero, Kind::rows_far_apart,
                           Kind::rank_one,     Kind::tiny_column};
  std::list<std::vector<float>> floats_;
  std::list<std::vector<std::int32_t>> integers_;
  std::mt19937 generator_;
};

/// For the kernels that no block runs.
class WarpKernels : public Kernels {};

std::string name_of(const testing::TestParamInfo<Kernels::ParamType>& test);

#define MATSTACK_TEST_ON(Suite, ...)                                                           \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                                            \
                           testing::Combine(testing::Values(__VA_ARGS__),                      \
                                            testing::Values(Element::real, Element::complex)), \
                           name_of)

}  // namespace matstack::test
