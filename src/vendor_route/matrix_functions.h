// The exponential and the functions of Hermitian matrices, with the tile kernels' methods on gemm.
// LAPACK has no routine for them.
#pragma once

#include "kernels/matrix_functions.h"
#include "vendor_route/scaling.h"

namespace matstack::detail::vendor_route {

/// Of all the elements of each matrix.
template <class T, class Vendor>
void sum_squares(Vendor& vendor, Matrices<T> a, Matrices<RealOf<T>> of_rows,
                 Matrices<RealOf<T>> sums) {
  vendor.for_each(of_rows.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    RealOf<T> sum = 0;
    for (Index j = 0; j < a.cols; ++j) sum += abs2(a(k, i, j));
    of_rows(k, i) = sum;
  });
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    RealOf<T> sum = 0;
    for (Index i = 0; i < a.rows; ++i) sum += of_rows(k, i);
    sums(k) = sum;
  });
}

/// Halves `a` until the polynomial serves, and leaves its square. Returns how often.
template <class T, class Vendor>
Matrices<std::int32_t> scale_down(Vendor& vendor, Matrices<T> a, Matrices<T> square) {
  using Real = RealOf<T>;
  const auto of_rows = vendor.template allocate<Real>(a.rows);
  const auto sums = vendor.template allocate<Real>();
  const auto exponents = vendor.template allocate<Real>().repeated_column();
  const auto counts = vendor.template allocate<std::int32_t>();
  const auto sizes = vendor.template allocate<Magnitudes<Real>>().repeated_column();
  const auto measure_square = [&] {
    vendor.gemm(Op::none, a, Op::none, a, square);
    sum_squares(vendor, square, of_rows, sums);
  };
  clear(vendor, sizes);
  vendor.measure(a, Part::all, sizes);
  measure_square();
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    const bool overflowed = !(sums(k) < Limits<Real>::infinity);
    exponents(k) = overflowed ? -TaylorStep<Real>::early_halvings(sizes(k).largest) : 0;
    counts(k) = static_cast<std::int32_t>(-exponents(k));
  });
  if (!vendor.are_all_zero(counts)) {
    scale(vendor, a, Exponents(exponents));
    measure_square();
  }
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    exponents(k) = -TaylorStep<Real>::halvings(sums(k));
    counts(k) += static_cast<std::int32_t>(-exponents(k));
  });
  vendor.for_each(a.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    const Real factor = power_of_two(exponents(k));
    a(k, i, j) = a(k, i, j) * factor;
    square(k, i, j) = square(k, i, j) * (factor * factor);
  });
  return counts;
}

/// A filter for Vendor::for_each.
struct Unfinished {
  Matrices<std::int32_t> counts;

  MATSTACK_INLINE bool operator()(Index k, Index /*j*/) const { return counts(k) > 0; }
};

/// Squares I + `result`, as often as `counts` says.
template <class T, class Vendor>
void square_repeatedly(Vendor& vendor, Matrices<T> result, Matrices<T> product,
                       Matrices<std::int32_t> counts) {
  using Real = RealOf<T>;
  const auto ones = vendor.template allocate<Real>(result.rows);
  fill(vendor, ones, Real{1});
  // A GPU that may not wait takes as many rounds as any matrix could need.
  const int most = vendor.is_workspace_query() ? 4 : Limits<Real>::max_exponent + 32;
  for (int round = 0; round < most && !vendor.are_all_zero(counts); ++round) {
    vendor.for_each(ones.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
      KeptOnes<T>::release(result(k, i, i), ones(k, i));
    });
    vendor.gemm(Op::none, result, Op::none, result, product);
    vendor.for_each(
        result.region(),
        [=] MATSTACK_HD(Index k, Index i, Index j) {
          result(k, i, j) =
              KeptOnes<T>::squared(product(k, i, j), result(k, i, j), ones(k, i), ones(k, j));
        },
        Unfinished{counts});
    vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
      if (counts(k) > 0) --counts(k);
    });
  }
  vendor.for_each(ones.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    result(k, i, i) = result(k, i, i) + T(ones(k, i));
  });
}

template <class T, class Vendor>
void exponentiate(Vendor& vendor, const ExpmProblem& problem) {
  const Outcomes outcomes = start_outcomes(vendor);
  const auto a = load<T>(vendor, problem.a);
  check_and_equilibrate(vendor, a, {Scaling::none, Reject::non_finite}, outcomes);
  replace_failed(vendor, a, outcomes);
  const auto square = vendor.template allocate<T>(a.rows, a.rows);
  const auto product = vendor.template allocate<T>(a.rows, a.rows);
  const auto result = vendor.template allocate<T>(a.rows, a.rows);
  const auto counts = scale_down(vendor, a, square);
  const auto cube = multiply<T>(vendor, {a}, {square});
  constexpr int kHighest = TaylorStep<RealOf<T>>::kDegree - 3;
  for (int degree = kHighest; degree >= 0; degree -= 3) {
    if (degree < kHighest) vendor.gemm(Op::none, cube, Op::none, result, product);
    const Matrices<T> rest = degree < kHighest ? product : cube;
    const TaylorStep<RealOf<T>> step(degree);
    vendor.for_each(a.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
      result(k, i, j) = step(i == j, a(k, i, j), square(k, i, j), rest(k, i, j));
    });
  }
  square_repeatedly(vendor, result, product, counts);
  store_result(vendor, result, problem.result, {outcomes});
  store_status(vendor, outcomes, problem.status, NonFinite::fails);
}

template <class T, class Vendor>
void run(const Launch& launch, const ExpmProblem& problem) {
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) { exponentiate<T>(vendor, problem); });
}

template <class T, class Vendor>
void map_spectrum(Vendor& vendor, const SpectralProblem& problem) {
  using Real = RealOf<T>;
  const Outcomes outcomes = problem.earlier_status.present()
                                ? load<std::int32_t>(vendor, problem.earlier_status)
                                : start_outcomes(vendor);
  const auto vectors = load<T>(vendor, problem.a);
  const auto values = load<Real>(vendor, problem.values);
  const auto weights = vendor.template allocate<Real>(values.rows);
  const MatrixFunction function = problem.function;
  const auto p = static_cast<Real>(problem.p.number);
  vendor.for_each(values.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    const int n = extent(values.rows);
    const SpectralMap<Real> map(function, p, values(k, 0), values(k, n - 1), n);
    if (map.fails_at(values(k, i))) record(outcomes(k), kStatusNoPrincipalValue);
    weights(k, i) = map(values(k, i));
  });
  const auto weighted = vendor.template allocate<T>(vectors.rows, vectors.rows);
  vendor.for_each(weighted.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    weighted(k, i, j) = vectors(k, i, j) * weights(k, j);
  });
  const auto result = multiply<T>(vendor, {weighted}, Term<T>{vectors}.adjoint());
  make_hermitian(vendor, result);
  store_result(vendor, result, problem.result, {outcomes});
  store_status(vendor, outcomes, problem.status, NonFinite::fails);
}

template <class T, class Vendor>
void run(const Launch& launch, const SpectralProblem& problem) {
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) { map_spectrum<T>(vendor, problem); });
}

}  // namespace matstack::detail::vendor_route
