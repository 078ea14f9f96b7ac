#include "cpu/lapack/tile_routines.h"

#include <algorithm>
#include <cstring>

#include "vendor_route/conventions.h"

namespace matstack::detail::cpu::lapack {
namespace {

using vendor_route::scalar;

constinit Routine gemm_routine("gemm");
constinit Routine gemv_routine("gemv");
constinit Routine trmm_routine("trmm");
constinit Routine trsm_routine("trsm");
constinit Routine gees_routine("gees");
constinit Routine geqp3_routine("geqp3");
constinit Routine orgqr_routine("orgqr", "ungqr");

/// There is room for panels this wide, and for their triangular factor.
constexpr Index kPanelWidth = 64;

char flag_of(Op op) { return op == Op::none ? 'N' : 'T'; }

std::byte* take_elements(vendor_route::Chunk& chunk, Index count) {
  return chunk.allocate<std::byte>(count * static_cast<Index>(size_of(chunk.launch().dtype))).data;
}

}  // namespace

TileRoutines::TileRoutines(vendor_route::Chunk& chunk, TileWorkspace workspace)
    : dtype_(chunk.launch().dtype),
      work_length_(workspace.cols > 0 ? (kPanelWidth + 4) * (workspace.cols + kPanelWidth + 2) : 0),
      matrices_(take_elements(chunk, workspace.elements)),
      work_(take_elements(chunk, work_length_)),
      values_(take_elements(chunk, 2 * workspace.cols)),
      integers_(chunk.allocate<std::int64_t>(workspace.cols).data) {
  if (!chunk.is_workspace_query()) return;
  for (Routine* routine : {&gemm_routine, &gemv_routine, &trmm_routine, &trsm_routine,
                           &gees_routine, &geqp3_routine, &orgqr_routine}) {
    (*routine)[dtype_];
    (*routine)[complex_dtype(dtype_)];
  }
}

DType TileRoutines::type_of(const AnyMatrices& a) const {
  return a.element_bytes == static_cast<Index>(size_of(dtype_)) ? dtype_ : complex_dtype(dtype_);
}

void TileRoutines::gemm(Op op_a, const AnyMatrices& a, Op op_b, const AnyMatrices& b,
                        const AnyMatrices& product) const {
  gemm_routine[type_of(a)](flag_of(op_a), flag_of(op_b), product.rows, product.cols,
                           op_a == Op::none ? a.cols : a.rows, scalar<1>(dtype_), a.data, a.ld,
                           b.data, b.ld, scalar<0>(dtype_), product.data, product.ld);
}

void TileRoutines::subtract_gemv(Op op, const AnyMatrices& a, const void* x, Index x_step, void* y,
                                 Index y_step) const {
  if (a.rows == 0 || a.cols == 0) return;
  gemv_routine[type_of(a)](flag_of(op), a.rows, a.cols, scalar<-1>(dtype_), a.data, a.ld, x, x_step,
                           scalar<1>(dtype_), y, y_step);
}

void TileRoutines::apply_triangle_on_right(bool divides, bool transposed, const AnyMatrices& a,
                                           const AnyMatrices& b) const {
  (divides ? trsm_routine : trmm_routine)[type_of(a)](
      'R', transposed ? 'U' : 'L', transposed ? 'T' : 'N', 'N', b.rows, b.cols, scalar<1>(dtype_),
      a.data, a.ld, b.data, b.ld);
}

bool TileRoutines::gees(Index n, void* a, void* z) const {
  const Function function = gees_routine[dtype_];
  const void* const unsorted = nullptr;
  std::byte* const second = values_ + n * static_cast<Index>(size_of(dtype_));
  if (is_complex(dtype_)) {
    return function.with_info('V', 'N', unsorted, n, a, n, integers_, values_, z, n, work_,
                              work_length_, second, integers_) == 0;
  }
  return function.with_info('V', 'N', unsorted, n, a, n, integers_, values_, second, z, n, work_,
                            work_length_, integers_) == 0;
}

void TileRoutines::geqp3(Index rows, Index cols, void* a, void* taus) const {
  // A column whose integer is 0 is free to move.
  std::fill_n(integers_, cols, 0);
  const auto call = [&](auto... more_work) {
    geqp3_routine[dtype_].with_info(rows, cols, a, rows, integers_, taus, work_, work_length_,
                                    more_work...);
  };
  is_complex(dtype_) ? call(values_) : call();
}

Index TileRoutines::column(Index j) const {
  const int bytes = provider().integer_bytes;
  std::int64_t counted_from_one = 0;
  std::memcpy(&counted_from_one, reinterpret_cast<const std::byte*>(integers_) + j * bytes,
              static_cast<std::size_t>(bytes));
  return counted_from_one - 1;
}

void TileRoutines::orgqr(Index rows, Index cols, Index count, void* q, const void* taus) const {
  orgqr_routine[dtype_].with_info(rows, cols, count, q, rows, taus, work_, work_length_);
}

}  // namespace matstack::detail::cpu::lapack
