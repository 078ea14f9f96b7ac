// What a back end provides for the algorithms of this folder. A Vendor is a chunk of the batch,
// copied into column-major scratch, with the routines that work on it.
//
// Outside a for_each, the algorithms learn of a matrix's values only by needs_second_try() and
// are_all_zero(). So a GPU runs the rest without waiting, and a workspace query on no matrices at
// all finds the scratch that they need.
#pragma once

#include <concepts>
#include <cstdint>

#include "core/function_ref.h"
#include "matstack/detail/team.h"
#include "vendor_route/chunk.h"

namespace matstack::detail::vendor_route {

/// It shares a launch out in chunks, and describes its library.
template <class Vendor>
concept RunsChunks = std::derived_from<Vendor, Chunk> &&
    requires(const Launch& launch, FunctionRef<void(Vendor&)> task) {
  // Runs the task as a workspace query, and then on each chunk.
  Vendor::for_each_chunk(launch, task);
  // Whether every chunk is a single matrix.
  { Vendor::kOneMatrixAtATime } -> std::same_as<const bool&>;
  // Whether eigh() fails on tiny columns, and may not sort.
  { Vendor::kEighNeedsGuards } -> std::same_as<const bool&>;
  // The order up to which svd() runs our own kernels.
  { Vendor::kLargestOwnSvd } -> std::same_as<const Index&>;
  { Vendor::has_geev() } -> std::same_as<bool>;
};

/// It copies matrices in and out, and runs elementwise passes over them.
template <class Vendor, class T>
concept RunsPasses = requires(Vendor& vendor, Operand operand, Matrices<T> a,
                              Matrices<Magnitudes<RealOf<T>>> into, Matrices<std::int32_t> swaps,
                              Matrices<std::int32_t> order, void (*body)(Index k, Index i, Index j),
                              EveryColumn where, void (*task)(Solo team, Index k)) {
  vendor.read(operand, a);
  vendor.write(a, operand);
  // Calls body(k, i, j) in any order, in the columns for which where(k, j) holds.
  vendor.for_each(Region{}, body, where);
  // Calls task(team, k) for each matrix. The back end chooses the kind of team.
  vendor.for_each_matrix(task);
  // Merges the magnitudes of column j into into(k, 0, j).
  vendor.measure(a, Part::all, into);
  // Sets order(k, i) to the row that the swaps bring to place i.
  vendor.order_rows(swaps, order);
};

/// It has these routines of BLAS and LAPACK. Each factorisation destroys `a`, and `info` is 0 for
/// success.
template <class Vendor>
concept HasRoutines = requires(Vendor& vendor, AnyMatrices a, AnyMatrices b, AnyMatrices c,
                               AnyMatrices tau, AnyMatrices values, AnyMatrices vectors,
                               AnyMatrices u, AnyMatrices vh, Matrices<std::int32_t> pivots,
                               Matrices<std::int32_t> info, bool with_vectors) {
  vendor.gemm(Op::none, a, Op::none, b, c);
  vendor.trsm(Side::left, kLower, Op::none, a, b);
  // Pivots count from 1, and absent ones mean no pivoting.
  vendor.getrf(a, pivots);
  // It reads the lower triangle, and leaves the upper one undefined.
  vendor.potrf(a, info);
  vendor.geqrf(a, tau);
  vendor.orgqr(a, tau);
  // `a` is not wide, and u and vh may be absent. It returns false if our own kernels served, which
  // need no second try.
  { vendor.svd(a, u, values, vh, info) } -> std::same_as<bool>;
  // It reads the lower triangle, and leaves the vectors in `a` if they are wanted.
  vendor.eigh(a, values, with_vectors, info);
  // For real types the vectors are packed as in LAPACK, and wr and wi are the two columns of
  // `values`. The vectors may be absent.
  vendor.geev(a, values, vectors, info);

  // Whether any info is not 0. A GPU waits to find out.
  { vendor.needs_second_try(info) } -> std::same_as<bool>;
  // False too in a workspace query, and where a GPU may not wait.
  { vendor.are_all_zero(info) } -> std::same_as<bool>;
  // These use another method on the matrices whose info is not 0. `vectors` may be absent, and is
  // `a` itself if kOneMatrixAtATime.
  vendor.svd_again(a, u, values, vh, info);
  vendor.eigh_again(a, values, vectors, info);
};

template <class Vendor, class T>
concept VendorFor = RunsChunks<Vendor> && RunsPasses<Vendor, T> && HasRoutines<Vendor>;

/// Optional, for a library that never reads a matrix's other triangle.
template <class Vendor, class T>
concept CopiesTriangles = requires(Vendor& vendor, Operand operand, Matrices<T> a,
                                   Matrices<std::int32_t> statuses) {
  // It leaves the upper triangle undefined.
  vendor.read_lower(operand, a);
  // It stores zeros above the diagonal, or NaN for a matrix that failed.
  vendor.write_lower(a, operand, statuses);
};

}  // namespace matstack::detail::vendor_route
