// The CPU's Vendor, as vendor_route/contract.h describes it: one matrix in one thread's scratch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/function_ref.h"
#include "cpu/lapack/lapack.h"
#include "kernels/element.h"
#include "matstack/detail/team.h"
#include "vendor_route/outcomes.h"

namespace matstack::detail::cpu::lapack {

/// Merges `count` scalars into `found`.
void measure_run(const float* values, Index count, vendor_route::Magnitudes<float>& found);
void measure_run(const double* values, Index count, vendor_route::Magnitudes<double>& found);

class Vendor : public Lapack {
 public:
  static constexpr bool kOneMatrixAtATime = true;
  static constexpr bool kEighNeedsGuards = false;
  static constexpr Index kLargestOwnSvd = 0;

  using Lapack::Lapack;

  static bool has_geev() { return true; }
  static void for_each_chunk(const Launch& launch, FunctionRef<void(Vendor&)> task);

  template <class T>
  void read(const Operand& from, Matrices<T> to, bool lower_only = false) {
    pair_elements(from, to, lower_only,
                  [from](Index offset, T& scratch) { scratch = read_element<T>(from, offset); });
  }

  template <class T>
  void write(Matrices<T> from, const Operand& to, bool lower_only = false) {
    pair_elements(to, from, lower_only,
                  [to](Index offset, T& scratch) { write_element(to, offset, scratch); });
  }

  template <class T>
  void read_lower(const Operand& from, Matrices<T> to) {
    read(from, to, /*lower_only=*/true);
  }

  template <class T>
  void write_lower(Matrices<T> from, const Operand& to, vendor_route::Outcomes outcomes) {
    if (is_workspace_query()) return;
    write(from, to, /*lower_only=*/true);
    fill_above_diagonal(to, outcomes(0) == 0 ? constant<T>(0) : not_a_number<T>());
  }

  template <class Body, class Where = vendor_route::EveryColumn>
  void for_each(vendor_route::Region region, Body body, Where where = {}) {
    if (is_workspace_query()) return;
    for (Index j = 0; j < region.cols; ++j) {
      if (!where(0, j)) continue;
      const Index end = region.end_row(j);
      for (Index i = region.first_row(j); i < end; ++i) body(0, i, j);
    }
  }

  template <class Body>
  void for_each_matrix(const Body& body) {
    if (!is_workspace_query()) body(Solo{}, 0);
  }

  template <class T>
  void measure(Matrices<T> a, vendor_route::Part part,
               Matrices<vendor_route::Magnitudes<RealOf<T>>> into) {
    if (is_workspace_query()) return;
    const vendor_route::Region region = a.region(part);
    for (Index j = 0; j < a.cols; ++j) {
      const Index first = region.first_row(j);
      const Index length = region.end_row(j) - first;
      if (length <= 0) continue;
      measure_run(reinterpret_cast<const RealOf<T>*>(&a(0, first, j)), length * kParts<T>,
                  into(0, 0, j));
    }
  }

  void order_rows(const Integers& swaps, const Integers& order);

 private:
  template <class T>
  void fill_above_diagonal(Operand to, T value) {
    const Index start = to.offset(launch().grid, first());
    const bool by_rows = std::abs(to.col_stride) < std::abs(to.row_stride);
    if (!by_rows) to = to.transposed();
    for (Index i = 0; i < to.rows; ++i) {
      const Index end = by_rows ? to.cols : i;
      for (Index j = by_rows ? i + 1 : 0; j < end; ++j) {
        write_element(to, start + element_offset(to, i, j), value);
      }
    }
  }

  /// Calls `visit(offset, element)` in an order that follows the operand's memory. If that is by
  /// rows, it takes a band of columns at a time, whose current lines all stay in the cache.
  /// Even with `lower_only` it may visit some elements just above the diagonal.
  template <class T, class Visit>
  [[gnu::noinline]] void pair_elements(const Operand& operand, Matrices<T> scratch, bool lower_only,
                                       Visit visit) {
    constexpr Index kBand = 256;
    constexpr Index kRowsAtOnce = 8;
    constexpr Index kLine = 64 / sizeof(T);
    constexpr Index kAhead = 16;
    if (is_workspace_query()) return;
    const Index start = operand.offset(launch().grid, first());
    const Index down = operand.row_stride;
    const Index across = operand.col_stride;
    if (scratch.cols == 1 || std::abs(down) <= std::abs(across)) {
      for (Index j = 0; j < scratch.cols; ++j) {
        for (Index i = lower_only ? j : 0; i < scratch.rows; ++i)
          visit(start + i * down + j * across, scratch(0, i, j));
      }
      return;
    }
    for (Index band = 0; band < scratch.cols; band += kBand) {
      const Index end = std::min(band + kBand, scratch.cols);
      Index i = lower_only ? band : 0;
      for (; i + kRowsAtOnce <= scratch.rows; i += kRowsAtOnce) {
        const Index last = lower_only ? std::min(end, i + kRowsAtOnce) : end;
        for (Index j = band; j < last; ++j) {
          // The processor cannot follow so many columns at once.
          for (Index line = 0; line < kRowsAtOnce; line += kLine) {
            __builtin_prefetch(&scratch(0, i, j) + kAhead + line);
          }
          MATSTACK_UNROLL
          for (Index row = 0; row < kRowsAtOnce; ++row) {
            visit(start + (i + row) * down + j * across, scratch(0, i + row, j));
          }
        }
      }
      for (; i < scratch.rows; ++i) {
        for (Index j = band; j < end; ++j) visit(start + i * down + j * across, scratch(0, i, j));
      }
    }
  }
};

}  // namespace matstack::detail::cpu::lapack
