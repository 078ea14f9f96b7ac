#include <algorithm>

#include "core/dtype.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/spec.h"
#include "ops/steps.h"

namespace matstack {
namespace detail::ops {

void factor_svd(const Execution& execution, const Array& a, const Array& u, const Array& s,
                const Array& vh, const Array& status) {
  // aᵀ = vhᵀ·s·uᵀ is an SVD too, so a wide matrix needs neither a conjugation nor a copy.
  if (a.rows() < a.cols()) {
    return factor_svd(execution, a.transposed(), vh.transposed(), s, u.transposed(), status);
  }
  dispatch(execution, [&](Slicer& at) {
    return SvdProblem{.a = at(a), .u = at(u), .s = at(s), .vh = at(vh), .status = at(status)};
  });
}

namespace {

void svd(Caller& caller, const Array& a, const SvdOptions& options) {
  Call call("svd", caller, options.context);
  call.matrix("a", a);
  const std::int64_t m = a.rows();
  const std::int64_t n = a.cols();
  const std::int64_t k = std::min(m, n);
  const bool full = options.full_matrices;
  const Array u = call.output("u", call.dtype(), {m, full ? m : k}, IfEmpty::identity);
  const Array s = call.output("s", real_dtype(call.dtype()), {k});
  const Array vh = call.output("vh", call.dtype(), {full ? n : k, n}, IfEmpty::identity);
  const Array status = call.status();
  call.run([&](const Execution& execution) { factor_svd(execution, a, u, s, vh, status); });
}

const Registration kSvd(svd,
                        {.name = "svd",
                         .inputs = {{"a"}},
                         .signature = "(m,n)->(m,k),(k),(k,n)",
                         .variants = {{"full_matrices", true, "(m,n)->(m,m),(k),(n,n)"}},
                         .can_fail = true,
                         .reduces_tall = true},
                        Option("full_matrices", &SvdOptions::full_matrices));

void svdvals(Caller& caller, const Array& a, const SvdvalsOptions& options) {
  Call call("svdvals", caller, options.context);
  call.matrix("a", a);
  const Array s = call.output("out", real_dtype(call.dtype()), {std::min(a.rows(), a.cols())});
  const Array status = call.status();
  call.run([&](const Execution& execution) { factor_svd(execution, a, {}, s, {}, status); });
}

const Registration kSvdvals(svdvals, {.name = "svdvals",
                                      .inputs = {{"a"}},
                                      .signature = "(m,n)->(k)",
                                      .can_fail = true,
                                      .reduces_tall = true});

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Svd> svd(const View& a, const SvdOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::svd(outputs, Array::of(a), options);
  return outputs.result(Svd{outputs[0], outputs[1], outputs[2]});
}

void svd_into(const View& a, const MutableView& u, const MutableView& s, const MutableView& vh,
              const MutableView& status, const SvdOptions& options) {
  detail::Into outputs(u, s, vh, status);
  detail::ops::svd(outputs, Array::of(a), options);
}

Result<Tensor> svdvals(const View& a, const SvdvalsOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::svdvals(outputs, Array::of(a), options);
  return outputs.result(outputs[0]);
}

void svdvals_into(const View& a, const MutableView& s, const MutableView& status,
                  const SvdvalsOptions& options) {
  detail::Into outputs(s, status);
  detail::ops::svdvals(outputs, Array::of(a), options);
}

}  // namespace matstack
