// The vendor calls of the CPU's Vendor, which vendor_route/contract.h describes. A chunk is one
// matrix.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/function_ref.h"
#include "cpu/lapack/routine.h"
#include "vendor_route/chunk.h"

namespace matstack::detail::cpu::lapack {

using vendor_route::AnyMatrices;
using vendor_route::Index;
using vendor_route::Matrices;
using vendor_route::Op;
using vendor_route::Side;
using vendor_route::Triangle;

class Lapack : public vendor_route::Chunk {
 public:
  using Chunk::Chunk;
  using Integers = Matrices<std::int32_t>;

  void gemm(Op op_a, const AnyMatrices& a, Op op_b, const AnyMatrices& b,
            const AnyMatrices& product);
  void trsm(Side side, Triangle triangle, Op op, const AnyMatrices& a, const AnyMatrices& b);

  void getrf(const AnyMatrices& a, const Integers& pivots);
  void potrf(const AnyMatrices& a, const Integers& info);
  void geqrf(const AnyMatrices& a, const AnyMatrices& tau);
  void orgqr(const AnyMatrices& q, const AnyMatrices& tau);

  bool svd(const AnyMatrices& a, const AnyMatrices& u, const AnyMatrices& s, const AnyMatrices& vh,
           const Integers& info);
  void svd_again(const AnyMatrices& a, const AnyMatrices& u, const AnyMatrices& s,
                 const AnyMatrices& vh, const Integers& info);
  void eigh(const AnyMatrices& a, const AnyMatrices& values, bool vectors, const Integers& info);
  void eigh_again(const AnyMatrices& a, const AnyMatrices& values, const AnyMatrices& vectors,
                  const Integers& info);
  /// A workspace query takes the second try too, so that there is scratch for it.
  [[nodiscard]] bool needs_second_try(const Integers& info) const {
    return is_workspace_query() || info(0) != 0;
  }
  [[nodiscard]] bool are_all_zero(const Integers& info) const { return !needs_second_try(info); }
  void geev(const AnyMatrices& a, const AnyMatrices& values, const AnyMatrices& vectors,
            const Integers& info);

  /// Roughly, of the calls so far, counted as if all ran at the speed of gemm.
  [[nodiscard]] double flops() const { return flops_; }
  /// Adds the cost of `weight`·m·n·k real flops, and returns whether to do the work.
  bool account(double weight, Index m, Index n, Index k);

 private:
  /// An array for LAPACK, and its length.
  struct Work {
    void* data;
    Index length;
  };

  /// Room for the element in which a workspace query is answered.
  struct alignas(16) Answer {
    std::byte bytes[16] = {};
  };

  [[nodiscard]] DType dtype() const { return launch().dtype; }

  void subtract_product(const AnyMatrices& a, const AnyMatrices& b, const AnyMatrices& c);
  void getrf_without_pivots(const AnyMatrices& a);
  void singular_values(const AnyMatrices& a, const AnyMatrices& s, const Integers& info);

  Work work_array(Index length, std::size_t element_bytes);
  Work elements(Index length);
  Work reals(Index length);
  Work integers(Index length);
  /// Returns `length`, of an array that `function` needs for `a`. Throws ArgumentError if LAPACK's
  /// integers cannot count so far, which happens in the query, before anything is copied.
  static Index addressable(Index length, const Function& function, const AnyMatrices& a);
  using WorkspaceCall = FunctionRef<std::int32_t(void* work, Index length)>;
  /// Asks `call` for the workspace it wants, and then runs it unless this is a workspace query.
  std::int32_t with_workspace(Index least_length, WorkspaceCall call, Index extra_length = 0);

  double flops_ = 0;
  Answer ignored_answer_;
};

}  // namespace matstack::detail::cpu::lapack
