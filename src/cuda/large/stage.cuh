// The GPU's Stage, as staged/stage.h describes it: as many matrices as fit a bounded workspace.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "core/function_ref.h"
#include "cuda/check.h"
#include "cuda/large/passes.cuh"
#include "cuda/large/tuning.h"
#include "cuda/large/vendor.h"
#include "kernels/problems.h"
#include "staged/operands.h"

namespace matstack::detail::cuda::large {

class Stage : public Vendor {
 public:
  static constexpr bool kOneMatrixAtATime = false;
  static constexpr bool kEighNeedsGuards = true;
  static constexpr Index kLargestOwnSvd = kSmallSize;

  using Vendor::Vendor;

  static void for_each_chunk(const Launch& launch, FunctionRef<void(Stage&)> task) {
    Stage rehearsal(launch);
    task(rehearsal);
    const std::size_t bytes_each = rehearsal.scratch_bytes();
    const Index total = launch.grid.count;
    const auto fitting =
        static_cast<Index>(kMostScratchBytes / std::max<std::size_t>(bytes_each, 1));
    const Index most = std::clamp<Index>(fitting, 1, kMostMatricesPerChunk);
    // Equal chunks, so that the last is not too small for the batched routines.
    const Index chunks = (total + most - 1) / most;
    const Index size = (total + chunks - 1) / chunks;
    const std::size_t bytes = bytes_each * static_cast<std::size_t>(size);
    const Buffer scratch(bytes, launch.execution);
    for (Index first = 0; first < total; first += size) {
      Stage stage(launch, first, std::min(size, total - first),
                  {static_cast<std::byte*>(scratch.data()), bytes});
      task(stage);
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

  template <class Body, class Where = staged::EveryColumn>
  void for_each(staged::Region region, Body body, Where where = {}) {
    const passes::Segments segments(region, count(), 1);
    start(passes::for_each<Body, Where>, segments.blocks(), segments, body, where);
  }

  template <class Body>
  void for_each_matrix(Body body) {
    start(passes::for_each_matrix<Body>, count(), count(), body);
  }

  template <class T>
  void measure(Matrices<T> a, staged::Part part, Matrices<staged::Magnitudes<RealOf<T>>> into) {
    const passes::Segments segments(a.region(part), count(), kWarpSize);
    start(passes::measure<T>, segments.blocks(), segments, a, into);
  }

  void order_rows(const Integers& swaps, const Integers& order) {
    for_each({1, order.rows}, passes::TraceRow{swaps, order});
  }

 private:
  template <class T>
  static passes::Strided strided(Matrices<T> scratch) {
    return {staged::operand_of(scratch, kParts<T>), Grid{}, 0};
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
      start(passes::copy_turning<T>, tiles, count(), from, to);
    } else {
      const passes::Segments segments({rows, cols}, count(), 1);
      start(passes::copy<T>, segments.blocks(), segments, from, to);
    }
  }

  /// The kernels loop, so they need no more blocks than keep the device busy.
  template <class... Args>
  void start(void (*kernel)(Args...), Index blocks, Args... args) {
    constexpr Index kMostBlocks = 16384;
    if (blocks == 0) return;
    kernel<<<static_cast<unsigned>(blocks < kMostBlocks ? blocks : kMostBlocks),
             passes::kBlockThreads, 0, stream_of(launch().execution)>>>(args...);
    check(cudaGetLastError(), "launching a kernel");
  }
};

}  // namespace matstack::detail::cuda::large
