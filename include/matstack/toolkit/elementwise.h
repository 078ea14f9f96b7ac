// Functions of each element. Arguments broadcast as in NumPy, and arrays must have one element
// type. Each function `f` has a form `f_into`, whose `out` may be one of its arguments.
#pragma once

#include "matstack/tensor.h"
#include "matstack/toolkit/number.h"

namespace matstack {

struct ElementwiseOptions {
  Context context{};
};

#define MATSTACK_UNARY(name)                                          \
  Tensor name(const View& a, const ElementwiseOptions& options = {}); \
  void name##_into(const View& a, const MutableView& out, const ElementwiseOptions& options = {})
#define MATSTACK_BINARY(name)                                                              \
  Tensor name(const ArrayOrNumber& a, const ArrayOrNumber& b,                              \
              const ElementwiseOptions& options = {});                                     \
  void name##_into(const ArrayOrNumber& a, const ArrayOrNumber& b, const MutableView& out, \
                   const ElementwiseOptions& options = {})

// Of any numbers. Integers wrap round.
MATSTACK_BINARY(add);
MATSTACK_BINARY(subtract);
MATSTACK_BINARY(multiply);
MATSTACK_UNARY(negative);
MATSTACK_UNARY(square);
MATSTACK_UNARY(abs);
/// a / |a|, and 0 at 0.
MATSTACK_UNARY(sign);

// Of integers and reals.
/// These two keep NaN.
MATSTACK_BINARY(minimum);
MATSTACK_BINARY(maximum);
/// As Python's // and %. An integer divided by 0 gives 0.
MATSTACK_BINARY(floor_divide);
MATSTACK_BINARY(remainder);

// Of real and complex numbers.
MATSTACK_BINARY(divide);
MATSTACK_BINARY(pow);
MATSTACK_UNARY(sqrt);
MATSTACK_UNARY(exp);
MATSTACK_UNARY(log);
MATSTACK_UNARY(sin);
MATSTACK_UNARY(cos);
MATSTACK_UNARY(tan);
MATSTACK_UNARY(sinh);
MATSTACK_UNARY(cosh);
MATSTACK_UNARY(tanh);
MATSTACK_UNARY(real);
MATSTACK_UNARY(imag);
MATSTACK_UNARY(conj);
MATSTACK_UNARY(angle);
MATSTACK_UNARY(is_nan);
MATSTACK_UNARY(is_finite);

// Of reals.
/// a + b·i.
MATSTACK_BINARY(make_complex);
MATSTACK_BINARY(atan2);
MATSTACK_BINARY(hypot);
MATSTACK_UNARY(floor);
MATSTACK_UNARY(ceil);
MATSTACK_UNARY(trunc);
/// Halves go to the even neighbour.
MATSTACK_UNARY(round);
MATSTACK_UNARY(expm1);
MATSTACK_UNARY(log1p);
MATSTACK_UNARY(log2);
MATSTACK_UNARY(log10);
MATSTACK_UNARY(asin);
MATSTACK_UNARY(acos);
MATSTACK_UNARY(atan);
MATSTACK_UNARY(asinh);
MATSTACK_UNARY(acosh);
MATSTACK_UNARY(atanh);
MATSTACK_UNARY(erf);
MATSTACK_UNARY(erfc);
MATSTACK_UNARY(erfinv);
MATSTACK_UNARY(normal_cdf);
MATSTACK_UNARY(lgamma);
MATSTACK_UNARY(digamma);
/// 1 / (1 + exp(-a)).
MATSTACK_UNARY(logistic);

// With boolean results. Complex numbers have no order.
MATSTACK_BINARY(equal);
MATSTACK_BINARY(not_equal);
MATSTACK_BINARY(less);
MATSTACK_BINARY(less_equal);
MATSTACK_BINARY(greater);
MATSTACK_BINARY(greater_equal);

// Of booleans.
MATSTACK_BINARY(logical_and);
MATSTACK_BINARY(logical_or);
MATSTACK_UNARY(logical_not);

#undef MATSTACK_UNARY
#undef MATSTACK_BINARY

/// `a` where the boolean `condition` holds, and `b` elsewhere.
Tensor where(const View& condition, const ArrayOrNumber& a, const ArrayOrNumber& b,
             const ElementwiseOptions& options = {});
void where_into(const View& condition, const ArrayOrNumber& a, const ArrayOrNumber& b,
                const MutableView& out, const ElementwiseOptions& options = {});

// Operators work on each element, * too, and use the default context.

#define MATSTACK_OPERATOR(symbol, name)                                           \
  inline Tensor operator symbol(const ArrayOrNumber& a, const ArrayOrNumber& b) { \
    return name(a, b);                                                            \
  }
#define MATSTACK_IN_PLACE(symbol, name)                                       \
  inline void operator symbol(const MutableView& a, const ArrayOrNumber& b) { \
    name##_into(a, b, a);                                                     \
  }

MATSTACK_OPERATOR(+, add)
MATSTACK_OPERATOR(-, subtract)
MATSTACK_OPERATOR(*, multiply)
MATSTACK_OPERATOR(/, divide)
MATSTACK_OPERATOR(==, equal)
MATSTACK_OPERATOR(!=, not_equal)
MATSTACK_OPERATOR(<, less)
MATSTACK_OPERATOR(<=, less_equal)
MATSTACK_OPERATOR(>, greater)
MATSTACK_OPERATOR(>=, greater_equal)
MATSTACK_OPERATOR(&, logical_and)
MATSTACK_OPERATOR(|, logical_or)
MATSTACK_IN_PLACE(+=, add)
MATSTACK_IN_PLACE(-=, subtract)
MATSTACK_IN_PLACE(*=, multiply)
MATSTACK_IN_PLACE(/=, divide)
MATSTACK_IN_PLACE(&=, logical_and)
MATSTACK_IN_PLACE(|=, logical_or)
inline Tensor operator-(const View& a) { return negative(a); }
inline Tensor operator!(const View& a) { return logical_not(a); }

#undef MATSTACK_OPERATOR
#undef MATSTACK_IN_PLACE

}  // namespace matstack
