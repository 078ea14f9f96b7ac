#include "cuda/cusolver/workspace_overflow.h"

#include <cmath>
#include <string>

#include "matstack/error.h"

namespace matstack::detail::cuda::cusolver {
namespace {

using vendor_route::Index;

/// No routine wants 32 times its matrix, so up to this many elements none overflows.
constexpr double kMostSafeElements = 0x1p26;
/// From one query to the next. A length then grows by less than double.
constexpr double kGrowth = 1.25;
/// So only a length that has reached this can overflow in a step.
constexpr Index kHalfRange = Index{1} << 30;

}  // namespace

bool workspace_fits(Index rows, Index cols, WorkspaceQuery ask) {
  const double excess = static_cast<double>(rows) * static_cast<double>(cols) / kMostSafeElements;
  if (excess <= 1) return true;
  const auto steps = static_cast<int>(std::ceil(std::log(excess) / std::log(kGrowth * kGrowth)));
  Index previous = 0;
  for (int step = steps; step >= 0; --step) {
    const auto shrunk = [&](Index size) {
      return static_cast<Index>(std::ceil(static_cast<double>(size) / std::pow(kGrowth, step)));
    };
    Index length = 0;
    try {
      length = ask(shrunk(rows), shrunk(cols));
    } catch (const ArgumentError&) {
      return false;
    }
    if (length < 0 || (previous >= kHalfRange && length < previous)) return false;
    previous = length;
  }
  return true;
}

void require_workspace(const char* routine, const vendor_route::AnyMatrices& a,
                       WorkspaceQuery ask) {
  if (workspace_fits(a.rows, a.cols, ask)) return;
  throw ArgumentError("a " + std::to_string(a.rows) + " x " + std::to_string(a.cols) +
                      " matrix is too large for cuSOLVER's " + routine +
                      ", which counts in 32-bit integers");
}

}  // namespace matstack::detail::cuda::cusolver
