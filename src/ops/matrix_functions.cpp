#include <cmath>
#include <sstream>

#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/batch_parts.h"
#include "ops/callers.h"
#include "ops/spec.h"
#include "ops/tile_limits.h"

namespace matstack {
namespace detail::ops {
namespace {

struct Function {
  const char* name;
  MatrixFunction kind;
  double p = 0;
};

void map_hermitian(const Execution& execution, const Function& function, const Array& a,
                   const Array& result, const Array& status) {
  fill_with_values(execution, result, a.rows(), [&](const Piece& piece, const Array& values) {
    const Array matrices = piece.matrices(a);
    const Array results = piece.matrices(result);
    const Array statuses = piece.matrices(status);
    dispatch(execution, [&](Slicer& at) {
      return HermitianFunctionProblem{.a = at(matrices),
                                      .values = at(values),
                                      .result = at(results),
                                      .status = at(statuses),
                                      .p = function.p,
                                      .function = function.kind};
    });
  });
}

void evaluate(Call& call, const Function& function, const Array& a, bool hermitian) {
  const std::int64_t n = call.square("a", a).rows();
  const bool needs_schur = !hermitian && function.kind != MatrixFunction::exponential;
  if (needs_schur) require_tile(call, "a", a, n, n);
  const Array result = call.output("out", call.dtype(), {n, n});
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    if (hermitian) return map_hermitian(execution, function, a, result, status);
    if (!needs_schur) {
      return dispatch(execution, [&](Slicer& at) {
        return ExpmProblem{.a = at(a), .result = at(result), .status = at(status)};
      });
    }
    dispatch(execution, [&](Slicer& at) {
      return SchurFunctionProblem{.a = at(a),
                                  .result = at(result),
                                  .status = at(status),
                                  .p = {function.p, {}},
                                  .function = function.kind};
    });
  });
}

constexpr Function kExponential{"expm", MatrixFunction::exponential};
constexpr Function kLogarithm{"logm", MatrixFunction::logarithm};
constexpr Function kSquareRoot{"sqrtm", MatrixFunction::square_root};
constexpr Function kPower{"fractional_matrix_power", MatrixFunction::power};

template <const Function& Which>
void apply(Caller& caller, const Array& a, const MatrixFunctionOptions& options) {
  Call call(Which.name, caller, options.context);
  evaluate(call, Which, a, options.hermitian);
}

Description describe(const Function& function) {
  return {.name = function.name, .inputs = {{"a"}}, .signature = "(n,n)->(n,n)", .can_fail = true};
}

const Registration kExpm(apply<kExponential>, describe(kExponential),
                         Option("hermitian", &MatrixFunctionOptions::hermitian));
const Registration kLogm(apply<kLogarithm>, describe(kLogarithm),
                         Option("hermitian", &MatrixFunctionOptions::hermitian));
const Registration kSqrtm(apply<kSquareRoot>, describe(kSquareRoot),
                          Option("hermitian", &MatrixFunctionOptions::hermitian));

/// The public function takes the exponent apart from its options.
struct PowerOptions {
  Context context;
  std::optional<double> p{};
  bool hermitian = false;
};

void fractional_matrix_power(Caller& caller, const Array& a, const PowerOptions& options) {
  // Up to here, single precision can tell whether an exponent is whole.
  constexpr int kLargest = 1'000'000;
  Call call(kPower.name, caller, options.context);
  if (!options.p || !(std::abs(*options.p) <= kLargest)) {
    std::ostringstream text;
    text << "p is ";
    options.p ? text << *options.p : text << "None";
    text << ", expected a real number from " << -kLargest << " to " << kLargest;
    call.reject(text.str());
  }
  Function power = kPower;
  power.p = options.p.value_or(0);
  evaluate(call, power, a, options.hermitian);
}

const Registration kFractionalPower(fractional_matrix_power, describe(kPower),
                                    Option("p", &PowerOptions::p),
                                    Option("hermitian", &PowerOptions::hermitian));

template <const Function& Which>
Result<Tensor> allocating(const View& a, const MatrixFunctionOptions& options) {
  Allocating outputs(options.context);
  apply<Which>(outputs, Array::of(a), options);
  return outputs.result(outputs[0]);
}

template <const Function& Which>
void into(const View& a, const MutableView& result, const MutableView& status,
          const MatrixFunctionOptions& options) {
  Into outputs(result, status);
  apply<Which>(outputs, Array::of(a), options);
}

}  // namespace
}  // namespace detail::ops

using detail::Array;
namespace ops = detail::ops;

Result<Tensor> expm(const View& a, const MatrixFunctionOptions& options) {
  return ops::allocating<ops::kExponential>(a, options);
}

void expm_into(const View& a, const MutableView& exponential, const MutableView& status,
               const MatrixFunctionOptions& options) {
  ops::into<ops::kExponential>(a, exponential, status, options);
}

Result<Tensor> logm(const View& a, const MatrixFunctionOptions& options) {
  return ops::allocating<ops::kLogarithm>(a, options);
}

void logm_into(const View& a, const MutableView& logarithm, const MutableView& status,
               const MatrixFunctionOptions& options) {
  ops::into<ops::kLogarithm>(a, logarithm, status, options);
}

Result<Tensor> sqrtm(const View& a, const MatrixFunctionOptions& options) {
  return ops::allocating<ops::kSquareRoot>(a, options);
}

void sqrtm_into(const View& a, const MutableView& root, const MutableView& status,
                const MatrixFunctionOptions& options) {
  ops::into<ops::kSquareRoot>(a, root, status, options);
}

Result<Tensor> fractional_matrix_power(const View& a, double p,
                                       const MatrixFunctionOptions& options) {
  detail::Allocating outputs(options.context);
  ops::fractional_matrix_power(outputs, Array::of(a), {options.context, p, options.hermitian});
  return outputs.result(outputs[0]);
}

void fractional_matrix_power_into(const View& a, double p, const MutableView& power,
                                  const MutableView& status, const MatrixFunctionOptions& options) {
  detail::Into outputs(power, status);
  ops::fractional_matrix_power(outputs, Array::of(a), {options.context, p, options.hermitian});
}

}  // namespace matstack
