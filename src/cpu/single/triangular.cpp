// Solving with, and inverting, a triangular matrix.
#include "cpu/single/driver.h"
#include "cpu/single/system.h"
#include "kernels/problems.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace single {
namespace {

template <class T>
class TriangularSolveKernel {
 public:
  TriangularSolveKernel(const TriangularSolveProblem& problem, Arena& arena)
      : a_(Sheet<T>::allocate(arena, extent(problem.a.rows), extent(problem.a.rows))),
        sides_(problem.x, arena) {}

  void run(const Member& member, const TriangularSolveProblem& problem) {
    if (!loaded_ || !member.repeats(problem.a)) load_triangle(member, problem);
    loaded_ = true;
    const Sheet<T> x = sides_.load(member, problem.b);
    if (problem.upper) {
      solve_upper(a_.elements(), Pivots::stored, x);
    } else {
      solve_lower(a_.elements(), Pivots::stored, x);
    }
    if (!problem.b.present()) keep_triangle(x, problem.upper);
    sides_.store(member, problem.x, exponent_, status_);
    member.store_integer(problem.status, status_);
  }

 private:
  void load_triangle(const Member& member, const TriangularSolveProblem& problem) {
    member.load(a_, problem.a);
    keep_triangle(a_, problem.upper);
    for (int k = 0; k < a_.rows && problem.unit_diagonal; ++k) a_.set(k, k, constant<T>(1));
    exponent_ = centre_range(a_.tile());
    status_ = zero_pivot_status(a_);
  }

  Sheet<T> a_;
  RightHandSides<T> sides_;
  RealOf<T> exponent_ = 0;
  int status_ = 0;
  bool loaded_ = false;
};

}  // namespace
}  // namespace single
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<TriangularSolveProblem> plan_single<kThisSet>(const TriangularSolveProblem& problem,
                                                   DType dtype, std::int64_t) {
  return single::plan_each<single::TriangularSolveKernel>(problem, dtype);
}

}  // namespace cpu
}  // namespace matstack::detail
