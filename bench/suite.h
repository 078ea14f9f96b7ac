// What each contender is asked to do, and how it is timed.
#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// `qr_r` is QR without Q, which is all that MKL's compact routines offer.
enum class Op { matmul, solve, inv, cholesky, qr, qr_r, svd, eigh };

inline constexpr Op kOps[] = {Op::matmul, Op::solve, Op::inv, Op::cholesky,
                              Op::qr,     Op::qr_r,  Op::svd, Op::eigh};
inline constexpr int kSizes[] = {3, 4, 8, 16, 32};

template <class T>
using Real = decltype(std::abs(T{}));
template <class T>
inline constexpr bool kIsComplex = !std::is_same_v<T, Real<T>>;

/// Matrices are column-major, as the other libraries like them, and inputs must be left unchanged.
template <class T>
struct Stacks {
  int n;
  std::ptrdiff_t count;
  std::vector<T> a;
  /// A matrix for `matmul`, and a vector for `solve`.
  std::vector<T> b;
  /// The product, solution, inverse, L, Q, U or eigenvectors. Only L's own triangle counts.
  std::vector<T> first;
  /// R, of which only the triangle counts, or Vᴴ.
  std::vector<T> second;
  std::vector<Real<T>> values;
};

/// Returns what is to be timed, after any allocation.
template <class T>
using Prepare = std::function<std::function<void()>(Stacks<T>&)>;

/// A contender that cannot pivot gets matrices whose rows are in order already.
template <class T>
void add(const std::string& contender, Op op, int n, Prepare<T> prepare, bool pivots = true);

template <class T>
void add_matstack();
template <class T>
void add_eigen();
template <class T>
void add_lapack();
template <class T>
void add_mkl_compact();

/// Calls `body(T{})` for each element type.
template <class Body>
void for_each_type(Body body) {
  body(float{});
  body(double{});
  body(std::complex<float>{});
  body(std::complex<double>{});
}

}  // namespace bench

#define BENCH_INSTANTIATE(function)                     \
  template void bench::function<float>();               \
  template void bench::function<double>();              \
  template void bench::function<std::complex<float>>(); \
  template void bench::function<std::complex<double>>()
