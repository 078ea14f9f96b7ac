// Test arrays, and their values read back without the toolkit.
#pragma once

#include <matstack/toolkit.h>

#include <complex>
#include <limits>
#include <random>
#include <vector>

#include "support/fixture.h"

namespace matstack::test {

using Value = std::complex<double>;
using Values = std::vector<Value>;

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr DType kEveryDType[] = {DType::boolean,   DType::int32,   DType::int64,
                                        DType::float32,   DType::float64, DType::complex64,
                                        DType::complex128};

bool is_complex(DType dtype);
bool is_floating(DType dtype);
/// 0 for the exact types.
double epsilon_of(DType dtype);

/// In row-major order.
Values values_of(const View& array);
Tensor tensor_of(const Values& values, DType dtype, const Dims& shape, Device device);
/// Whole numbers from -9 to 9, so that sums are exact and ties are common. Each call differs.
Tensor small_numbers(DType dtype, const Dims& shape, Device device);

/// The error may be `tolerance` times each expected value's size. NaN matches NaN.
testing::AssertionResult holds(const View& array, const Dims& shape, const Values& expected,
                               double tolerance = 0);

/// The places in `values_of` of each line along `axis`.
std::vector<std::vector<std::size_t>> lines_of(const Dims& shape, int axis);

/// Shapes on both sides of each engine's thresholds, whichever axis is taken.
std::vector<Dims> engine_shapes();
/// A few small ones, for racecheck: long and short lines, along memory and across it.
std::vector<Dims> team_shapes();

}  // namespace matstack::test
