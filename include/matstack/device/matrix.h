// The matrix of <matstack/device.h>, and its arithmetic in one thread.
#pragma once

#if __cplusplus < 202002L
#error "<matstack/device.h> needs C++20. Compile with -std=c++20."
#endif
#if defined(__FAST_MATH__)
#error "-ffast-math removes the range checks and statuses of <matstack/device.h>."
#endif

// This code is built with the user's flags, so the linker must not take it for the library's.
#ifndef MATSTACK_TARGET
#define MATSTACK_TARGET in_user_code
#define MATSTACK_CONSTANT_SIZES
#endif

#include "matstack/detail/complex.h"

namespace matstack::device {

/// `re` and `im`, laid out like std::complex and CUDA's complex types.
template <class R>
using Complex = detail::Complex<R>;
template <class T>
using Real = detail::RealOf<T>;

/// Rows are contiguous. It is an aggregate, so it can be `__shared__`, and starts uninitialised.
template <class T, int Rows, int Cols = Rows>
struct Matrix {
  static_assert(detail::RealScalar<Real<T>>,
                "the elements must be float, double, or a matstack::device::Complex of those");
  static_assert(Rows > 0 && Cols > 0, "a matrix needs at least one row and one column");

  T elements[Rows][Cols];

  MATSTACK_INLINE T& operator()(int i, int j = 0) { return elements[i][j]; }
  MATSTACK_INLINE const T& operator()(int i, int j = 0) const { return elements[i][j]; }

  /// Element (i, j) is `value(i, j)`.
  template <class Value>
  MATSTACK_INLINE static Matrix generate(Value value) {
    Matrix result;
    for (int i = 0; i < Rows; ++i) {
      for (int j = 0; j < Cols; ++j) result(i, j) = T(value(i, j));
    }
    return result;
  }

  MATSTACK_INLINE static Matrix identity() {
    return generate([](int i, int j) { return detail::constant<T>(i == j ? 1 : 0); });
  }

  /// From elements of type T, or for a complex T of any class that holds two of its reals.
  template <class U>
  MATSTACK_INLINE static Matrix load(const U* from, long long row_stride = Cols,
                                     long long col_stride = 1) {
    return generate(
        [&](int i, int j) { return detail::read_as<T>(from[i * row_stride + j * col_stride]); });
  }

  template <class U>
  MATSTACK_INLINE void store(U* to, long long row_stride = Cols, long long col_stride = 1) const {
    for (int i = 0; i < Rows; ++i) {
      for (int j = 0; j < Cols; ++j)
        detail::write_as(to[i * row_stride + j * col_stride], elements[i][j]);
    }
  }

  MATSTACK_INLINE friend Matrix operator+(const Matrix& a, const Matrix& b) {
    return generate([&](int i, int j) { return a(i, j) + b(i, j); });
  }
  MATSTACK_INLINE friend Matrix operator-(const Matrix& a, const Matrix& b) {
    return generate([&](int i, int j) { return a(i, j) - b(i, j); });
  }
  MATSTACK_INLINE friend Matrix operator-(const Matrix& a) {
    return generate([&](int i, int j) { return -a(i, j); });
  }
  MATSTACK_INLINE friend Matrix operator*(T factor, const Matrix& a) {
    return generate([&](int i, int j) { return factor * a(i, j); });
  }
  MATSTACK_INLINE friend Matrix operator*(const Matrix& a, T factor) { return factor * a; }
};

template <class T, int Size>
using Vector = Matrix<T, Size, 1>;

template <class T, int Rows, int Depth, int Cols>
MATSTACK_INLINE Matrix<T, Rows, Cols> operator*(const Matrix<T, Rows, Depth>& a,
                                                const Matrix<T, Depth, Cols>& b) {
  return Matrix<T, Rows, Cols>::generate([&](int i, int j) {
    T sum = a(i, 0) * b(0, j);
    for (int k = 1; k < Depth; ++k) sum = detail::add_product(sum, a(i, k), b(k, j));
    return sum;
  });
}

template <class T, int Rows, int Cols>
MATSTACK_INLINE Matrix<T, Cols, Rows> transpose(const Matrix<T, Rows, Cols>& a) {
  return Matrix<T, Cols, Rows>::generate([&](int i, int j) { return a(j, i); });
}

template <class T, int Rows, int Cols>
MATSTACK_INLINE Matrix<T, Cols, Rows> adjoint(const Matrix<T, Rows, Cols>& a) {
  return Matrix<T, Cols, Rows>::generate([&](int i, int j) { return detail::conj(a(j, i)); });
}

template <class T, int N>
MATSTACK_INLINE T trace(const Matrix<T, N, N>& a) {
  T sum = a(0, 0);
  for (int i = 1; i < N; ++i) sum = sum + a(i, i);
  return sum;
}

}  // namespace matstack::device
