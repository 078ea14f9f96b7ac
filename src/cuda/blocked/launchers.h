// The kernels that give each matrix a block. Each returns false, with nothing launched, for a
// problem that does not fit on chip, or that the vendor's routines do better.
#pragma once

#include "core/execution.h"
#include "kernels/problems.h"

namespace matstack::detail::cuda {

bool run_blocked(const Launch& launch, const MatmulProblem& problem);
bool run_blocked(const Launch& launch, const SolveProblem& problem);
bool run_blocked(const Launch& launch, const LuFactorProblem& problem);
bool run_blocked(const Launch& launch, const LuSolveProblem& problem);
bool run_blocked(const Launch& launch, const TriangularSolveProblem& problem);
bool run_blocked(const Launch& launch, const CholeskyProblem& problem);
bool run_blocked(const Launch& launch, const CholeskySolveProblem& problem);
bool run_blocked(const Launch& launch, const QrProblem& problem);
bool run_blocked(const Launch& launch, const EighProblem& problem);
bool run_blocked(const Launch& launch, const SvdProblem& problem);

}  // namespace matstack::detail::cuda
