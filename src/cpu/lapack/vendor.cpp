#include "cpu/lapack/vendor.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "cpu/lapack/blas_threads.h"
#include "cpu/parallel.h"

namespace matstack::detail::cpu::lapack {
namespace {

constexpr double kFlopsPerNanosecond = 30;
constexpr double kBytesPerNanosecond = 8;
constexpr double kNanosecondsPerCall = 200;
/// Below this, waking the library's threads costs more than they save.
constexpr double kLeastNanosecondsToThreadBlas = 100e3;
/// Below this, the library's threads gain so little that even a few matrices are best side by side.
constexpr double kLeastNanosecondsToScaleWell = 10e6;

bool blas_threads_win(Index count, double nanoseconds, int budget) {
  if (count == 1) return nanoseconds > kLeastNanosecondsToThreadBlas;
  return nanoseconds > kLeastNanosecondsToScaleWell && 2 * count <= budget;
}

template <class Real>
void merge(vendor_route::Magnitudes<Real>& found, Real largest, Real smallest) {
  if (largest > found.largest || is_nan(largest)) found.largest = largest;
  if (smallest > 0) found.smallest = min(found.smallest, smallest);
}

// By hand, because a compiler may not reorder comparisons among which there could be a NaN.
template <class Real>
void measure_in_vectors(const Real* values, Index count, vendor_route::Magnitudes<Real>& found) {
  using Vector [[gnu::vector_size(16)]] = Real;
  using Bits [[gnu::vector_size(16)]] = BitsOf<Real>;
  constexpr Index kWidth = sizeof(Vector) / sizeof(Real);
  const Vector infinity = Vector{} + Limits<Real>::infinity;
  Vector largest{};
  Vector smallest = infinity;
  Bits nan{};
  Index i = 0;
  for (; i + kWidth <= count; i += kWidth) {
    Bits bits;
    std::memcpy(&bits, values + i, sizeof(bits));
    const auto size = reinterpret_cast<Vector>(bits & std::numeric_limits<BitsOf<Real>>::max());
    const Vector non_zero = size == 0 ? infinity : size;
    largest = size > largest ? size : largest;
    smallest = non_zero < smallest ? non_zero : smallest;
    nan |= size != size;
  }
  vendor_route::Magnitudes<Real> merged = found;
  for (Index lane = 0; lane < kWidth; ++lane) {
    merge(merged, nan[lane] != 0 ? Limits<Real>::nan : largest[lane], smallest[lane]);
  }
  for (; i < count; ++i) merge(merged, abs(values[i]), abs(values[i]));
  found = merged;
}

}  // namespace

void measure_run(const float* values, Index count, vendor_route::Magnitudes<float>& found) {
  measure_in_vectors(values, count, found);
}

void measure_run(const double* values, Index count, vendor_route::Magnitudes<double>& found) {
  measure_in_vectors(values, count, found);
}

void Vendor::order_rows(const Integers& swaps, const Integers& order) {
  if (is_workspace_query()) return;
  std::iota(order.data, order.data + order.rows, 0);
  for (Index i = 0; i < order.rows; ++i) std::swap(order(0, i), order(0, swaps(0, i)));
}

void Vendor::for_each_chunk(const Launch& launch, FunctionRef<void(Vendor&)> task) {
  Vendor query(launch);
  task(query);
  const double nanoseconds = kNanosecondsPerCall + query.flops() / kFlopsPerNanosecond +
                             static_cast<double>(query.scratch_bytes()) / kBytesPerNanosecond;
  const int budget = thread_budget(launch.execution);
  const bool in_blas = blas_threads_win(launch.grid.count, nanoseconds, budget);
  const int blas_threads = in_blas ? budget : 1;

  // Held here too, so that the setting does not rise and fall between the workers' ranges.
  const BlasThreadLimit limit(blas_threads);
  // MKL's workspaces depend on its thread count, so they are measured again under the limit.
  Vendor limited(launch);
  task(limited);
  const std::size_t bytes = limited.scratch_bytes();
  const Workload workload{.items = launch.grid.count,
                          .nanoseconds_per_item = nanoseconds,
                          .scratch_bytes = bytes,
                          .max_threads = in_blas ? 1 : most_blas_callers()};
  parallel_for(launch.execution, workload, [&](Index begin, Index end, void* scratch) {
    const BlasThreadLimit worker_limit(blas_threads);
    const ForkDelay delay;
    for (Index matrix = begin; matrix < end; ++matrix) {
      Vendor vendor(launch, matrix, 1, {static_cast<std::byte*>(scratch), bytes});
      task(vendor);
    }
  });
}

}  // namespace matstack::detail::cpu::lapack
