// The CPU's Stage, as staged/stage.h describes it: one matrix in one thread's scratch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/function_ref.h"
#include "cpu/large/lapack.h"
#include "kernels/element.h"

namespace matstack::detail::cpu::large {

/// Merges `count` scalars into `found`.
void measure_run(const float* values, Index count, staged::Magnitudes<float>& found);
void measure_run(const double* values, Index count, staged::Magnitudes<double>& found);

class Stage : public Lapack {
 public:
  static constexpr bool kOneMatrixAtATime = true;
  static constexpr bool kEighNeedsDither = false;
  static constexpr Index kLargestOwnSvd = 0;

  using Lapack::Lapack;

  static void for_each_chunk(const Launch& launch, FunctionRef<void(Stage&)> task);

  template <class T>
  void read(const Operand& from, Matrices<T> to) {
    pair_elements(from, to,
                  [from](Index offset, T& staged) { staged = read_element<T>(from, offset); });
  }

  template <class T>
  void write(Matrices<T> from, const Operand& to) {
    pair_elements(to, from, [to](Index offset, T& staged) { write_element(to, offset, staged); });
  }

  template <class Body, class Where = staged::EveryColumn>
  void for_each(staged::Region region, Body body, Where where = {}) {
    if (rehearsing()) return;
    for (Index j = 0; j < region.cols; ++j) {
      if (!where(0, j)) continue;
      const Index end = region.end_row(j);
      for (Index i = region.first_row(j); i < end; ++i) body(0, i, j);
    }
  }

  template <class T>
  void measure(Matrices<T> a, staged::Part part, Matrices<staged::Magnitudes<RealOf<T>>> into) {
    if (rehearsing()) return;
    const staged::Region region = a.region(part);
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
  /// Calls `visit(offset, element)` in an order that follows the operand's memory. If that is by
  /// rows, it takes a band of columns at a time, whose current lines all stay in the cache.
  template <class T, class Visit>
  [[gnu::noinline]] void pair_elements(const Operand& operand, Matrices<T> staged, Visit visit) {
    constexpr Index kBand = 256;
    constexpr Index kRowsAtOnce = 8;
    if (rehearsing()) return;
    const Index start = operand.offset(launch().grid, first());
    const Index down = operand.row_stride;
    const Index across = operand.col_stride;
    if (staged.cols == 1 || std::abs(down) <= std::abs(across)) {
      for (Index j = 0; j < staged.cols; ++j) {
        for (Index i = 0; i < staged.rows; ++i)
          visit(start + i * down + j * across, staged(0, i, j));
      }
      return;
    }
    for (Index band = 0; band < staged.cols; band += kBand) {
      const Index end = std::min(band + kBand, staged.cols);
      Index i = 0;
      for (; i + kRowsAtOnce <= staged.rows; i += kRowsAtOnce) {
        for (Index j = band; j < end; ++j) {
          MATSTACK_UNROLL
          for (Index row = 0; row < kRowsAtOnce; ++row) {
            visit(start + (i + row) * down + j * across, staged(0, i + row, j));
          }
        }
      }
      for (; i < staged.rows; ++i) {
        for (Index j = band; j < end; ++j) visit(start + i * down + j * across, staged(0, i, j));
      }
    }
  }
};

}  // namespace matstack::detail::cpu::large
