// One value from each line of elements along an axis, or from a whole array. Sums are taken in
// double precision, and give the same bits whatever the thread count.
#pragma once

#include <optional>

#include "matstack/tensor.h"

namespace matstack {

struct ReduceOptions {
  Context context{};
  /// By default all elements, in row-major order.
  std::optional<int> axis{};
  /// Leaves an extent of 1 in place of each reduced axis, so that the result broadcasts.
  bool keepdims = false;
};

/// Integers and booleans give int64.
Tensor sum(const View& a, const ReduceOptions& options = {});
Tensor prod(const View& a, const ReduceOptions& options = {});
Tensor mean(const View& a, const ReduceOptions& options = {});
/// NaN wins. A line must not be empty.
Tensor min(const View& a, const ReduceOptions& options = {});
Tensor max(const View& a, const ReduceOptions& options = {});
/// The first such position, as int64.
Tensor argmin(const View& a, const ReduceOptions& options = {});
Tensor argmax(const View& a, const ReduceOptions& options = {});
/// Of booleans.
Tensor all(const View& a, const ReduceOptions& options = {});
Tensor any(const View& a, const ReduceOptions& options = {});
/// The sum of conj(a)·b. They broadcast, and the axis is one of the broadcast shape.
Tensor dot(const View& a, const View& b, const ReduceOptions& options = {});

struct VarianceOptions {
  Context context{};
  std::optional<int> axis{};
  bool keepdims = false;
  /// The divisor is the count less this. 1 gives the sample variance.
  double correction = 0;
};
Tensor variance(const View& a, const VarianceOptions& options = {});

struct NormOptions {
  Context context{};
  std::optional<int> axis{};
  bool keepdims = false;
  /// Above 0, or infinity.
  double p = 2;
};
/// The Lp norm of the elements, free of overflow and underflow on the way.
Tensor norm(const View& a, const NormOptions& options = {});

struct DistanceOptions {
  Context context{};
  double p = 2;
};
/// The Lp distance from each row of a, (..., m, d), to each row of b, (..., n, d): (..., m, n).
Tensor pairwise_distances(const View& a, const View& b, const DistanceOptions& options = {});

}  // namespace matstack
