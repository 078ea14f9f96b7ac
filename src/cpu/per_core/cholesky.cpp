#include "cpu/per_core/cholesky.h"

#include "cpu/per_core/driver.h"
#include "cpu/per_core/lookahead.h"
#include "kernels/arena.h"
#include "kernels/cholesky.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// Finishes rows [first, last) of `u`, which the rows above have updated. Returns the status.
template <class T>
int factor_rows(PaddedMatrix<T> u, int first, int last, Lookahead<T>& lookahead) {
  using P = Packed<T>;
  using V = RealOf<P>;
  for (int k = first; k < last; ++k) {
    const RealOf<T> square = real(u(k, k));
    if (!(square > 0)) return k + 1;
    const V root(sqrt(square));
    const V scale = V(1) / root;
    const auto eliminate = [&]<int Vectors>(int start, Width<Vectors>) MATSTACK_INLINE_LAMBDA {
      P row[Vectors];
      MATSTACK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const int j = start + v * kLanes<T>;
        const V past = column_numbers<T>(j) - index_lane<V>(k);
        row[v] = select(past > V(0), u.vector(k, j) * scale, constant<P>(0));
        u.set_vector(k, j, select(is_zero(past), P(root), row[v]));
      }
      for (int i = k + 1; i < last; ++i) {
        const P factor = conj(broadcast(u(k, i)));
        MATSTACK_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const int j = start + v * kLanes<T>;
          u.set_vector(i, j, sub_product(u.vector(i, j), factor, row[v]));
        }
      }
    };
    for_each_vectors<T, 4 / kParts<T>>(vector_start<T>(first), u.cols, eliminate);
    lookahead.step();
  }
  return 0;
}

template <class T>
class CholeskyKernel {
 public:
  CholeskyKernel(const CholeskyProblem& problem, Arena& arena) : factor_(problem.a, arena) {}

  void run(const BatchIndex& batch_index, const CholeskyProblem& problem) {
    factor_.factor(batch_index, problem.a, problem.factor);
    rescale(factor_.transposed.tile(), -factor_.exponent);
    batch_index.store(problem.factor.transposed(), factor_.transposed, factor_.status);
    batch_index.store_integer(problem.status, factor_.status);
  }

 private:
  CholeskyFactor<T> factor_;
};

template <class T>
class CholeskySolveKernel {
 public:
  CholeskySolveKernel(const CholeskySolveProblem& problem, Arena& arena)
      : factor_(problem.a, arena), sides_(problem.x, arena) {}

  void run(const BatchIndex& batch_index, const CholeskySolveProblem& problem) {
    if (!problem.factored) {
      factor_.factor(batch_index, problem.a);
    } else if (!loaded_ || !batch_index.repeats(problem.a)) {
      factor_.load_factor(batch_index, problem.a);
    }
    loaded_ = true;
    const PaddedMatrix<T> x = sides_.load(batch_index, problem.b);
    factor_.solve(x);
    factor_.solve_adjoint(x);
    sides_.store(batch_index, problem.x, 2 * factor_.exponent, factor_.status);
    batch_index.store_integer(problem.status, factor_.status);
  }

 private:
  CholeskyFactor<T> factor_;
  RightHandSides<T> sides_;
  bool loaded_ = false;
};

}  // namespace

template <class T>
void CholeskyFactor<T>::load(const BatchIndex& batch_index, const Operand& lower) {
  batch_index.load(transposed, lower.transposed());
  keep_triangle(transposed, /*upper=*/true);
  clear_padding(diagonal_);
  for (int k = 0; k < transposed.rows; ++k) {
    diagonal_.set(0, k, real(transposed(k, k)));
    if constexpr (kIsComplex<T>) transposed.part(1).set(k, k, 0);
  }
  status = has_non_finite(transposed.tile()) ? kStatusNonFinite : 0;
}

template <class T>
void CholeskyFactor<T>::factor(const BatchIndex& batch_index, const Operand& a,
                               const Operand& output) {
  // Never more than a vector's worth, so that the rows' multipliers are all in their first one.
  constexpr int kRows = kTileRows<T> < kLanes<T> ? kTileRows<T> : kLanes<T>;
  load(batch_index, a);
  const PaddedMatrix<T> u = transposed;
  // The diagonal of a positive definite matrix bounds the rest of it.
  exponent = half_exponent(safe_exponent(diagonal_.tile()));
  rescale(u.tile(), 2 * exponent);
  Lookahead<T> lookahead(batch_index, u.rows, a, output);
  for (int k = 0; k < u.rows && status == 0; k += kRows) {
    const int count = min(kRows, u.rows - k);
    const PaddedMatrix<T> right = u.from(0, vector_start<T>(k));
    subtract_product(right.row_range(k, count), u.strided().from(0, k).transposed().conjugated(),
                     right.row_range(0, k));
    status = factor_rows(u, k, k + count, lookahead);
  }
}

template <class T>
void CholeskyFactor<T>::load_factor(const BatchIndex& batch_index, const Operand& factor) {
  load(batch_index, factor);
  if (status == 0) status = zero_pivot_status(transposed);
  exponent = equilibrate(transposed.tile(), kExtremeRoot<RealOf<T>>);
}

#define MATSTACK_INSTANTIATE(T) template class CholeskyFactor<T>;
MATSTACK_FOR_EACH_ELEMENT(MATSTACK_INSTANTIATE)

}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<CholeskyProblem> plan_per_core<kThisSet>(const CholeskyProblem& problem, DType dtype,
                                              std::int64_t) {
  return per_core::plan_each<per_core::CholeskyKernel>(problem, dtype);
}

template <>
Plan<CholeskySolveProblem> plan_per_core<kThisSet>(const CholeskySolveProblem& problem, DType dtype,
                                                   std::int64_t) {
  return per_core::plan_each<per_core::CholeskySolveKernel>(problem, dtype);
}

}  // namespace cpu
}  // namespace matstack::detail
