// The C++ overloads for Ragged. Each names its operation and its options.
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ops/callers.h"
#include "ops/ragged/access.h"
#include "ops/ragged/plan.h"

namespace matstack {
namespace detail::ops {
namespace {

/// A static library brings in a file of ops/, and so its Registrations, only if something names one
/// of its functions.
[[gnu::used]] constexpr std::tuple kOneOfEachFile{
    &matmul_into,
    &solve_into,
    &solve_triangular_into,
    &cholesky_into,
    &qr_into,
    &lstsq_into,
    &svd_into,
    &pinv_into,
    &polar_into,
    &eig_into,
    &cholesky_update_into,
    &solve_banded_into,
    &qr_pivoted_into,
    &matrix_norm_into,
    &schur_into,
    &expm_into,
    static_cast<Result<Tensor> (*)(const View&, const EighOptions&)>(&eigvalsh)};

/// Runs an operation as it is made, and then gives the results in any of ragged.h's forms.
class RaggedCall final : public ListedCaller {
 public:
  RaggedCall(const char* function, std::initializer_list<const Ragged*> inputs,
             const Context& context, const NamedOptions& options)
      : ListedCaller(options, context), tensors_(context) {
    std::vector<const RaggedLayout*> layouts;
    for (const Ragged* input : inputs) {
      add_input(Array::of(RaggedAccess::data(*input)));
      layouts.push_back(&RaggedAccess::layout(*input));
    }
    const OpSpec& spec = find_spec(function);
    plan_ = plan_ragged(spec, *this, layouts, TensorUpload{(*inputs.begin())->device(), context});
    run_ragged(spec, *this, plan_);
  }

  Array output(const OutputRequest& request) override { return tensors_.output(request); }
  std::optional<Array> status(const OutputRequest& request, const FailureText& text) override {
    return tensors_.status(request, text);
  }

  Tensor take(std::type_identity<Tensor> /*form*/) { return tensors_[next_++]; }
  Ragged take(std::type_identity<Ragged> /*form*/) {
    const std::size_t i = next_++;
    return RaggedAccess::make(tensors_[i], plan_.outputs[i].layout);
  }
  template <class... Parts>
  std::tuple<Parts...> take(std::type_identity<std::tuple<Parts...>> /*form*/) {
    return {take(std::type_identity<Parts>())...};
  }
  template <class T>
  Result<T> take(std::type_identity<Result<T>> /*form*/) {
    return tensors_.result(take(std::type_identity<T>()));
  }

 private:
  Allocating tensors_;
  RaggedPlan plan_;
  std::size_t next_ = 0;
};

template <class Form>
Form call(const char* function, std::initializer_list<const Ragged*> inputs, const Context& context,
          const NamedOptions& options = {}) {
  return RaggedCall(function, inputs, context, options).take(std::type_identity<Form>());
}

}  // namespace
}  // namespace detail::ops

using detail::ops::call;

Ragged matmul(const Ragged& a, const Ragged& b, const MatmulOptions& options) {
  return call<Ragged>("matmul", {&a, &b}, options.context);
}

Result<Ragged> matrix_power(const Ragged& a, std::int64_t exponent,
                            const MatrixPowerOptions& options) {
  return call<Result<Ragged>>("matrix_power", {&a}, options.context, {{"n", exponent}});
}

Result<Ragged> solve(const Ragged& a, const Ragged& b, const SolveOptions& options) {
  return call<Result<Ragged>>(
      "solve", {&a, &b}, options.context,
      {{"pivot", options.pivot}, {"positive_definite", options.positive_definite}});
}

Result<Ragged> inv(const Ragged& a, const InvOptions& options) {
  return call<Result<Ragged>>("inv", {&a}, options.context);
}

Tensor det(const Ragged& a, const DetOptions& options) {
  return call<Tensor>("det", {&a}, options.context);
}

std::tuple<Tensor, Tensor> slogdet(const Ragged& a, const DetOptions& options) {
  return call<std::tuple<Tensor, Tensor>>("slogdet", {&a}, options.context);
}

Result<std::tuple<Ragged, Ragged>> lu_factor(const Ragged& a, const LuFactorOptions& options) {
  return call<Result<std::tuple<Ragged, Ragged>>>("lu_factor", {&a}, options.context,
                                                  {{"pivot", options.pivot}});
}

Result<Ragged> lu_solve(const Ragged& lu, const Ragged& pivots, const Ragged& b,
                        const LuSolveOptions& options) {
  return call<Result<Ragged>>("lu_solve", {&lu, &pivots, &b}, options.context,
                              {{"adjoint", options.adjoint}});
}

Result<Ragged> solve_triangular(const Ragged& a, const Ragged& b,
                                const SolveTriangularOptions& options) {
  return call<Result<Ragged>>(
      "solve_triangular", {&a, &b}, options.context,
      {{"upper", options.upper}, {"left", options.left}, {"unit_diagonal", options.unit_diagonal}});
}

Result<Ragged> inv_triangular(const Ragged& a, const InvTriangularOptions& options) {
  return call<Result<Ragged>>("inv_triangular", {&a}, options.context,
                              {{"upper", options.upper}, {"unit_diagonal", options.unit_diagonal}});
}

Result<Ragged> cholesky(const Ragged& a, const CholeskyOptions& options) {
  return call<Result<Ragged>>("cholesky", {&a}, options.context, {{"upper", options.upper}});
}

Result<Ragged> cholesky_solve(const Ragged& factor, const Ragged& b,
                              const CholeskyOptions& options) {
  return call<Result<Ragged>>("cholesky_solve", {&factor, &b}, options.context,
                              {{"upper", options.upper}});
}

std::tuple<Ragged, Ragged> qr(const Ragged& a, const QrOptions& options) {
  return call<std::tuple<Ragged, Ragged>>("qr", {&a}, options.context,
                                          {{"mode", static_cast<std::size_t>(options.mode)}});
}

Result<std::tuple<Ragged, Tensor>> lstsq(const Ragged& a, const Ragged& b,
                                         const LstsqOptions& options) {
  return call<Result<std::tuple<Ragged, Tensor>>>(
      "lstsq", {&a, &b}, options.context,
      {{"rtol", options.rtol}, {"full_rank", options.full_rank}});
}

Result<std::tuple<Ragged, Ragged, Ragged>> svd(const Ragged& a, const SvdOptions& options) {
  return call<Result<std::tuple<Ragged, Ragged, Ragged>>>(
      "svd", {&a}, options.context, {{"full_matrices", options.full_matrices}});
}

Result<Ragged> svdvals(const Ragged& a, const SvdvalsOptions& options) {
  return call<Result<Ragged>>("svdvals", {&a}, options.context);
}

Result<Ragged> pinv(const Ragged& a, const RankOptions& options) {
  return call<Result<Ragged>>("pinv", {&a}, options.context, {{"rtol", options.rtol}});
}

Result<Tensor> matrix_rank(const Ragged& a, const RankOptions& options) {
  return call<Result<Tensor>>("matrix_rank", {&a}, options.context, {{"rtol", options.rtol}});
}

Result<Tensor> cond(const Ragged& a, const CondOptions& options) {
  return call<Result<Tensor>>("cond", {&a}, options.context);
}

Result<std::tuple<Ragged, Ragged>> polar(const Ragged& a, const PolarOptions& options) {
  return call<Result<std::tuple<Ragged, Ragged>>>("polar", {&a}, options.context,
                                                  {{"rotation", options.rotation}});
}

Result<std::tuple<Ragged, Ragged>> eigh(const Ragged& a, const EighOptions& options) {
  return call<Result<std::tuple<Ragged, Ragged>>>("eigh", {&a}, options.context,
                                                  {{"upper", options.upper}});
}

Result<std::tuple<Ragged, Ragged>> eigh(const Ragged& a, const Ragged& b,
                                        const EighOptions& options) {
  return call<Result<std::tuple<Ragged, Ragged>>>("eigh", {&a, &b}, options.context,
                                                  {{"upper", options.upper}});
}

Result<Ragged> eigvalsh(const Ragged& a, const EighOptions& options) {
  return call<Result<Ragged>>("eigvalsh", {&a}, options.context, {{"upper", options.upper}});
}

Result<Ragged> eigvalsh(const Ragged& a, const Ragged& b, const EighOptions& options) {
  return call<Result<Ragged>>("eigvalsh", {&a, &b}, options.context, {{"upper", options.upper}});
}

Result<std::tuple<Ragged, Ragged>> eig(const Ragged& a, const EigOptions& options) {
  return call<Result<std::tuple<Ragged, Ragged>>>("eig", {&a}, options.context);
}

Result<Ragged> eigvals(const Ragged& a, const EigOptions& options) {
  return call<Result<Ragged>>("eigvals", {&a}, options.context);
}

Ragged matvec(const Ragged& a, const Ragged& v, const MatmulOptions& options) {
  return call<Ragged>("matvec", {&a, &v}, options.context);
}

Result<std::tuple<Ragged, Ragged, Tensor>> cholesky_pivoted(const Ragged& a,
                                                            const CholeskyPivotedOptions& options) {
  return call<Result<std::tuple<Ragged, Ragged, Tensor>>>("cholesky_pivoted", {&a}, options.context,
                                                          {{"rtol", options.rtol}});
}

Result<Ragged> cholesky_update(const Ragged& factor, const Ragged& v,
                               const CholeskyUpdateOptions& options) {
  return call<Result<Ragged>>("cholesky_update", {&factor, &v}, options.context,
                              {{"upper", options.upper}, {"downdate", options.downdate}});
}

Result<Ragged> solve_tridiagonal(const Ragged& below, const Ragged& diagonal, const Ragged& above,
                                 const Ragged& b, const SolveTridiagonalOptions& options) {
  return call<Result<Ragged>>("solve_tridiagonal", {&below, &diagonal, &above, &b},
                              options.context);
}

Result<Ragged> solve_banded(const Ragged& bands, const Ragged& b, std::int64_t below,
                            std::int64_t above, const SolveBandedOptions& options) {
  return call<Result<Ragged>>("solve_banded", {&bands, &b}, options.context,
                              {{"below", below}, {"above", above}});
}

std::tuple<Ragged, Ragged, Ragged> qr_pivoted(const Ragged& a, const QrOptions& options) {
  return call<std::tuple<Ragged, Ragged, Ragged>>(
      "qr_pivoted", {&a}, options.context, {{"mode", static_cast<std::size_t>(options.mode)}});
}

Result<Tensor> matrix_norm(const Ragged& a, const MatrixNormOptions& options) {
  if (options.keepdims)
    throw ArgumentError("matrix_norm: keepdims is true, expected false for a Ragged");
  return call<Result<Tensor>>(
      "matrix_norm", {&a}, options.context,
      {{"ord", static_cast<std::size_t>(options.ord)}, {"keepdims", false}});
}

Result<std::tuple<Ragged, Ragged>> schur(const Ragged& a, const SchurOptions& options) {
  return call<Result<std::tuple<Ragged, Ragged>>>("schur", {&a}, options.context);
}

Result<Ragged> solve_sylvester(const Ragged& a, const Ragged& b, const Ragged& q,
                               const SolveSylvesterOptions& options) {
  return call<Result<Ragged>>("solve_sylvester", {&a, &b, &q}, options.context);
}

Result<Ragged> expm(const Ragged& a, const MatrixFunctionOptions& options) {
  return call<Result<Ragged>>("expm", {&a}, options.context, {{"hermitian", options.hermitian}});
}

Result<Ragged> logm(const Ragged& a, const MatrixFunctionOptions& options) {
  return call<Result<Ragged>>("logm", {&a}, options.context, {{"hermitian", options.hermitian}});
}

Result<Ragged> sqrtm(const Ragged& a, const MatrixFunctionOptions& options) {
  return call<Result<Ragged>>("sqrtm", {&a}, options.context, {{"hermitian", options.hermitian}});
}

Result<Ragged> fractional_matrix_power(const Ragged& a, double p,
                                       const MatrixFunctionOptions& options) {
  return call<Result<Ragged>>("fractional_matrix_power", {&a}, options.context,
                              {{"p", std::optional(p)}, {"hermitian", options.hermitian}});
}

}  // namespace matstack
