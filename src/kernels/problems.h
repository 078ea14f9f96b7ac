// The one list of problems. A problem is a plain struct that says what a back end is to do, and
// each back end has `run(launch, problem)` for all of them.
//
// No matrix is empty, and no output overlaps an input. `status` is an int32 scalar per matrix, and
// may be absent. A failed matrix's floating outputs are NaN unless the problem says otherwise.
//
// This header brings in every kernel, so code that needs only one family includes that family's.
#pragma once

#include "kernels/banded.h"
#include "kernels/cholesky.h"
#include "kernels/cholesky_update.h"
#include "kernels/copy.h"
#include "kernels/eig.h"
#include "kernels/eigh.h"
#include "kernels/lu.h"
#include "kernels/matmul.h"
#include "kernels/matrix_functions.h"
#include "kernels/non_finite_sides.h"
#include "kernels/norm.h"
#include "kernels/pivoted.h"
#include "kernels/polar.h"
#include "kernels/qr.h"
#include "kernels/rank.h"
#include "kernels/schur.h"
#include "kernels/svd.h"
#include "kernels/triangular.h"

// Each problem that has Traits, after its family: the name of its files here and in ops/.
// cmake/Problems.cmake reads these lines too, and writes a source for each family and back end.
// clang-format off
#define MATSTACK_FOR_EACH_PROBLEM(apply) \
  apply(matmul, MatmulProblem) \
  apply(lu, SolveProblem) \
  apply(lu, LuFactorProblem) \
  apply(lu, LuSolveProblem) \
  apply(triangular, TriangularSolveProblem) \
  apply(cholesky, CholeskyProblem) \
  apply(cholesky, CholeskySolveProblem) \
  apply(qr, QrProblem) \
  apply(qr, QrSolveProblem) \
  apply(svd, SvdProblem) \
  apply(rank, SvdSolveProblem) \
  apply(rank, RankProblem) \
  apply(polar, PolarProblem) \
  apply(eigh, EighProblem) \
  apply(eig, EigProblem) \
  apply(schur, SchurProblem) \
  apply(schur, SchurFunctionProblem) \
  apply(schur, SylvesterProblem) \
  apply(matrix_functions, ExpmProblem) \
  apply(matrix_functions, SpectralProblem) \
  apply(pivoted, PivotedQrProblem) \
  apply(pivoted, PivotedCholeskyProblem) \
  apply(pivoted, OblongLuProblem) \
  apply(cholesky_update, CholeskyUpdateProblem) \
  apply(banded, TridiagonalProblem) \
  apply(banded, BandedProblem) \
  apply(norm, NormProblem)
// clang-format on
