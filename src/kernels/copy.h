// The problems that only move elements, for which each back end has a plain loop.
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

}  // namespace matstack::detail
