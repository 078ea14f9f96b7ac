#include "core/dtype.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/batch_parts.h"
#include "ops/callers.h"
#include "ops/spec.h"

namespace matstack {
namespace detail::ops {
namespace {

void decompose(Caller& caller, const Array& a, bool with_p, const PolarOptions& options) {
  Call call("polar", caller, options.context);
  if (options.rotation) {
    call.square("a", a);
    if (is_complex(a.dtype)) call.reject_dtype("a", a, "float32 or float64 for a rotation");
  } else {
    call.matrix("a", a);
  }
  const Array u = call.output("u", call.dtype(), {a.rows(), a.cols()});
  const std::int64_t n = a.cols();
  const Array p = with_p ? call.output("p", call.dtype(), {n, n}) : Array{};
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    const auto launch = [&](const Array& a, const Array& u, const Array& p, const Array& status) {
      dispatch(execution, [&](Slicer& at) {
        return PolarProblem{at(a), at(u), at(p), at(status), options.rotation};
      });
    };
    if (with_p) return launch(a, u, p, status);
    // The kernels always store p, so it goes to scratch, for a part of the batch at a time.
    const std::int64_t reals = element_count({n, n, parts_of(a.dtype)});
    fill_with_values(execution, u, reals, [&](const Piece& piece, const Array& scratch) {
      const Dims shape = concatenate(scratch.batch_shape(), {n, n});
      launch(piece.matrices(a), piece.matrices(u),
             Array::contiguous(scratch.data, a.dtype, shape, execution.device),
             piece.matrices(status));
    });
  });
}

void polar(Caller& caller, const Array& a, const PolarOptions& options) {
  decompose(caller, a, /*with_p=*/true, options);
}

const Registration kPolar(polar,
                          {.name = "polar",
                           .inputs = {{"a"}},
                           .signature = "(m,n)->(m,n),(n,n)",
                           .variants = {{"rotation", true, "(n,n)->(n,n),(n,n)"}},
                           .can_fail = true,
                           .reduces_tall = true},
                          Option("rotation", &PolarOptions::rotation));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Polar> polar(const View& a, const PolarOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::polar(outputs, Array::of(a), options);
  return outputs.result(Polar{outputs[0], outputs[1]});
}

void polar_into(const View& a, const MutableView& u, const MutableView& p,
                const MutableView& status, const PolarOptions& options) {
  detail::Into outputs(u, p, status);
  detail::ops::polar(outputs, Array::of(a), options);
}

void polar_into(const View& a, const MutableView& u, std::nullopt_t /*p*/,
                const MutableView& status, const PolarOptions& options) {
  detail::Into outputs(u, status);
  detail::ops::decompose(outputs, Array::of(a), /*with_p=*/false, options);
}

}  // namespace matstack
