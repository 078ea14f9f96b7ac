// Hermitian eigenproblems through the vendor's heevd. A generalised one is first reduced as in
// LAPACK's hegvd, but by two calls of trsm in place of hegst.
#pragma once

#include "kernels/eigh.h"
#include "vendor_route/cholesky.h"
#include "vendor_route/dither.h"
#include "vendor_route/second_try.h"

namespace matstack::detail::vendor_route {

template <class T>
struct HermitianEigensystem {
  Matrices<RealOf<T>> values;
  Matrices<T> vectors;
};

/// cuSOLVER can leave close values out of order. The vectors, if present, go to `moved`.
template <class T, class Vendor>
HermitianEigensystem<T> sorted(Vendor& vendor, Matrices<RealOf<T>> values, Matrices<T> vectors,
                               Matrices<T> moved) {
  const Index n = values.rows;
  const auto places = vendor.template allocate<std::int32_t>(n);
  const auto ascending = vendor.template allocate<RealOf<T>>(n);
  vendor.for_each(values.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    const RealOf<T> value = values(k, i);
    std::int32_t place = 0;
    for (Index j = 0; j < n; ++j) place += j < i ? values(k, j) <= value : values(k, j) < value;
    places(k, i) = place;
    ascending(k, place) = value;
  });
  if (!vectors.present()) return {ascending, vectors};
  vendor.for_each(vectors.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    moved(k, i, places(k, j)) = vectors(k, i, j);
  });
  return {ascending, moved};
}

/// Destroys `a`. `reload` puts it in the matrices that it is given.
template <class T, class Vendor>
HermitianEigensystem<T> decompose_eigh(Vendor& vendor, Matrices<T> a, bool with_vectors,
                                       Outcomes outcomes, FunctionRef<void(Matrices<T>)> reload) {
  const auto values = vendor.template allocate<RealOf<T>>(a.rows);
  const auto info = vendor.template allocate<std::int32_t>();
  const auto vectors = with_vectors ? a : Matrices<T>();
  // Neither a second try nor the sort may overwrite the vectors that have been found.
  constexpr bool kNeedsSpare = !Vendor::kOneMatrixAtATime || Vendor::kEighNeedsGuards;
  const auto spare = kNeedsSpare && with_vectors ? vendor.template allocate<T>(a.rows, a.rows) : a;
  if constexpr (Vendor::kEighNeedsGuards) dither_hermitian(vendor, a);
  vendor.eigh(a, values, with_vectors, info);
  retry_failures(vendor, values, info, [&] {
    reload(spare);
    vendor.eigh_again(spare, values, vectors, info);
  });
  record_no_convergence(vendor, info, outcomes);
  if constexpr (Vendor::kEighNeedsGuards) {
    return sorted(vendor, values, vectors, spare);
  } else {
    return {values, vectors};
  }
}

/// With b = L·Lᴴ, the matrix L⁻¹·a·L⁻ᴴ has the same values, and the vectors Lᴴ·v.
template <class T, class Vendor>
void reduce_to_standard(Vendor& vendor, Matrices<T> a, Matrices<T> l) {
  vendor.trsm(Side::left, kLower, Op::none, l, a);
  vendor.trsm(Side::right, kLower, Op::adjoint, l, a);
  make_hermitian(vendor, a);
}

template <class T, class Vendor>
void solve_eigh(Vendor& vendor, const EighProblem& problem) {
  const Outcomes outcomes = start_outcomes(vendor);
  const auto a = load<T>(vendor, problem.a);
  make_hermitian(vendor, a);

  TriangularFactor<T> l{};
  Exponents<RealOf<T>> to_centre;
  Exponents<RealOf<T>> exponents;
  if (problem.b.present()) {
    to_centre = check_and_equilibrate(vendor, a, {Scaling::centre, Reject::non_finite}, outcomes);
    l = factor_cholesky<T>(vendor, problem.b, outcomes);
    reduce_to_standard(vendor, a, l.values);
    exponents = to_centre - l.exponents * 2;
  }
  const auto to_unit =
      check_and_equilibrate(vendor, a, {Scaling::unit, Reject::non_finite}, outcomes);
  replace_failed(vendor, a, outcomes);
  const auto reload = [&](Matrices<T> fresh) {
    vendor.read(problem.a, fresh);
    make_hermitian(vendor, fresh);
    scale(vendor, fresh, to_centre);
    if (problem.b.present()) reduce_to_standard(vendor, fresh, l.values);
    scale(vendor, fresh, to_unit);
    replace_failed(vendor, fresh, outcomes);
  };
  const auto [values, vectors] =
      decompose_eigh<T>(vendor, a, problem.vectors.present(), outcomes, reload);

  scale(vendor, values, -exponents - to_unit);
  if (problem.b.present() && problem.vectors.present()) {
    vendor.trsm(Side::left, kLower, Op::adjoint, l.values, vectors);
    scale(vendor, vectors, l.exponents);
  }
  store_result(vendor, values, problem.values, {outcomes});
  store_result(vendor, vectors, problem.vectors, {outcomes});
  store_status(vendor, outcomes, problem.status, NonFinite::fails);
}

template <class T, class Vendor>
void run(const Launch& launch, const EighProblem& problem) {
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) { solve_eigh<T>(vendor, problem); });
}

}  // namespace matstack::detail::vendor_route
