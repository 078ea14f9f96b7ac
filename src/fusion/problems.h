// From a step to the problem that its kernel takes.
#pragma once

#include <cstddef>

#include "fusion/program.h"
#include "kernels/problems.h"

namespace matstack::detail::fusion {

/// The most operands of a problem.
inline constexpr int kMostFields = 8;

/// Calls `use(problem)`. There is an operand for each of the step's fields.
template <class Use>
auto with_problem(const Step& step, const Operand* o, const Use& use) {
  const std::vector<bool>& flags = step.flags;
  const int setting = step.setting.value_or(0);
  switch (step.problem) {
    case ProblemKind::solve:
      return use(SolveProblem{o[0], o[1], o[2], o[3], flags[0]});
    case ProblemKind::lu_factor:
      return use(LuFactorProblem{o[0], o[1], o[2], o[3], o[4], o[5], o[6], o[7], flags[0]});
    case ProblemKind::lu_solve:
      return use(LuSolveProblem{o[0], o[1], o[2], o[3], o[4], o[5], flags[0]});
    case ProblemKind::triangular_solve:
      return use(TriangularSolveProblem{o[0], o[1], o[2], o[3], flags[0], flags[1]});
    case ProblemKind::cholesky:
      return use(CholeskyProblem{o[0], o[1], o[2]});
    case ProblemKind::cholesky_solve:
      return use(CholeskySolveProblem{o[0], o[1], o[2], o[3], flags[0]});
    case ProblemKind::qr:
      return use(QrProblem{o[0], o[1], o[2]});
    case ProblemKind::qr_solve:
      return use(QrSolveProblem{o[0], o[1], o[2], o[3], o[4]});
    case ProblemKind::svd:
      return use(SvdProblem{o[0], o[1], o[2], o[3], o[4]});
    case ProblemKind::svd_solve:
      return use(SvdSolveProblem{o[0], o[1], o[2], o[3], o[4], {0, o[5]}});
    case ProblemKind::rank:
      return use(RankProblem{o[0], o[1], o[2], o[3], {0, o[4]}});
    case ProblemKind::polar:
      return use(PolarProblem{o[0], o[1], o[2], o[3], flags[0]});
    case ProblemKind::eigh:
      return use(EighProblem{o[0], o[1], o[2], o[3], o[4]});
    case ProblemKind::schur:
      return use(SchurProblem{o[0], o[1], o[2], o[3]});
    case ProblemKind::schur_function:
      return use(SchurFunctionProblem{o[0], o[1], o[2], {0, o[3]}, MatrixFunction{setting}});
    case ProblemKind::sylvester:
      return use(SylvesterProblem{o[0], o[1], o[2], o[3], o[4]});
    case ProblemKind::expm:
      return use(ExpmProblem{o[0], o[1], o[2]});
    case ProblemKind::spectral:
      return use(SpectralProblem{o[0], o[1], o[2], o[3], o[4], {0, o[5]}, MatrixFunction{setting}});
    case ProblemKind::pivoted_qr:
      return use(PivotedQrProblem{o[0], o[1], o[2], o[3]});
    case ProblemKind::pivoted_cholesky:
      return use(PivotedCholeskyProblem{o[0], o[1], o[2], o[3], o[4], {0, o[5]}});
    case ProblemKind::oblong_lu:
      return use(OblongLuProblem{o[0], o[1], o[2], o[3], flags[0]});
    case ProblemKind::cholesky_update:
      return use(CholeskyUpdateProblem{o[0], o[1], o[2], o[3], flags[0]});
    case ProblemKind::tridiagonal:
      return use(TridiagonalProblem{o[0], o[1], o[2], o[3], o[4], o[5]});
    case ProblemKind::banded:
      return use(BandedProblem{o[0], o[1], o[2], o[3], setting});
    case ProblemKind::norm:
      return use(NormProblem{o[0], o[1], flags[0], flags[1]});
    case ProblemKind::eig:
      break;
  }
  return use(EigProblem{o[0], o[1], o[2], o[3]});
}

/// The same with operands that have only their shapes, which is enough to lay a kernel out.
template <class Use>
auto with_shapes(const Step& step, const Use& use) {
  Operand operands[kMostFields];
  for (std::size_t i = 0; i < step.fields.size(); ++i) {
    const Field& field = step.fields[i];
    if (field.role != Field::Role::absent) operands[i] = {operands, field.rows, field.cols};
  }
  return with_problem(step, operands, use);
}

}  // namespace matstack::detail::fusion
