// The eigenvalues of triangular matrices, whose rows and columns may be in any order.
#pragma once

#include "core/execution.h"
#include "kernels/eig.h"

namespace matstack::detail::cpu {

/// Reads the values off the diagonals, if every matrix of the launch is of that kind. Otherwise it
/// returns false, and the outputs are still to be written. The bits and their order are those that
/// the tile kernel gives, so a matrix's neighbours do not matter.
bool read_off_eigenvalues(const Launch& launch, const EigProblem& problem);

}  // namespace matstack::detail::cpu
