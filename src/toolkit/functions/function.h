// Every function that the map engine can apply.
#pragma once

#include <utility>
#include <variant>

#include "toolkit/functions/arithmetic.h"
#include "toolkit/functions/distributions.h"
#include "toolkit/functions/elementary.h"
#include "toolkit/functions/moves.h"
#include "toolkit/functions/special.h"

namespace matstack::detail::toolkit {

using Function =
    std::variant<Add, Subtract, Multiply, Divide, FloorDivide, Remainder, Negative, Square, Abs,
                 Sign, Minimum, Maximum, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
                 LogicalAnd, LogicalOr, LogicalNot, IsNan, IsFinite, RealPart, ImaginaryPart,
                 Conjugate, MakeComplex, Angle, Pow, Sqrt, Exp, Expm1, Log, Log1p, Log2, Log10, Sin,
                 Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Hypot,
                 Floor, Ceil, Trunc, Round, Erf, Erfc, Erfinv, NormalCdf, Lgamma, Digamma, Logistic,
                 Cast<float>, Cast<double>, Cast<Complex<float>>, Cast<Complex<double>>,
                 Cast<std::int32_t>, Cast<std::int64_t>, Cast<bool>, Where, Progression, SortKey,
                 Gather, Scatter<false>, Scatter<true>, Sample<Uniform>, Sample<Normal>,
                 Sample<Gamma>, Sample<Poisson>, Sample<Binomial>>;

template <class F, class T, class Inputs = typename F::template Inputs<T>>
struct Signature;

template <class F, class T, class... In>
struct Signature<F, T, Types<In...>> {
  using Result = decltype(std::declval<F>().template operator()<T>(std::declval<In>()...));
};

template <class F, class T>
using ResultOf = typename Signature<F, T>::Result;

}  // namespace matstack::detail::toolkit
