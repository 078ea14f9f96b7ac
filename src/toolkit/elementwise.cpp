#include "matstack/toolkit/elementwise.h"

#include "toolkit/engines.h"

namespace matstack {
namespace detail::toolkit {
namespace {

using Operands = std::initializer_list<ArrayOrNumber>;

/// The type of the first array, or if all are numbers, that of the widest kind among them.
DType common_dtype(Operands operands, Kinds kinds) {
  DType dtype = (kinds & kBoolean) != 0   ? DType::boolean
                : (kinds & kInteger) != 0 ? DType::int64
                                          : DType::float64;
  for (const ArrayOrNumber& operand : operands) {
    if (operand.array() != nullptr) return operand.array()->dtype();
    const DType own = dtype_of_number(*operand.number());
    if (kind_of(own) > kind_of(dtype)) dtype = own;
  }
  return dtype;
}

/// A function with its arguments checked, ready for a new result or for the user's.
class Application {
 public:
  Application(const char* name, const Function& function, Operands operands,
              const ElementwiseOptions& options, const View* condition = nullptr)
      : request_(name, options.context),
        function_(function),
        dtype_(common_dtype(operands, kinds_of(function))) {
    if (condition != nullptr) add("condition", request_.input("condition", *condition, kBoolean));
    const bool second_leads = operands.begin()->array() == nullptr && operands.size() > 1;
    request_.require_kind(second_leads ? "b" : "a", dtype_, kinds_of(function));
    for (const ArrayOrNumber& operand : operands) {
      const char* const label = &operand == operands.begin() ? "a" : "b";
      add(label, request_.argument(label, operand, dtype_));
    }
  }

  [[nodiscard]] Tensor result() const {
    Tensor result = request_.make(result_dtype(function_, dtype_), shape_);
    map(request_, function_, dtype_, inputs_, Array::of(result));
    return result;
  }

  void into(const MutableView& given) {
    const Array out = request_.output("out", given);
    const DType dtype = result_dtype(function_, dtype_);
    if (out.dtype != dtype) request_.reject_dtype("out", out, to_string(dtype));
    const Dims shape = request_.broadcast_with(shape_, "out", out);
    if (shape != out.shape) request_.reject_shape("out", out, to_string(shape));
    map(request_, function_, dtype_, inputs_, out);
  }

 private:
  void add(const char* name, const Argument& input) {
    shape_ = request_.broadcast_with(shape_, name, input.array);
    inputs_.push_back(input);
  }

  Request request_;
  Function function_;
  DType dtype_;
  Dims shape_;
  std::vector<Argument> inputs_;
};

// Out of line, or each of a hundred functions would get a copy.
[[gnu::noinline]] Tensor apply(const char* name, const Function& function, Operands operands,
                               const ElementwiseOptions& options) {
  return Application(name, function, operands, options).result();
}

[[gnu::noinline]] void apply_into(const char* name, const Function& function, Operands operands,
                                  const MutableView& out, const ElementwiseOptions& options) {
  Application(name, function, operands, options).into(out);
}

}  // namespace
}  // namespace detail::toolkit

namespace kit = detail::toolkit;

#define MATSTACK_UNARY(name, Function)                                                         \
  Tensor name(const View& a, const ElementwiseOptions& options) {                              \
    return kit::apply(#name, kit::Function{}, {a}, options);                                   \
  }                                                                                            \
  void name##_into(const View& a, const MutableView& out, const ElementwiseOptions& options) { \
    kit::apply_into(#name, kit::Function{}, {a}, out, options);                                \
  }
#define MATSTACK_BINARY(name, Function)                                                            \
  Tensor name(const ArrayOrNumber& a, const ArrayOrNumber& b, const ElementwiseOptions& options) { \
    return kit::apply(#name, kit::Function{}, {a, b}, options);                                    \
  }                                                                                                \
  void name##_into(const ArrayOrNumber& a, const ArrayOrNumber& b, const MutableView& out,         \
                   const ElementwiseOptions& options) {                                            \
    kit::apply_into(#name, kit::Function{}, {a, b}, out, options);                                 \
  }

MATSTACK_BINARY(add, Add)
MATSTACK_BINARY(subtract, Subtract)
MATSTACK_BINARY(multiply, Multiply)
MATSTACK_UNARY(negative, Negative)
MATSTACK_UNARY(square, Square)
MATSTACK_UNARY(abs, Abs)
MATSTACK_UNARY(sign, Sign)
MATSTACK_BINARY(minimum, Minimum)
MATSTACK_BINARY(maximum, Maximum)
MATSTACK_BINARY(floor_divide, FloorDivide)
MATSTACK_BINARY(remainder, Remainder)
MATSTACK_BINARY(divide, Divide)
MATSTACK_BINARY(pow, Pow)
MATSTACK_UNARY(sqrt, Sqrt)
MATSTACK_UNARY(exp, Exp)
MATSTACK_UNARY(log, Log)
MATSTACK_UNARY(sin, Sin)
MATSTACK_UNARY(cos, Cos)
MATSTACK_UNARY(tan, Tan)
MATSTACK_UNARY(sinh, Sinh)
MATSTACK_UNARY(cosh, Cosh)
MATSTACK_UNARY(tanh, Tanh)
MATSTACK_UNARY(real, RealPart)
MATSTACK_UNARY(imag, ImaginaryPart)
MATSTACK_UNARY(conj, Conjugate)
MATSTACK_UNARY(angle, Angle)
MATSTACK_UNARY(is_nan, IsNan)
MATSTACK_UNARY(is_finite, IsFinite)
MATSTACK_BINARY(make_complex, MakeComplex)
MATSTACK_BINARY(atan2, Atan2)
MATSTACK_BINARY(hypot, Hypot)
MATSTACK_UNARY(floor, Floor)
MATSTACK_UNARY(ceil, Ceil)
MATSTACK_UNARY(trunc, Trunc)
MATSTACK_UNARY(round, Round)
MATSTACK_UNARY(expm1, Expm1)
MATSTACK_UNARY(log1p, Log1p)
MATSTACK_UNARY(log2, Log2)
MATSTACK_UNARY(log10, Log10)
MATSTACK_UNARY(asin, Asin)
MATSTACK_UNARY(acos, Acos)
MATSTACK_UNARY(atan, Atan)
MATSTACK_UNARY(asinh, Asinh)
MATSTACK_UNARY(acosh, Acosh)
MATSTACK_UNARY(atanh, Atanh)
MATSTACK_UNARY(erf, Erf)
MATSTACK_UNARY(erfc, Erfc)
MATSTACK_UNARY(erfinv, Erfinv)
MATSTACK_UNARY(normal_cdf, NormalCdf)
MATSTACK_UNARY(lgamma, Lgamma)
MATSTACK_UNARY(digamma, Digamma)
MATSTACK_UNARY(logistic, Logistic)
MATSTACK_BINARY(equal, Equal)
MATSTACK_BINARY(not_equal, NotEqual)
MATSTACK_BINARY(less, Less)
MATSTACK_BINARY(less_equal, LessEqual)
MATSTACK_BINARY(greater, Greater)
MATSTACK_BINARY(greater_equal, GreaterEqual)
MATSTACK_BINARY(logical_and, LogicalAnd)
MATSTACK_BINARY(logical_or, LogicalOr)
MATSTACK_UNARY(logical_not, LogicalNot)

Tensor where(const View& condition, const ArrayOrNumber& a, const ArrayOrNumber& b,
             const ElementwiseOptions& options) {
  return kit::Application("where", kit::Where{}, {a, b}, options, &condition).result();
}

void where_into(const View& condition, const ArrayOrNumber& a, const ArrayOrNumber& b,
                const MutableView& out, const ElementwiseOptions& options) {
  kit::Application("where", kit::Where{}, {a, b}, options, &condition).into(out);
}

}  // namespace matstack
