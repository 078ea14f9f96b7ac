#include "core/dtype.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/spec.h"

namespace matstack {
namespace detail::ops {
namespace {

void solve_general(const char* function, Caller& caller, const Array& a, bool wants_vectors,
                   const EigOptions& options) {
  Call call(function, caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  const DType dtype = complex_dtype(call.dtype());
  const Array values = call.output(wants_vectors ? "eigenvalues" : "out", dtype, {n});
  const Array vectors = wants_vectors ? call.output("eigenvectors", dtype, {n, n}) : Array{};
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    dispatch(execution, [&](Slicer& at) {
      return EigProblem{
          .a = at(a), .values = at(values), .vectors = at(vectors), .status = at(status)};
    });
  });
}

void eig(Caller& caller, const Array& a, const EigOptions& options) {
  solve_general("eig", caller, a, true, options);
}

const Registration kEig(
    eig, {.name = "eig", .inputs = {{"a"}}, .signature = "(n,n)->(n),(n,n)", .can_fail = true});

void eigvals(Caller& caller, const Array& a, const EigOptions& options) {
  solve_general("eigvals", caller, a, false, options);
}

const Registration kEigvals(
    eigvals, {.name = "eigvals", .inputs = {{"a"}}, .signature = "(n,n)->(n)", .can_fail = true});

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Eigensystem> eig(const View& a, const EigOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::eig(outputs, Array::of(a), options);
  return outputs.result(Eigensystem{outputs[0], outputs[1]});
}

void eig_into(const View& a, const MutableView& eigenvalues, const MutableView& eigenvectors,
              const MutableView& status, const EigOptions& options) {
  detail::Into outputs(eigenvalues, eigenvectors, status);
  detail::ops::eig(outputs, Array::of(a), options);
}

Result<Tensor> eigvals(const View& a, const EigOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::eigvals(outputs, Array::of(a), options);
  return outputs.result(outputs[0]);
}

void eigvals_into(const View& a, const MutableView& eigenvalues, const MutableView& status,
                  const EigOptions& options) {
  detail::Into outputs(eigenvalues, status);
  detail::ops::eigvals(outputs, Array::of(a), options);
}

}  // namespace matstack
