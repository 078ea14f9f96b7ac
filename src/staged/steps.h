// Small steps that every family takes.
#pragma once

#include <type_traits>

#include "staged/stage.h"

namespace matstack::detail::staged {

template <class T, class Stage>
Matrices<T> load(Stage& stage, const Operand& operand) {
  const auto result = stage.template allocate<T>(operand.rows, operand.cols);
  stage.read(operand, result);
  return result;
}

/// Does nothing for an output that nobody wants.
template <class T, class Stage>
void store(Stage& stage, Matrices<T> from, const Operand& to) {
  if (to.present()) stage.write(from, to);
}

template <class T, class Stage>
void fill(Stage& stage, Matrices<T> a, T value, Part part = Part::all) {
  stage.for_each(a.region(part),
                 [=] MATSTACK_HD(Index k, Index i, Index j) { a(k, i, j) = value; });
}

template <class T, class Stage>
void clear(Stage& stage, Matrices<T> a, Part part = Part::all) {
  fill(stage, a, T{}, part);
}

template <class T, class Stage>
void copy(Stage& stage, Matrices<T> from, Matrices<T> to, Region region) {
  stage.for_each(region,
                 [=] MATSTACK_HD(Index k, Index i, Index j) { to(k, i, j) = from(k, i, j); });
}

template <class T, class Stage>
Matrices<T> identity(Stage& stage, Index order) {
  const auto result = stage.template allocate<T>(order, order);
  clear(stage, result);
  fill(stage, result.diagonal(), constant<T>(1));
  return result;
}

/// Keeps the lower triangle and the real part of the diagonal.
template <class T, class Stage>
void make_hermitian(Stage& stage, Matrices<T> a) {
  stage.for_each(a.region(Part::lower), [=] MATSTACK_HD(Index k, Index i, Index j) {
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

template <class T, class Stage>
Matrices<T> multiply(Stage& stage, Term<T> a, Term<T> b) {
  const auto product = stage.template allocate<T>(a.rows(), b.cols());
  stage.gemm(a.op(), a.stored, b.op(), b.stored, product);
  return product;
}

}  // namespace matstack::detail::staged
