// The polar decomposition from the SVD a = U·S·Vᴴ, as U·Vᴴ and V·S·Vᴴ (Higham, 1986). LAPACK has no
// routine for it.
#pragma once

#include "kernels/polar.h"
#include "vendor_route/lu.h"
#include "vendor_route/svd.h"

namespace matstack::detail::vendor_route {

/// Where u·vh is a reflection, negates the least singular value and its column of u.
template <class T, class Vendor>
void prefer_rotation(Vendor& vendor, const SvdFactors<T>& factors) {
  const auto lu = multiply(vendor, factors.u, factors.vh);
  const auto swaps = eliminate(vendor, lu, /*pivot=*/true);
  const auto signs = vendor.template allocate<RealOf<T>>();
  const auto u = factors.u.stored;
  const auto s = factors.s;
  const Index last = s.rows - 1;
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    signs(k) = real(determinant_of(lu, swaps, k, 0).sign());
    s(k, last) *= signs(k);
  });
  vendor.for_each({u.rows, 1}, [=] MATSTACK_HD(Index k, Index i, Index) {
    u(k, i, last) = u(k, i, last) * signs(k);
  });
}

/// v·diag(s)·vh.
template <class T, class Vendor>
Matrices<T> stretch_of(Vendor& vendor, Term<T> vh, Matrices<RealOf<T>> s) {
  const auto weighted = vendor.template allocate<T>(vh.rows(), vh.cols());
  vendor.for_each(weighted.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    weighted(k, i, j) = vh(k, i, j) * s(k, i);
  });
  const auto stretch = multiply<T>(vendor, vh.adjoint(), {weighted});
  make_hermitian(vendor, stretch);
  return stretch;
}

template <class T, class Vendor>
void run(const Launch& launch, const PolarProblem& problem) {
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) {
    const auto factors = decompose_svd<T>(vendor, problem.a, Vectors::thin);
    if constexpr (!kIsComplex<T>) {
      if (problem.rotation) prefer_rotation(vendor, factors);
    }
    store_result(vendor, multiply(vendor, factors.u, factors.vh), problem.u, {factors.outcomes});
    const auto p = stretch_of(vendor, factors.vh, factors.s);
    scale(vendor, p, -factors.exponents);
    store_result(vendor, p, problem.p, {factors.outcomes});
    store_status(vendor, factors.outcomes, problem.status, NonFinite::fails);
  });
}

}  // namespace matstack::detail::vendor_route
