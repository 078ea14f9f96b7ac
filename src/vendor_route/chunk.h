// The algorithms in this folder run on either device, over a Vendor: a chunk of the batch, copied
// into column-major scratch. They never branch on a matrix's values outside a for_each, so a GPU
// runs them without waiting, and a workspace query on no matrices at all finds the scratch they
// need.
//
// A back end's Vendor derives from Chunk, and adds:
//
//   static for_each_chunk(launch, task)  runs task(vendor) as a query, then it on each chunk
//   static kOneMatrixAtATime             whether every chunk is a single matrix
//   static kEighNeedsGuards              whether eigh() fails on tiny columns, and may not sort
//   static has_geev()                    whether the vendor has that routine
//   static kLargestOwnSvd                the order up to which svd() beats the vendor's
//
//   read(operand, to), write(from, operand)
//   for_each(region, body, where)        body(k, i, j) in any order, in columns where(k, j)
//   for_each_matrix(body)                body(team, k), for a team as in matstack/detail/team.h
//   measure(a, part, into)               merges column j's Magnitudes into into(k, 0, j)
//   order_rows(swaps, order)             order(k, i) is the row that the swaps bring to place i
//
//   gemm(op_a, a, op_b, b, product)
//   trsm(side, triangle, op, a, b)
//   getrf(a, pivots)                     pivots count from 1; absent ones mean no pivoting
//   potrf(a, info)                       on the lower triangle; the upper one is left undefined
//   geqrf(a, tau), orgqr(q, tau)
//   svd(a, u, s, vh, info)               a is not wide; u and vh may be absent
//   eigh(a, values, vectors, info)       from the lower triangle; `a` becomes the vectors if asked
//   geev(a, values, vectors, info)       for real types, packed as in LAPACK, with wr and wi as the
//                                        two columns of `values`; vectors may be absent
//
// If its vendor never reads a matrix's other triangle, it may also add:
//
//   read_lower(operand, to)              leaves the upper triangle undefined
//   write_lower(from, operand, outcomes) stores zeros above the diagonal, or NaN if failed
//
// second_try.h lists what else svd() and eigh() need.
//
// `info` is 0 for success. Each of the factorisations destroys `a`.
#pragma once

#include <cstddef>
#include <span>

#include "core/execution.h"
#include "vendor_route/matrices.h"

namespace matstack::detail::vendor_route {

/// Consecutive matrices of a launch, and the scratch for them.
class Chunk {
 public:
  static constexpr std::size_t kAlignment = 64;

  /// A workspace query, which holds no matrices and counts the scratch for one.
  explicit Chunk(const Launch& launch);
  /// `scratch` is aligned, and has `count` times the query's bytes.
  Chunk(const Launch& launch, Index first, Index count, std::span<std::byte> scratch);

  [[nodiscard]] const Launch& launch() const { return launch_; }
  [[nodiscard]] Index first() const { return first_; }
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool is_workspace_query() const { return count_ == 0; }
  [[nodiscard]] std::size_t scratch_bytes() const { return used_; }

  /// Uninitialised, and valid as long as the chunk. In a launch of one matrix the stride is 0, so
  /// that the chunks of another launch can all share it.
  template <class T>
  Matrices<T> allocate(Index rows = 1, Index cols = 1) {
    const Index ld = leading_dimension(rows, cols, sizeof(T));
    T* const data = static_cast<T*>(take(ld, cols, sizeof(T)));
    return {data, rows, cols, ld, launch_.grid.count == 1 ? 0 : ld * cols};
  }

 protected:
  void* take(Index rows, Index cols, std::size_t element_bytes);

 private:
  [[nodiscard]] Index leading_dimension(Index rows, Index cols, std::size_t element_bytes) const;

  const Launch& launch_;
  Index first_;
  Index count_;
  std::size_t address_;
  std::size_t capacity_ = 0;
  std::size_t used_ = 0;
};

}  // namespace matstack::detail::vendor_route
