// Another library's call, as far as the choice between that library and matstack depends on it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "matstack/types.h"

namespace matstack::python::accelerate {

enum class Library { numpy, scipy, torch, jax };
constexpr std::array kLibraryNames{"numpy", "scipy", "torch", "jax"};

/// Each is the operation of the same name, except that `einsum` is a `matmul` too.
enum class Routine {
  matmul,
  einsum,
  solve,
  inv,
  det,
  slogdet,
  lu_factor,
  lu_solve,
  cholesky,
  cholesky_solve,
  solve_triangular,
  qr,
  svd,
  svdvals,
  eigh,
  eigvalsh,
  eig,
  eigvals,
  pinv,
  lstsq,
  expm
};
constexpr std::array kRoutineNames{"matmul",
                                   "einsum",
                                   "solve",
                                   "inv",
                                   "det",
                                   "slogdet",
                                   "lu_factor",
                                   "lu_solve",
                                   "cholesky",
                                   "cholesky_solve",
                                   "solve_triangular",
                                   "qr",
                                   "svd",
                                   "svdvals",
                                   "eigh",
                                   "eigvalsh",
                                   "eig",
                                   "eigvals",
                                   "pinv",
                                   "lstsq",
                                   "expm"};

constexpr const char* name_of(Routine routine) {
  return kRoutineNames[static_cast<std::size_t>(routine)];
}

struct Workload {
  Routine routine = Routine::matmul;
  DType dtype = DType::float64;
  bool on_gpu = false;
  std::int64_t members = 0;
  /// Of the first operand's matrices.
  std::int64_t rows = 0, cols = 0;
  /// The columns of the second operand, or 0 if there is none.
  std::int64_t sides = 0;
};

/// Who gets a call, and why. The values are shared with matstack._accelerate.verdicts.
enum class Verdict {
  taken,
  /// One small matrix.
  lone,
  /// Too few matrices to repay a call.
  few,
  /// A size at which the library is about as quick.
  size,
  /// Types or options that matstack does not cover, or a wrong call.
  arguments,
  /// Many members fail or nearly do, or the library raises for one.
  doubtful,
  fault
};
constexpr int kVerdictCount = 7;

}  // namespace matstack::python::accelerate
