// The work of the four engines, which each back end specialises its `run` for.
#pragma once

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "toolkit/elements.h"
#include "toolkit/functions/function.h"
#include "toolkit/reducers.h"

namespace matstack::detail {
namespace toolkit {

inline constexpr int kMostInputs = 3;

struct MapProblem {
  const Function* function;
  /// The element type at which the function is called.
  DType dtype;
  Elements inputs[kMostInputs];
  /// May be one of the inputs exactly. Absent for a function with no result.
  Elements out;
};

struct ReduceProblem {
  const Reducer* reducer;
  Elements x;
  Elements y;
  Elements out;
};

struct ScanProblem {
  const Scanner* scanner;
  Elements x;
  /// int64, or absent.
  Elements keys;
  /// New memory of the type of x.
  Elements out;
};

/// Both are int64, and contiguous line after line. The sort is stable, and may overwrite the keys.
struct SortProblem {
  Operand keys;
  Operand order;
};

}  // namespace toolkit

#define MATSTACK_DECLARE_ENGINE(Problem)                                \
  template <>                                                           \
  void cpu::run(const Launch& launch, const toolkit::Problem& problem); \
  template <>                                                           \
  void cuda::run(const Launch& launch, const toolkit::Problem& problem)

MATSTACK_DECLARE_ENGINE(MapProblem);
MATSTACK_DECLARE_ENGINE(ReduceProblem);
MATSTACK_DECLARE_ENGINE(ScanProblem);
MATSTACK_DECLARE_ENGINE(SortProblem);

#undef MATSTACK_DECLARE_ENGINE

}  // namespace matstack::detail
