// What a back end is asked to do. Each has `run(launch, problem)` for every struct here.
//
// No matrix is empty, and no output overlaps an input. `status` is an int32 scalar per matrix, and
// may be absent. A failed matrix's floating outputs are NaN unless the problem says otherwise.
#pragma once

#include "kernels/operand.h"

namespace matstack::detail {

/// Any element type, int32 too.
struct CopyProblem {
  Operand from;
  Operand to;
};

/// Any element type: `diagonal` on each matrix's diagonal, and zero off it.
struct FillProblem {
  Operand to;
  int diagonal;
};

struct MatmulProblem {
  Operand a;
  Operand b;
  Operand product;
};

// In the LU family the status is the first zero pivot, but 0 for a matrix that holds a NaN.

/// An absent `b` is the identity, and x is then the inverse.
struct SolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand status;
  bool pivot;
};

/// Any of the outputs may be absent. A singular matrix keeps them all.
struct LuFactorProblem {
  Operand a;
  Operand lu;
  Operand pivots;
  Operand det;
  Operand sign;
  Operand logabsdet;
  Operand status;
  bool pivot;
};

/// A pivot index outside the matrix fails like a zero pivot.
struct LuSolveProblem {
  Operand lu;
  Operand pivots;
  Operand b;
  Operand x;
  Operand status;
  bool adjoint;
};

/// `a` is square or tall. `u` and `vh` are both present or both absent; u.cols says thin or full.
struct SvdProblem {
  Operand a;
  Operand u;
  Operand s;
  Operand vh;
  Operand status;
};

}  // namespace matstack::detail
