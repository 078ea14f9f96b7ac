#include <bit>

#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/pieces.h"
#include "ops/spec.h"
#include "ops/steps.h"

namespace matstack {
namespace detail::ops {
namespace {

int products_for(std::uint64_t exponent) {
  return static_cast<int>(std::bit_width(exponent)) + std::popcount(exponent) - 2;
}

/// By repeated squaring, for an exponent above 1. The products alternate between `power` and
/// `spare`.
void raise(const Execution& execution, const Array& base, std::uint64_t exponent,
           const Array& power, const Array& spare) {
  const int squarings = static_cast<int>(std::bit_width(exponent)) - 1;
  int products_left = products_for(exponent);
  const Array* current = &base;
  const auto multiply_by = [&](const Array& factor) {
    const Array& next = --products_left % 2 == 0 ? power : spare;
    multiply(execution, *current, factor, next);
    current = &next;
  };
  for (int bit = squarings - 1; bit >= 0; --bit) {
    multiply_by(*current);
    if ((exponent >> bit & 1U) != 0) multiply_by(base);
  }
}

}  // namespace

void multiply(const Execution& execution, const Array& a, const Array& b, const Array& product) {
  dispatch(execution, [&](Slicer& at) {
    return MatmulProblem{.a = at(a), .b = at(b), .product = at(product)};
  });
}

namespace {

void matmul(Caller& caller, const Array& a, const Array& b, const MatmulOptions& options) {
  Call call("matmul", caller, options.context);
  if (a.rank() == 0) call.reject_shape("a", a, "at least 1 axis");
  const bool a_is_vector = a.rank() == 1;
  const Array left = a_is_vector ? a.with_axis(1) : a;
  call.matrix("a", left);
  const Array right = call.right_hand_side("b", b, left.cols());

  Dims core;
  if (!a_is_vector) core.push_back(left.rows());
  if (b.rank() > 1) core.push_back(right.cols());
  const Array result = call.output("out", call.dtype(), core);
  const Array product = a_is_vector ? result.transposed() : result;
  call.run([&](const Execution& execution) { multiply(execution, left, right, product); });
}

const Registration kMatmul(matmul, {.name = "matmul",
                                    .inputs = {{"a"}, {"b"}},
                                    .signature = "(m?,n),(n,r?)->(m?,r?)"});

void matvec(Caller& caller, const Array& a, const Array& v, const MatmulOptions& options) {
  Call call("matvec", caller, options.context);
  const Array columns = call.vector("v", v, call.matrix("a", a).cols());
  const Array product = call.output("out", call.dtype(), {a.rows()});
  call.run([&](const Execution& execution) { multiply(execution, a, columns, product); });
}

const Registration kMatvec(matvec, {.name = "matvec",
                                    .inputs = {{"a"}, {"v"}},
                                    .signature = "(m,n),(n)->(m)"});

/// The public function takes the exponent apart from its options.
struct PowerOptions {
  Context context;
  std::int64_t n = 1;
};

void matrix_power(Caller& caller, const Array& a, const PowerOptions& options) {
  const std::int64_t exponent = options.n;
  Call call("matrix_power", caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  const Array power = call.output("out", call.dtype(), {n, n});
  const Array status = call.status(kSingular);
  call.run([&](const Execution& execution) {
    if (exponent == -1) return invert(execution, a, power, status);
    const bool inverts = exponent < 0;
    if (!inverts) fill_matrices(execution, status, 0);
    if (exponent == 0) return fill_matrices(execution, power, 1);
    if (exponent == 1) return copy_matrices(execution, a, power);

    const auto bits = static_cast<std::uint64_t>(exponent);
    const std::uint64_t magnitude = inverts ? -bits : bits;
    const bool alternates = products_for(magnitude) > 1;
    const int spares = int{inverts} + int{alternates};
    fill_in_pieces(
        execution, power, spares, Split::matrices, [&](const Piece& piece, Spares spare) {
          const Array base = inverts ? spare(spares - 1) : piece.matrices(a);
          if (inverts) invert(execution, piece.matrices(a), base, piece.matrices(status));
          raise(execution, base, magnitude, piece.matrices(power), alternates ? spare(0) : Array());
        });
  });
}

const Registration kMatrixPower(
    matrix_power,
    {.name = "matrix_power", .inputs = {{"a"}}, .signature = "(n,n)->(n,n)", .can_fail = true},
    Option("n", &PowerOptions::n));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Tensor matmul(const View& a, const View& b, const MatmulOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::matmul(outputs, Array::of(a), Array::of(b), options);
  return outputs[0];
}

void matmul_into(const View& a, const View& b, const MutableView& product,
                 const MatmulOptions& options) {
  detail::Into outputs(product);
  detail::ops::matmul(outputs, Array::of(a), Array::of(b), options);
}

Tensor matvec(const View& a, const View& v, const MatmulOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::matvec(outputs, Array::of(a), Array::of(v), options);
  return outputs[0];
}

void matvec_into(const View& a, const View& v, const MutableView& product,
                 const MatmulOptions& options) {
  detail::Into outputs(product);
  detail::ops::matvec(outputs, Array::of(a), Array::of(v), options);
}

Result<Tensor> matrix_power(const View& a, std::int64_t exponent,
                            const MatrixPowerOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::matrix_power(outputs, Array::of(a), {options.context, exponent});
  return outputs.result(outputs[0]);
}

void matrix_power_into(const View& a, std::int64_t exponent, const MutableView& power,
                       const MutableView& status, const MatrixPowerOptions& options) {
  detail::Into outputs(power, status);
  detail::ops::matrix_power(outputs, Array::of(a), {options.context, exponent});
}

}  // namespace matstack
