// LAPACK: the factorisations, and the workspace that they ask for.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/visit.h"
#include "cpu/large/lapack.h"
#include "kernels/range.h"
#include "staged/vendor.h"

namespace matstack::detail::cpu::large {
namespace {

constinit Routine getrf_routine("getrf");
constinit Routine potrf_routine("potrf");
constinit Routine geqrf_routine("geqrf");
constinit Routine orgqr_routine("orgqr", "ungqr");
constinit Routine gesdd_routine("gesdd");
constinit Routine syevd_routine("syevd", "heevd");
constinit Routine geev_routine("geev");

/// As a workspace's length, asks for the best one.
constexpr Index kQuery = -1;

/// Leaves the column as it is under a zero pivot, as getrf does.
template <class T>
void divide_by_pivot(T* column, Index rows) {
  if (is_zero(column[0])) return;
  const Divisor<T> pivot(column[0]);
  for (Index i = 1; i < rows; ++i) column[i] = pivot.divide(column[i]);
}

}  // namespace

Lapack::Work Lapack::work_array(Index length, std::size_t element_bytes) {
  void* const data = take(length, 1, element_bytes);
  // A query may write to the start of any work array, and a rehearsal has no scratch.
  return {rehearsing() ? &ignored_answer_ : data, length};
}

Lapack::Work Lapack::elements(Index length) { return work_array(length, size_of(dtype())); }

Lapack::Work Lapack::reals(Index length) { return work_array(length, scalar_size(dtype())); }

Lapack::Work Lapack::integers(Index length) {
  return work_array(length, static_cast<std::size_t>(provider().integer_bytes));
}

Index Lapack::length_in(const void* answer) const {
  // A float cannot hold every length, and older versions round it down.
  const double length = real_dtype(dtype()) == DType::float32
                            ? *static_cast<const float*>(answer) * (1.0 + Limits<float>::eps)
                            : *static_cast<const double*>(answer);
  if (length < 1) throw ArgumentError("the matrices are too large for LAPACK's 32-bit integers");
  return static_cast<Index>(length);
}

template <class Call>
std::int32_t Lapack::with_workspace(const Call& call, Index extra_length) {
  Answer answer;
  call(&answer, kQuery);
  const Work work = elements(length_in(&answer) + extra_length);
  return rehearsing() ? 0 : call(work.data, work.length);
}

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

// Halves the columns of a panel, so that nearly all of the work is in gemm.
void Lapack::getrf_without_pivots(const AnyMatrices& a) {
  if (a.cols == 1) {
    if (rehearsing()) return;
    return visit_floating(dtype(), [&]<class T>(std::type_identity<T>) {
      divide_by_pivot(static_cast<T*>(a.data), a.rows);
    });
  }
  const Index left = a.cols / 2;
  const Index right = a.cols - left;
  const AnyMatrices top_right = a.block(0, left, left, right);
  const AnyMatrices rest = a.block(left, left, a.rows - left, right);
  getrf_without_pivots(a.block(0, 0, a.rows, left));
  trsm(Side::left, staged::kUnitLower, Op::none, a.block(0, 0, left, left), top_right);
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
  with_workspace([&](void* work, Index length) {
    return function.with_info(a.rows, a.cols, a.data, a.ld, tau.data, work, length);
  });
}

void Lapack::orgqr(const AnyMatrices& q, const AnyMatrices& tau) {
  const Function function = orgqr_routine[dtype()];
  account(5, q.rows, q.cols, tau.rows);
  with_workspace([&](void* work, Index length) {
    return function.with_info(q.rows, q.cols, tau.rows, q.data, q.ld, tau.data, work, length);
  });
}

void Lapack::svd(const AnyMatrices& a, const AnyMatrices& u, const AnyMatrices& s,
                 const AnyMatrices& vh, const Integers& info) {
  const Function function = gesdd_routine[dtype()];
  const Index m = a.rows;
  const Index n = a.cols;
  const char job = !u.present() ? 'N' : u.cols == n ? 'S' : 'A';
  const Work integer_work = integers(8 * n);
  const Index real_length = u.present() ? n * std::max(5 * n + 7, 2 * m + 2 * n + 1) : 7 * n;
  const Work real_work = reals(is_complex(dtype()) ? real_length : 0);
  const std::int32_t result = with_workspace([&](void* work, Index length) {
    const auto call = [&](auto... more_work) {
      return function.with_info(job, m, n, a.data, a.ld, s.data, u.data, std::max(u.ld, m), vh.data,
                                std::max(vh.ld, n), work, length, more_work...);
    };
    return is_complex(dtype()) ? call(real_work.data, integer_work.data) : call(integer_work.data);
  });
  if (account(u.present() ? 50 : 20, m, n, n)) info(0) = result;
}

void Lapack::eigh(const AnyMatrices& a, const AnyMatrices& values, bool vectors,
                  const Integers& info) {
  const Function function = syevd_routine[dtype()];
  const Index n = a.rows;
  const Work integer_work = integers(5 * n + 3);
  const Index real_length = vectors ? 2 * n * n + 5 * n + 1 : n;
  const Work real_work = reals(is_complex(dtype()) ? real_length : 0);
  const auto decompose = [&](void* work, Index length) {
    const auto call = [&](auto... more_work) {
      return function.with_info(vectors ? 'V' : 'N', 'L', n, a.data, a.ld, values.data, work,
                                length, more_work..., integer_work.data, integer_work.length);
    };
    return is_complex(dtype()) ? call(real_work.data, real_work.length) : call();
  };
  // heevd asks for too little to apply its reflectors in blocks, which takes a panel of up to 64
  // columns and its triangular factor.
  const Index panel_length = is_complex(dtype()) && vectors ? 64 * (n + 65) : 0;
  const std::int32_t result = with_workspace(decompose, panel_length);
  if (account(vectors ? 25 : 10, n, n, n)) info(0) = result;
}

void Lapack::geev(const AnyMatrices& a, const AnyMatrices& values, const AnyMatrices& vectors,
                  const Integers& info) {
  const Function function = geev_routine[dtype()];
  const Index n = a.rows;
  const Work real_work = reals(2 * n);
  const char job = vectors.present() ? 'V' : 'N';
  const Index ld = std::max(vectors.ld, n);
  const void* const no_left_vectors = nullptr;
  const std::int32_t result = with_workspace([&](void* work, Index length) {
    if (is_complex(dtype())) {
      return function.with_info('N', job, n, a.data, a.ld, values.data, no_left_vectors, n,
                                vectors.data, ld, work, length, real_work.data);
    }
    return function.with_info('N', job, n, a.data, a.ld, values.data, values.at(0, 0, 1),
                              no_left_vectors, n, vectors.data, ld, work, length);
  });
  if (account(100, n, n, n)) info(0) = result;
}

}  // namespace matstack::detail::cpu::large
