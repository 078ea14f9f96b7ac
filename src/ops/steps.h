// Steps that one family lends to another. Arrays are stacks of matrices that are not
// empty, and outputs that are not wanted may be absent.
#pragma once

#include <optional>

#include "core/array.h"
#include "core/execution.h"
#include "frontend/call.h"

namespace matstack::detail::ops {

inline constexpr const char* kSingular = "is singular, with a zero at pivot";
inline constexpr const char* kNotPositiveDefinite = "is not positive definite, at pivot";

void multiply(const Execution& execution, const Array& a, const Array& b, const Array& product);

void invert(const Execution& execution, const Array& a, const Array& inverse, const Array& status);

/// Reads the lower triangle.
void solve_positive_definite(const Execution& execution, const Array& a, const Array& b,
                             const Array& x, const Array& status);

void solve_triangle(const Execution& execution, const Array& triangle, const Array& b,
                    const Array& x, const Array& status, bool upper, bool unit_diagonal = false);

void factor_qr(const Execution& execution, const Array& a, const Array& q, const Array& r);

void factor_svd(const Execution& execution, const Array& a, const Array& u, const Array& s,
                const Array& vh, const Array& status);

/// A checked `rtol`: one number, or if `per_matrix` is present, one for each matrix.
struct Tolerance {
  double relative;
  Array per_matrix;
};

double default_rtol(DType dtype, std::int64_t rows, std::int64_t cols);

/// Makes `rtols`, if given, an input of the call. It then replaces `rtol`, with one for each
/// matrix.
Tolerance tolerance_of(Call& call, const Array& a, const Array* rtols, std::optional<double> rtol);

/// Rejects a tolerance in an array as tolerance_of() rejects a number. That needs the data, so it
/// is part of running the call.
void check_tolerance(const Call& call, const Execution& execution, const Tolerance& tolerance,
                     const Array& status);

void measure_spectrum(const Execution& execution, const Array& a, const Tolerance& tolerance,
                      const Array& rank, const Array& cond, const Array& status);

void pseudo_invert(const Execution& execution, const Array& a, const Tolerance& tolerance,
                   const Array& inverse, const Array& status);

}  // namespace matstack::detail::ops
