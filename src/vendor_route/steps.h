// Small steps that every family takes.
#pragma once

#include <type_traits>

#include "vendor_route/chunk.h"

namespace matstack::detail::vendor_route {

template <class T, class Vendor>
Matrices<T> load(Vendor& vendor, const Operand& operand) {
  const auto result = vendor.template allocate<T>(operand.rows, operand.cols);
  vendor.read(operand, result);
  return result;
}

/// Does nothing for an output that nobody wants.
template <class T, class Vendor>
void store(Vendor& vendor, Matrices<T> from, const Operand& to) {
  if (to.present()) vendor.write(from, to);
}

template <class T, class Vendor>
void fill(Vendor& vendor, Matrices<T> a, T value, Part part = Part::all) {
  vendor.for_each(a.region(part),
                  [=] MATSTACK_HD(Index k, Index i, Index j) { a(k, i, j) = value; });
}

template <class T, class Vendor>
void clear(Vendor& vendor, Matrices<T> a, Part part = Part::all) {
  fill(vendor, a, T{}, part);
}

template <class T, class Vendor>
void copy(Vendor& vendor, Matrices<T> from, Matrices<T> to, Region region) {
  vendor.for_each(region,
                  [=] MATSTACK_HD(Index k, Index i, Index j) { to(k, i, j) = from(k, i, j); });
}

template <class T, class Vendor>
Matrices<T> identity(Vendor& vendor, Index order) {
  const auto result = vendor.template allocate<T>(order, order);
  clear(vendor, result);
  fill(vendor, result.diagonal(), constant<T>(1));
  return result;
}

/// Keeps the lower triangle and the real part of the diagonal.
template <class T, class Vendor>
void make_hermitian(Vendor& vendor, Matrices<T> a) {
  vendor.for_each(a.region(Part::lower), [=] MATSTACK_HD(Index k, Index i, Index j) {
    a(k, j, i) = i == j ? T(real(a(k, i, j))) : conj(a(k, i, j));
  });
}

/// A factor of a product: stored matrices, or their adjoints.
template <class T>
struct Term {
  Matrices<T> stored;
  bool is_adjoint = false;

  [[nodiscard]] Index rows() const { return is_adjoint ? stored.cols : stored.rows; }
  [[nodiscard]] Index cols() const { return is_adjoint ? stored.rows : stored.cols; }
  [[nodiscard]] Op op() const { return is_adjoint ? Op::adjoint : Op::none; }
  [[nodiscard]] Term adjoint() const { return {stored, !is_adjoint}; }

  MATSTACK_INLINE T operator()(Index k, Index i, Index j) const {
    return is_adjoint ? conj(stored(k, j, i)) : stored(k, i, j);
  }
};

template <class T, class Vendor>
Matrices<T> multiply(Vendor& vendor, Term<T> a, Term<T> b) {
  const auto product = vendor.template allocate<T>(a.rows(), b.cols());
  vendor.gemm(a.op(), a.stored, b.op(), b.stored, product);
  return product;
}

}  // namespace matstack::detail::vendor_route
