// Triangular solves, as LAPACK's trtrs. The inverse is a solve against the identity, unlike trtri.
#include "kernels/triangular.h"
#include "cpu/per_core/driver.h"
#include "cpu/per_core/system.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

template <class T>
class TriangularSolveKernel {
 public:
  TriangularSolveKernel(const TriangularSolveProblem& problem, Arena& arena)
      : a_(PaddedMatrix<T>::allocate(arena, extent(problem.a.rows), extent(problem.a.rows))),
        sides_(problem.x, arena) {}

  void run(const BatchIndex& batch_index, const TriangularSolveProblem& problem) {
    if (!loaded_ || !batch_index.repeats(problem.a)) load_triangle(batch_index, problem);
    loaded_ = true;
    const PaddedMatrix<T> x = sides_.load(batch_index, problem.b);
    if (problem.upper) {
      solve_upper(a_.strided(), DiagonalKind::stored, x);
    } else {
      solve_lower(a_.strided(), DiagonalKind::stored, x);
    }
    if (!problem.b.present()) keep_triangle(x, problem.upper);
    sides_.store(batch_index, problem.x, exponent_, status_);
    batch_index.store_integer(problem.status, status_);
  }

 private:
  void load_triangle(const BatchIndex& batch_index, const TriangularSolveProblem& problem) {
    batch_index.load(a_, problem.a);
    keep_triangle(a_, problem.upper);
    for (int k = 0; k < a_.rows && problem.unit_diagonal; ++k) a_.set(k, k, constant<T>(1));
    exponent_ = equilibrate(a_.tile());
    status_ = zero_pivot_status(a_);
  }

  PaddedMatrix<T> a_;
  RightHandSides<T> sides_;
  RealOf<T> exponent_ = 0;
  int status_ = 0;
  bool loaded_ = false;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<TriangularSolveProblem> plan_per_core<kThisSet>(const TriangularSolveProblem& problem,
                                                     DType dtype, std::int64_t) {
  return per_core::plan_each<per_core::TriangularSolveKernel>(problem, dtype);
}

}  // namespace cpu
}  // namespace matstack::detail
