// The SVD through the vendor's gesdd or gesvdj. A tall matrix is first reduced by QR (Chan, 1982).
#pragma once

#include "kernels/svd.h"
#include "vendor_route/householder.h"
#include "vendor_route/second_try.h"

namespace matstack::detail::vendor_route {

/// 2^exponents·a = u·diag(s)·vh.
template <class T>
struct SvdFactors {
  Term<T> u;
  Matrices<RealOf<T>> s;
  Term<T> vh;
  Exponents<RealOf<T>> exponents;
  Outcomes outcomes;
};

enum class Vectors { none, thin, full };

/// Fills in u, s and vh, for an equilibrated matrix that is not wide. `reload` restores `a`.
template <class T, class Vendor>
void decompose_directly(Vendor& vendor, Matrices<T> a, Vectors vectors, SvdFactors<T>& factors,
                        FunctionRef<void()> reload) {
  factors.s = vendor.template allocate<RealOf<T>>(a.cols);
  if (vectors != Vectors::none) {
    factors.u = {vendor.template allocate<T>(a.rows, vectors == Vectors::full ? a.rows : a.cols)};
    factors.vh = {vendor.template allocate<T>(a.cols, a.cols)};
  }
  const auto info = vendor.template allocate<std::int32_t>();
  const bool by_vendor = vendor.svd(a, factors.u.stored, factors.s, factors.vh.stored, info);
  if (by_vendor) {
    retry_failures(vendor, factors.s, info, [&] {
      reload();
      vendor.svd_again(a, factors.u.stored, factors.s, factors.vh.stored, info);
    });
  }
  record_no_convergence(vendor, info, factors.outcomes);
}

/// The same, from the SVD of R.
template <class T, class Vendor>
void decompose_through_qr(Vendor& vendor, Matrices<T> a, Vectors vectors, SvdFactors<T>& factors) {
  const auto qr = decompose_qr(vendor, a, vectors == Vectors::full ? a.rows : a.cols,
                               vectors != Vectors::none, factors.outcomes);
  const auto square = vendor.template allocate<T>(a.cols, a.cols);
  const auto load_r = [&] { copy(vendor, qr.r, square, square.region()); };
  load_r();
  decompose_directly(vendor, square, vectors, factors, load_r);
  if (vectors == Vectors::none) return;
  factors.u = {multiply<T>(vendor, {qr.q.first_columns(a.cols)}, factors.u)};
  if (vectors == Vectors::full) {
    copy(vendor, factors.u.stored, qr.q, factors.u.stored.region());
    factors.u = {qr.q};
  }
}

/// Loads, scales and decomposes matrices of any shape.
template <class T, class Vendor>
SvdFactors<T> decompose_svd(Vendor& vendor, const Operand& operand, Vectors vectors) {
  const bool wide = operand.rows < operand.cols;
  const Operand tall = wide ? operand.adjoint() : operand;
  const auto a = load<T>(vendor, tall);
  SvdFactors<T> factors;
  factors.outcomes = start_outcomes(vendor);
  factors.exponents =
      check_and_equilibrate(vendor, a, {Scaling::unit, Reject::non_finite}, factors.outcomes);
  replace_failed(vendor, a, factors.outcomes);

  const bool only_r_is_small = a.cols <= Vendor::kLargestOwnSvd && a.rows > Vendor::kLargestOwnSvd;
  if (a.rows >= 2 * a.cols || only_r_is_small) {
    decompose_through_qr(vendor, a, vectors, factors);
  } else {
    decompose_directly(vendor, a, vectors, factors, [&] {
      vendor.read(tall, a);
      scale(vendor, a, factors.exponents);
      replace_failed(vendor, a, factors.outcomes);
    });
  }
  if (!wide) return factors;
  return {factors.vh.adjoint(), factors.s, factors.u.adjoint(), factors.exponents,
          factors.outcomes};
}

template <class T, class Vendor>
void run(const Launch& launch, const SvdProblem& problem) {
  const Vectors shape = problem.u.cols > problem.a.cols ? Vectors::full : Vectors::thin;
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) {
    const auto factors =
        decompose_svd<T>(vendor, problem.a, problem.u.present() ? shape : Vectors::none);
    scale(vendor, factors.s, -factors.exponents);
    store_result(vendor, factors.u.stored, problem.u, {factors.outcomes});
    store_result(vendor, factors.s, problem.s, {factors.outcomes});
    store_result(vendor, factors.vh.stored, problem.vh, {factors.outcomes});
    store_status(vendor, factors.outcomes, problem.status, NonFinite::fails);
  });
}

}  // namespace matstack::detail::vendor_route
