// General eigenproblems through geev, with our own kernel's steps before and after it.
//
// geev scales a matrix outside a narrow range, which flushes the entries that its balancing needs,
// and some builds then fail to scale back. So it only sees matrices within that range. Its vectors
// are checked against the matrix as it was given. Whatever it fails on, our kernel does again.
#pragma once

#include <string>

#include "kernels/eig.h"
#include "matstack/detail/eig.h"
#include "matstack/error.h"
#include "vendor_route/scaling.h"

namespace matstack::detail::vendor_route {

/// The scratch for a chunk's eigenproblems.
template <class T>
struct EigScratch {
  using Real = RealOf<T>;
  using C = Complex<Real>;

  template <class Vendor>
  EigScratch(Vendor& vendor, const EigProblem& problem)
      : outcomes(start_outcomes(vendor)),
        original(load<T>(vendor, problem.a)),
        a(vendor.template allocate<T>(original.rows, original.rows)),
        schur(vendor.template allocate<C>(a.rows + 1, a.rows + 1)),
        vectors(vendor.template allocate<C>(a.rows + 1, problem.vectors.present() ? a.rows : 0)),
        work(vendor.template allocate<C>(a.rows, InverseIteration<Real>::kWorkRows)),
        values(vendor.template allocate<C>(a.rows)),
        balance(vendor.template allocate<Real>(a.rows, 2)),
        scaling(vendor.template allocate<Balanced<Real>>()),
        info(vendor.template allocate<std::int32_t>()) {}

  [[nodiscard]] MATSTACK_INLINE Eig<T> tiles(Index k) const {
    return {schur.tile(k).transposed(),
            vectors.tile(k).transposed(),
            work.tile(k).transposed(),
            values.tile(k).col(0),
            {balance.tile(k).col(0), balance.tile(k).col(1)}};
  }

  template <class Team>
  MATSTACK_INLINE void copy_original(const Team& team, Index k, Tile<T> to) const {
    const Tile<T> from = original.tile(k).transposed();
    for_each(team, from, [&](int j, int i) { to(i, j) = from(j, i); });
  }

  Outcomes outcomes;
  Matrices<T> original;
  /// The copy that geev destroys.
  Matrices<T> a;
  /// These three hold the transposes of the kernel's tiles, whose rows are contiguous.
  Matrices<C> schur;
  Matrices<C> vectors;
  Matrices<C> work;
  Matrices<C> values;
  Matrices<Real> balance;
  Matrices<Balanced<Real>> scaling;
  /// Not 0 where geev failed.
  Matrices<std::int32_t> info;
};

/// Entries with a lower exponent have lost bits, or are zero to geev.
template <class Real>
inline constexpr int kLeastExponentForGeev =
    2 * Limits<Real>::fraction_bits - Limits<Real>::max_exponent;

template <class T>
struct PrepareForGeev {
  using Real = RealOf<T>;
  static constexpr int kCeiling = Limits<Real>::max_exponent / 4;

  template <class Team>
  MATSTACK_INLINE void operator()(const Team& team, Index k) const {
    const Balance<Real> balance = scratch.tiles(k).balance;
    const Tile<T> a = scratch.a.tile(k);
    scratch.copy_original(team, k, a);
    balance.reset(team);
    // Where nothing is flushed, geev's own balancing is quicker. Only the range matters here.
    const ExponentRange<Real> range = balance.range_after_scaling(team, a.transposed());
    if (range.most - range.least > kCeiling - kLeastExponentForGeev<Real>)
      balance.find(team, a, /*scaled=*/true);
    // As large as it may be, since geev compares the entries of a 2×2 block with eps itself.
    const Balanced<Real> scaling = balance.apply(team, a, {kCeiling, kCeiling});
    if (team.rank() == 0) scratch.scaling(k) = scaling;
  }

  EigScratch<T> scratch;
};

template <class T>
struct UndoBalance {
  template <class Team>
  MATSTACK_INLINE void operator()(const Team& team, Index k) const {
    const Eig<T> tiles = scratch.tiles(k);
    tiles.balance.undo(team, tiles.vectors());
  }

  EigScratch<T> scratch;
};

template <class T>
struct FinishAfterGeev {
  using Real = RealOf<T>;

  template <class Team>
  MATSTACK_INLINE void operator()(const Team& team, Index k) const {
    const Eig<T> tiles = scratch.tiles(k);
    const auto load = [&](Tile<T> to) { scratch.copy_original(team, k, to); };
    Normalised<Real> outcome{scratch.scaling(k).exponent, 0};
    bool failed = scratch.info(k) != 0 || misses_small_values(team, k);
    if (!failed && products.present()) {
      failed = tiles.mend_vectors(team, load, outcome.exponent, /*wanted=*/true,
                                  products.tile(k).transposed());
    }
    if (failed) outcome = tiles.decompose(team, load);
    tiles.finish(team, outcome.exponent);
    if (team.rank() == 0 && outcome.status != 0) record(scratch.outcomes(k), kNoConvergence);
  }

  /// Whether entries were flushed, and some eigenvalue is small enough to depend on them.
  template <class Team>
  MATSTACK_INLINE bool misses_small_values(const Team& team, Index k) const {
    if (scratch.scaling(k).range.least >= kLeastExponentForGeev<Real>) return false;
    const Real least = fold(
        team, scratch.values.tile(k), Limits<Real>::infinity,
        [](Complex<Real> value) { return abs_max(value); },
        [](Real x, Real y) { return min(x, y); });
    return exponent_of(least) < kLeastExponentForGeev<Real> + Limits<Real>::fraction_bits;
  }

  EigScratch<T> scratch;
  /// The transpose of the normalised matrix times the vectors.
  Matrices<Complex<Real>> products;
};

/// In geev's real form, a conjugate pair of vectors is a column of real parts and then one of
/// imaginary parts.
template <class T>
MATSTACK_INLINE Complex<RealOf<T>> unpacked(Matrices<T> values, Matrices<T> vectors, Index k,
                                            Index i, Index j) {
  if constexpr (kIsComplex<T>) {
    return vectors(k, i, j);
  } else {
    // The bounds matter only to a failed matrix, whose values are arbitrary.
    if (values(k, j, 1) > 0 && j + 1 < vectors.cols)
      return {vectors(k, i, j), vectors(k, i, j + 1)};
    if (values(k, j, 1) < 0 && j > 0) return {vectors(k, i, j - 1), -vectors(k, i, j)};
    return Complex<T>(vectors(k, i, j));
  }
}

template <class T>
MATSTACK_INLINE Complex<RealOf<T>> unpacked(Matrices<T> values, Index k, Index i) {
  if constexpr (kIsComplex<T>) {
    return values(k, i);
  } else {
    return {values(k, i, 0), values(k, i, 1)};
  }
}

template <class T, class Vendor>
void call_geev(Vendor& vendor, const EigScratch<T>& scratch) {
  const Index n = scratch.a.rows;
  const auto values = vendor.template allocate<T>(n, kIsComplex<T> ? 1 : 2);
  const auto vectors = scratch.vectors.cols > 0 ? vendor.template allocate<T>(n, n) : Matrices<T>();
  vendor.geev(scratch.a, values, vectors, scratch.info);
  const auto complex_values = scratch.values;
  const auto transposed_vectors = scratch.vectors;
  vendor.for_each({n, 1}, [=] MATSTACK_HD(Index k, Index i, Index) {
    complex_values(k, i) = unpacked(values, k, i);
  });
  record_breakdown(vendor, values, scratch.info);
  if (!vectors.present()) return;
  vendor.for_each(vectors.region(), [=] MATSTACK_HD(Index k, Index j, Index i) {
    transposed_vectors(k, j, i) = unpacked(values, vectors, k, i, j);
  });
  // Where values repeat, cuSOLVER's vectors can be NaN while it reports success.
  record_breakdown(vendor, vectors, scratch.info);
}

/// Complex matrices as elements of T: for a real T, each row's parts are rows of their own.
template <class T>
Matrices<T> in_elements(Matrices<Complex<RealOf<T>>> a, Index rows) {
  constexpr Index kEach = 2 / kParts<T>;
  return {reinterpret_cast<T*>(a.data), rows * kEach, a.cols, a.ld * kEach, a.stride * kEach};
}

/// The normalised matrix times the vectors, from which FinishAfterGeev finds their residuals.
template <class T, class Vendor>
Matrices<Complex<RealOf<T>>> multiply_vectors(Vendor& vendor, const EigScratch<T>& scratch) {
  const Index n = scratch.a.rows;
  const auto original = scratch.original;
  const auto a = scratch.a;
  const auto sizes = vendor.template allocate<Magnitudes<RealOf<T>>>().repeated_column();
  clear(vendor, sizes);
  vendor.measure(original, Part::all, sizes);
  vendor.for_each(a.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    a(k, i, j) = Normaliser<RealOf<T>>(sizes(k).largest).apply(original(k, i, j));
  });
  const auto products = vendor.template allocate<Complex<RealOf<T>>>(n, n);
  vendor.gemm(Op::none, in_elements<T>(scratch.vectors, n), Op::transpose, a,
              in_elements<T>(products, n));
  return products;
}

template <class T, class Vendor>
void run(const Launch& launch, const EigProblem& problem) {
  // A tile counts its scalars in 32 bits.
  constexpr Index kLargestOrder = 32'000;
  if (problem.a.rows > kLargestOrder) {
    throw ArgumentError("the matrices are too large for eig, which takes orders up to " +
                        std::to_string(kLargestOrder));
  }
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) {
    const EigScratch<T> scratch(vendor, problem);
    const Outcomes outcomes = scratch.outcomes;
    check_and_equilibrate(vendor, scratch.original, {Scaling::none, Reject::non_finite}, outcomes);
    replace_failed(vendor, scratch.original, outcomes);
    FinishAfterGeev<T> finish{scratch, {}};
    if (Vendor::has_geev()) {
      vendor.for_each_matrix(PrepareForGeev<T>{scratch});
      call_geev(vendor, scratch);
      if (problem.vectors.present()) {
        vendor.for_each_matrix(UndoBalance<T>{scratch});
        finish.products = multiply_vectors(vendor, scratch);
      }
    } else {
      fill(vendor, scratch.info, std::int32_t{1});
      clear(vendor, scratch.scaling);
    }
    vendor.for_each_matrix(finish);
    store_result(vendor, scratch.values, problem.values, {outcomes});
    store_result(vendor, scratch.vectors.first_rows(problem.a.rows), problem.vectors.transposed(),
                 {outcomes});
    store_status(vendor, outcomes, problem.status, NonFinite::fails);
  });
}

}  // namespace matstack::detail::vendor_route
