// Elementwise functions of complex numbers, from those of real ones.
#include "fusion/graph.h"
#include "matstack/error.h"

namespace matstack::detail::fusion {
namespace {

/// A real matrix, with operators to keep the formulas short.
struct Real {
  Graph* graph;
  Value value;

  template <class... Others>
  [[nodiscard]] Real map(Map function, const Others&... others) const {
    return {graph, graph->real_map(function, {value, others.value...})};
  }
  [[nodiscard]] Real like(double number) const {
    return {graph, graph->filled(value.rows, value.cols, number)};
  }
  [[nodiscard]] Real is_zero() const { return map(Map::equal, like(0)); }
  Real operator+(const Real& y) const { return map(Map::add, y); }
  Real operator-(const Real& y) const { return map(Map::subtract, y); }
  Real operator*(const Real& y) const { return map(Map::multiply, y); }
  Real operator/(const Real& y) const { return map(Map::divide, y); }
  Real operator<(const Real& y) const { return map(Map::less, y); }
};

Real where(const Real& mask, const Real& yes, const Real& no) {
  return mask.map(Map::where, yes, no);
}

Value join(const Real& re, const Real& im) {
  return {re.value.rows, re.value.cols, re.value.re, im.value.re};
}

Real larger_part(const Real& re, const Real& im) {
  return re.map(Map::abs).map(Map::maximum, im.map(Map::abs));
}

/// (a + bi) / (c + di) by Smith's method, which squares nothing. Halving keeps the sums in range.
Value quotient(Real a, Real b, Real c, Real d) {
  const Real scale = where(c.like(1) < larger_part(c, d), c.like(0.5), c.like(1));
  a = a * scale, b = b * scale, c = c * scale, d = d * scale;
  const Real turned = c.map(Map::abs) < d.map(Map::abs);
  const Real large = where(turned, d, c);
  const Real small = where(turned, c, d);
  const Real ratio = where(small.is_zero(), small, small / large);
  const Real divisor = large + small * ratio;
  return join(where(turned, a * ratio + b, a + b * ratio) / divisor,
              where(turned, b * ratio - a, b - a * ratio) / divisor);
}

/// The larger part of the root is found first, since the smaller would cancel.
Value square_root(const Real& re, const Real& im) {
  const Real is_large = re.like(1) < larger_part(re, im);
  const Real scale = where(is_large, re.like(0.25), re.like(0x1p60));
  const Real x = re.map(Map::abs) * scale;
  const Real root = ((x + x.map(Map::hypot, im * scale)) * re.like(0.5)).map(Map::sqrt);
  const Real large = root * where(is_large, re.like(2), re.like(0x1p-30));
  const Real small = where(large.is_zero(), large, im.map(Map::abs) / (large + large));
  const Real is_left = re < re.like(0);
  return join(where(is_left, small, large), where(is_left, large, small).map(Map::copysign, im));
}

/// The modulus is applied in two halves, since it may overflow where neither part does.
Value exponential(const Real& re, const Real& im) {
  const Real half = (re * re.like(0.5)).map(Map::exp);
  return join(half * im.map(Map::cos) * half,
              where(im.is_zero(), im, half * im.map(Map::sin) * half));
}

Value logarithm(const Real& re, const Real& im) {
  const Real large = larger_part(re, im);
  const Real small = re.map(Map::abs).map(Map::minimum, im.map(Map::abs));
  const Real ratio = where(small.is_zero(), small, small / large);
  return join(large.map(Map::log) + (ratio * ratio).map(Map::log1p) * re.like(0.5),
              im.map(Map::atan2, re));
}

}  // namespace

Value Graph::complex_map(std::string_view function, const std::vector<Value>& arguments) {
  const auto re = [&](int i) { return Real{this, arguments[i].real()}; };
  const auto im = [&](int i) { return Real{this, imag(arguments[i])}; };
  const auto is_real = [&](int i) { return !arguments[i].is_complex(); };

  if (function == "negative") return join(re(0).map(Map::negative), im(0).map(Map::negative));
  if (function == "round") return join(re(0).map(Map::round), im(0).map(Map::round));
  if (function == "abs") return re(0).map(Map::hypot, im(0)).value;
  if (function == "sqrt") return square_root(re(0), im(0));
  if (function == "exp") return exponential(re(0), im(0));
  if (function == "log") return logarithm(re(0), im(0));
  if (function == "add") {
    return join(re(0) + re(1), is_real(0) ? im(1) : is_real(1) ? im(0) : im(0) + im(1));
  }
  if (function == "subtract") return join(re(0) - re(1), is_real(1) ? im(0) : im(0) - im(1));
  if (function == "multiply") {
    if (is_real(0)) return join(re(0) * re(1), re(0) * im(1));
    if (is_real(1)) return join(re(0) * re(1), im(0) * re(1));
    return join(re(0) * re(1) - im(0) * im(1), re(0) * im(1) + im(0) * re(1));
  }
  if (function == "divide") {
    return is_real(1) ? join(re(0) / re(1), im(0) / re(1)) : quotient(re(0), im(0), re(1), im(1));
  }
  if (function == "equal")
    return (re(0).map(Map::equal, re(1)) * im(0).map(Map::equal, im(1))).value;
  if (function == "not_equal") {
    return re(0)
        .map(Map::not_equal, re(1))
        .map(Map::maximum, im(0).map(Map::not_equal, im(1)))
        .value;
  }
  if (function == "where") return join(where(re(0), re(1), re(2)), where(re(0), im(1), im(2)));
  throw TypeError(std::string(function) + ": expected real numbers, got complex ones");
}

}  // namespace matstack::detail::fusion
