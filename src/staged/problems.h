// Every staged algorithm, for a back end to instantiate.
#pragma once

#include "core/visit.h"
#include "staged/cholesky.h"
#include "staged/eig.h"
#include "staged/eigh.h"
#include "staged/lu.h"
#include "staged/matmul.h"
#include "staged/polar.h"
#include "staged/qr.h"
#include "staged/rank.h"
#include "staged/svd.h"
#include "staged/triangular.h"

namespace matstack::detail::staged {

template <class Stage, class Problem>
void run_on(const Launch& launch, const Problem& problem) {
  visit_floating(launch.dtype,
                 [&](auto type) { run<typename decltype(type)::type, Stage>(launch, problem); });
}

}  // namespace matstack::detail::staged

/// Explicit instantiations of `run_large`, within a back end's namespace.
#define MATSTACK_INSTANTIATE_RUN_LARGE                                   \
  template void run_large(const Launch&, const MatmulProblem&);          \
  template void run_large(const Launch&, const SolveProblem&);           \
  template void run_large(const Launch&, const LuFactorProblem&);        \
  template void run_large(const Launch&, const LuSolveProblem&);         \
  template void run_large(const Launch&, const TriangularSolveProblem&); \
  template void run_large(const Launch&, const CholeskyProblem&);        \
  template void run_large(const Launch&, const CholeskySolveProblem&);   \
  template void run_large(const Launch&, const QrProblem&);              \
  template void run_large(const Launch&, const QrSolveProblem&);         \
  template void run_large(const Launch&, const SvdProblem&);             \
  template void run_large(const Launch&, const SvdSolveProblem&);        \
  template void run_large(const Launch&, const RankProblem&);            \
  template void run_large(const Launch&, const PolarProblem&);           \
  template void run_large(const Launch&, const EighProblem&);            \
  template void run_large(const Launch&, const EigProblem&)
