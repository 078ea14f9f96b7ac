// LAPACK: LU, Cholesky and QR.
#include <cstring>

#include "core/visit.h"
#include "cpu/lapack/lapack.h"
#include "matstack/detail/range.h"

namespace matstack::detail::cpu::lapack {
namespace {

constinit Routine getrf_routine("getrf");
constinit Routine potrf_routine("potrf");
constinit Routine geqrf_routine("geqrf");
constinit Routine orgqr_routine("orgqr", "ungqr");

/// With many reflectors the routines work in panels, and a panel's length is then the least that is
/// safe: were it to overflow, they would take any workspace for enough.
Index householder_length(Index cols, Index reflectors) {
  constexpr Index kPanelWidth = 32;
  constexpr Index kMostUnblocked = 128;
  return reflectors > kMostUnblocked ? kPanelWidth * cols : cols;
}

/// Leaves the column as it is under a zero pivot, as getrf does.
template <class T>
void divide_by_pivot(T* column, Index rows) {
  if (is_zero(column[0])) return;
  const Divisor<T> pivot(column[0]);
  for (Index i = 1; i < rows; ++i) column[i] = pivot.divide(column[i]);
}

}  // namespace

void Lapack::getrf(const AnyMatrices& a, const Integers& pivots) {
  if (!pivots.present()) return getrf_without_pivots(a);
  const Function function = getrf_routine[dtype()];
  const Work found = integers(a.rows);
  if (!account(1.5, a.rows, a.rows, a.rows)) return;
  function.with_info(a.rows, a.cols, a.data, a.ld, found.data);
  const auto* const bytes = static_cast<const std::byte*>(found.data);
  const Index step = provider().integer_bytes;
  for (Index i = 0; i < a.rows; ++i)
    std::memcpy(&pivots(0, i), bytes + i * step, sizeof(pivots(0)));
}

// LAPACK has no such routine. This halves the columns as getrf2 does, so that nearly all of the
// work is in gemm.
void Lapack::getrf_without_pivots(const AnyMatrices& a) {
  if (a.cols == 1) {
    if (is_workspace_query()) return;
    return visit_floating(dtype(), [&]<class T>(std::type_identity<T>) {
      divide_by_pivot(static_cast<T*>(a.data), a.rows);
    });
  }
  const Index left = a.cols / 2;
  const Index right = a.cols - left;
  const AnyMatrices top_right = a.block(0, left, left, right);
  const AnyMatrices rest = a.block(left, left, a.rows - left, right);
  getrf_without_pivots(a.block(0, 0, a.rows, left));
  trsm(Side::left, vendor_route::kUnitLower, Op::none, a.block(0, 0, left, left), top_right);
  subtract_product(a.block(left, 0, rest.rows, left), top_right, rest);
  getrf_without_pivots(rest);
}

void Lapack::potrf(const AnyMatrices& a, const Integers& info) {
  const Function function = potrf_routine[dtype()];
  if (!account(0.7, a.rows, a.rows, a.rows)) return;
  info(0) = function.with_info('L', a.rows, a.data, a.ld);
}

void Lapack::geqrf(const AnyMatrices& a, const AnyMatrices& tau) {
  const Function function = geqrf_routine[dtype()];
  account(5, a.rows, a.cols, tau.rows);
  const Index least = addressable(householder_length(a.cols, tau.rows), function, a);
  with_workspace(least, [&](void* work, Index length) {
    return function.with_info(a.rows, a.cols, a.data, a.ld, tau.data, work, length);
  });
}

void Lapack::orgqr(const AnyMatrices& q, const AnyMatrices& tau) {
  const Function function = orgqr_routine[dtype()];
  account(5, q.rows, q.cols, tau.rows);
  const Index least = addressable(householder_length(q.cols, tau.rows), function, q);
  with_workspace(least, [&](void* work, Index length) {
    return function.with_info(q.rows, q.cols, tau.rows, q.data, q.ld, tau.data, work, length);
  });
}

}  // namespace matstack::detail::cpu::lapack
