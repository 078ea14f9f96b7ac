// The vendor calls of the GPU's Vendor, which vendor_route/contract.h describes. A chunk's matrices
// are contiguous, except those that gemm reads in place.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "vendor_route/chunk.h"

namespace matstack::detail::cuda::cusolver {

using vendor_route::AnyMatrices;
using vendor_route::Index;
using vendor_route::Matrices;
using vendor_route::Op;
using vendor_route::Side;
using vendor_route::Triangle;

class Handles;

class Routines : public vendor_route::Chunk {
 public:
  using Chunk::Chunk;
  using Integers = Matrices<std::int32_t>;

  struct Svd {
    AnyMatrices a;
    AnyMatrices u;
    AnyMatrices s;
    AnyMatrices vh;
    Integers info;
  };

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
  bool needs_second_try(const Integers& info);
  bool are_all_zero(const Integers& info);

  /// Whether the cuSOLVER at hand has geev, which must not be called otherwise.
  static bool has_geev();
  void geev(const AnyMatrices& a, const AnyMatrices& values, const AnyMatrices& vectors,
            const Integers& info);

 private:
  [[nodiscard]] DType dtype() const { return launch().dtype; }
  [[nodiscard]] Device device() const { return execution().device; }
  [[nodiscard]] const Execution& execution() const { return launch().execution; }
  /// Not every routine writes `info` when it succeeds.
  void clear(const Integers& info);
  /// Waits for `info`, lists the matrices where it is not 0, and clears it.
  std::vector<Index> take_failures(const Integers& info);
  /// Runs a first method. If cuSOLVER breaks down, `matrices` entries of `info` become failures, so
  /// that the second method takes them and the rest of the stack is not lost.
  void first_try(std::int32_t* info, Index matrices, FunctionRef<void()> method);

  /// Sets `info` to a failure if the columns are too far from orthonormal to mend.
  void reorthogonalise(Handles& handles, void* q, Index rows, Index cols, Index ld,
                       std::int32_t* info);
  /// The elements of workspace that gesvdj wants for a matrix of this size.
  int gesvdj_length(Handles& handles, const Svd& svd, Index rows, Index cols);
  void svd_by_jacobi(Handles& handles, const Svd& svd, std::span<const Index> matrices);
  void svd_by_qr_iteration(Handles& handles, const Svd& svd, std::span<const Index> matrices);
};

}  // namespace matstack::detail::cuda::cusolver
