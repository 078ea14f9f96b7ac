// The CPU back end's entry points.
#pragma once

#include "core/execution.h"
#include "kernels/copy.h"

namespace matstack::detail {

struct HermitianFunctionProblem;
struct NonFiniteSidesProblem;

namespace fusion {
class Compiled;
struct Engine;
struct Pass;
}  // namespace fusion

namespace cpu {

void run(const Launch& launch, const CopyProblem& problem);
void run(const Launch& launch, const FillProblem& problem);
void run(const Launch& launch, const HermitianFunctionProblem& problem);
void run(const Launch& launch, const NonFiniteSidesProblem& problem);
void run(const Launch& launch, const fusion::Pass& pass);

fusion::Engine engine_for(const fusion::Compiled& compiled);

/// Routes any other problem to the SIMD kernels or to LAPACK.
template <class Problem>
void run(const Launch& launch, const Problem& problem);

}  // namespace cpu
}  // namespace matstack::detail
