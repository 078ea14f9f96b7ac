#include "cuda/lu_route.cuh"

namespace matstack::detail::cuda {
namespace {

template <class T, int N>
using InThread = FactorKernel<UnrolledFactors<T, N>>;
template <class T, int N>
using InWarp = FactorKernel<RegisterFactors<T, N>>;
template <class T, int Rows>
using InBlock = FactorKernel<BlockFactors<T, Rows>>;

}  // namespace

template <>
void run(const Launch& launch, const LuFactorProblem& problem) {
  // cuBLAS's batched LU leaves wrong factors after a zero pivot, so it serves only determinants.
  route_lu<InThread, InWarp, InBlock>(launch, problem, [&]<class T>(std::type_identity<T>) {
    return problem.lu.present() && launch.grid.count > 1 &&
           launch_blocks<LuFactorKernel<T>, Overflow::allowed>(launch, problem, problem.a.rows);
  });
}

template <>
void run(const Launch& launch, const LuSolveProblem& problem) {
  route_to_teams<LuSolveKernel>(launch, problem, problem.lu.rows);
}

}  // namespace matstack::detail::cuda
