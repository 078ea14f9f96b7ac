#include "core/dtype.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/spec.h"

namespace matstack {
namespace detail::ops {
namespace {

void polar(Caller& caller, const Array& a, const PolarOptions& options) {
  Call call("polar", caller, options.context);
  if (options.rotation) {
    call.square("a", a);
    if (is_complex(a.dtype)) call.reject_dtype("a", a, "float32 or float64 for a rotation");
  } else {
    call.matrix("a", a);
  }
  const Array u = call.output("u", call.dtype(), {a.rows(), a.cols()});
  const Array p = call.output("p", call.dtype(), {a.cols(), a.cols()});
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    dispatch(execution, [&](Slicer& at) {
      return PolarProblem{
          .a = at(a), .u = at(u), .p = at(p), .status = at(status), .rotation = options.rotation};
    });
  });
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

}  // namespace matstack
