#include "core/dtype.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/spec.h"

namespace matstack {
namespace detail::ops {
namespace {

/// `b` is null for the ordinary problem.
void solve_hermitian(const char* function, Caller& caller, const Array& a, const Array* b,
                     bool wants_vectors, const EighOptions& options) {
  Call call(function, caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  const Array metric = b != nullptr ? call.square("b", *b) : Array{};
  if (b != nullptr && b->rows() != n) {
    call.reject_shape("b", *b, "(..., " + std::to_string(n) + ", " + std::to_string(n) + ")");
  }
  const Array values =
      call.output(wants_vectors ? "eigenvalues" : "out", real_dtype(call.dtype()), {n});
  const Array vectors = wants_vectors ? call.output("eigenvectors", call.dtype(), {n, n}) : Array{};
  const Array status = call.status("has a b that is not positive definite, at pivot");
  call.run([&](const Execution& execution) {
    const auto lower = [&](const Array& matrix) {
      return options.upper ? matrix.adjoint() : matrix;
    };
    dispatch(execution, [&](Slicer& at) {
      return EighProblem{.a = at(lower(a)),
                         .b = at(lower(metric)),
                         .values = at(values),
                         .vectors = at(vectors),
                         .status = at(status)};
    });
  });
}

void eigh(Caller& caller, const Array& a, const Array* b, const EighOptions& options) {
  solve_hermitian("eigh", caller, a, b, true, options);
}

const Registration kEigh(eigh,
                         {.name = "eigh",
                          .inputs = {{"a"}, {"b"}},
                          .signature = "(n,n),(n,n)->(n),(n,n)",
                          .can_fail = true},
                         Option("upper", &EighOptions::upper));

void eigvalsh(Caller& caller, const Array& a, const Array* b, const EighOptions& options) {
  solve_hermitian("eigvalsh", caller, a, b, false, options);
}

const Registration kEigvalsh(eigvalsh,
                             {.name = "eigvalsh",
                              .inputs = {{"a"}, {"b"}},
                              .signature = "(n,n),(n,n)->(n)",
                              .can_fail = true},
                             Option("upper", &EighOptions::upper));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Eigensystem> eigh(const View& a, const EighOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::eigh(outputs, Array::of(a), nullptr, options);
  return outputs.result(Eigensystem{outputs[0], outputs[1]});
}

void eigh_into(const View& a, const MutableView& eigenvalues, const MutableView& eigenvectors,
               const MutableView& status, const EighOptions& options) {
  detail::Into outputs(eigenvalues, eigenvectors, status);
  detail::ops::eigh(outputs, Array::of(a), nullptr, options);
}

Result<Eigensystem> eigh(const View& a, const View& b, const EighOptions& options) {
  detail::Allocating outputs(options.context);
  const Array metric = Array::of(b);
  detail::ops::eigh(outputs, Array::of(a), &metric, options);
  return outputs.result(Eigensystem{outputs[0], outputs[1]});
}

void eigh_into(const View& a, const View& b, const MutableView& eigenvalues,
               const MutableView& eigenvectors, const MutableView& status,
               const EighOptions& options) {
  detail::Into outputs(eigenvalues, eigenvectors, status);
  const Array metric = Array::of(b);
  detail::ops::eigh(outputs, Array::of(a), &metric, options);
}

Result<Tensor> eigvalsh(const View& a, const EighOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::eigvalsh(outputs, Array::of(a), nullptr, options);
  return outputs.result(outputs[0]);
}

void eigvalsh_into(const View& a, const MutableView& eigenvalues, const MutableView& status,
                   const EighOptions& options) {
  detail::Into outputs(eigenvalues, status);
  detail::ops::eigvalsh(outputs, Array::of(a), nullptr, options);
}

Result<Tensor> eigvalsh(const View& a, const View& b, const EighOptions& options) {
  detail::Allocating outputs(options.context);
  const Array metric = Array::of(b);
  detail::ops::eigvalsh(outputs, Array::of(a), &metric, options);
  return outputs.result(outputs[0]);
}

void eigvalsh_into(const View& a, const View& b, const MutableView& eigenvalues,
                   const MutableView& status, const EighOptions& options) {
  detail::Into outputs(eigenvalues, status);
  const Array metric = Array::of(b);
  detail::ops::eigvalsh(outputs, Array::of(a), &metric, options);
}

}  // namespace matstack
