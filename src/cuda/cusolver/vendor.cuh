// The GPU's Vendor, as vendor_route/contract.h describes it: as many matrices as fit a bounded
// workspace.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "core/function_ref.h"
#include "cuda/check.h"
#include "cuda/cusolver/passes.cuh"
#include "cuda/cusolver/routines.h"
#include "cuda/routing.h"
#include "cuda/tuning.h"
#include "kernels/footprint.h"
#include "vendor_route/operands.h"

namespace matstack::detail::cuda::cusolver {

class Vendor : public Routines {
 public:
  static constexpr bool kOneMatrixAtATime = false;
  static constexpr bool kEighNeedsGuards = true;
  static constexpr Index kLargestOwnSvd = kSmallSize;

  using Routines::Routines;

  static void for_each_chunk(const Launch& launch, FunctionRef<void(Vendor&)> task) {
    Vendor query(launch);
    task(query);
    const std::size_t bytes_each = query.scratch_bytes();
    const Index total = launch.grid.count;
    const auto fitting =
        static_cast<Index>(kMostScratchBytes / std::max<std::size_t>(bytes_each, 1));
    const Index most = std::clamp<Index>(fitting, 1, kShortGridAxis);
    // Equal chunks, so that the last is not too small for the batched routines.
    const Index chunks = (total + most - 1) / most;
    const Index size = (total + chunks - 1) / chunks;
    const std::size_t bytes = bytes_each * static_cast<std::size_t>(size);
    const Buffer scratch(bytes, launch.execution);
    for (Index first = 0; first < total; first += size) {
      Vendor vendor(launch, first, std::min(size, total - first),
                    {static_cast<std::byte*>(scratch.data()), bytes});
      task(vendor);
    }
  }

  template <class T>
  void read(const Operand& from, Matrices<T> to) {
    copy<T>({from, launch().grid, first()}, strided(to));
  }

  template <class T>
  void write(Matrices<T> from, const Operand& to) {
    copy<T>(strided(from), {to, launch().grid, first()});
  }

  template <class Body, class Where = vendor_route::EveryColumn>
  void for_each(vendor_route::Region region, Body body, Where where = {}) {
    const passes::Segments segments(region, count(), 1);
    start(passes::for_each<Body, Where>, segments.blocks(), segments, body, where);
  }

  template <class Body>
  void for_each_matrix(Body body) {
    start(passes::for_each_matrix<Body>, count(), count(), body);
  }

  template <class T>
  void measure(Matrices<T> a, vendor_route::Part part,
               Matrices<vendor_route::Magnitudes<RealOf<T>>> into) {
    const passes::Segments segments(a.region(part), count(), kWarpSize);
    start(passes::measure<T>, segments.blocks(), segments, a, into);
  }

  void order_rows(const Integers& swaps, const Integers& order) {
    for_each({1, order.rows}, passes::TraceRow{swaps, order});
  }

 private:
  template <class T>
  static passes::Strided strided(Matrices<T> scratch) {
    return {vendor_route::operand_of(scratch, kParts<T>), Grid{}, 0};
  }

  static bool runs_along_rows(const Operand& operand) {
    return std::abs(operand.col_stride) < std::abs(operand.row_stride);
  }

  template <class T>
  void copy(passes::Strided from, passes::Strided to) {
    // From here on, the writes run down the columns.
    if (to.operand.cols > 1 && (to.operand.rows == 1 || runs_along_rows(to.operand))) {
      from.operand = from.operand.transposed();
      to.operand = to.operand.transposed();
    }
    const Index rows = to.operand.rows;
    const Index cols = to.operand.cols;
    if (runs_along_rows(from.operand) && std::min(rows, cols) >= passes::kTile / 4) {
      const Index tiles = count() * passes::tiles_along(rows) * passes::tiles_along(cols);
      start(passes::copy_transposing<T>, tiles, count(), from, to);
    } else {
      const passes::Segments segments({rows, cols}, count(), 1);
      start(passes::copy<T>, segments.blocks(), segments, from, to);
    }
  }

  template <class... Args>
  void start(void (*kernel)(Args...), Index blocks, Args... args) {
    if (blocks == 0) return;
    const Index most = tuning_of(launch().execution.device).vendor.most_blocks_per_pass;
    kernel<<<static_cast<unsigned>(std::min(blocks, most)), passes::kBlockThreads, 0,
             stream_of(launch().execution)>>>(args...);
    check(cudaGetLastError(), "launching a kernel");
  }
};

}  // namespace matstack::detail::cuda::cusolver
