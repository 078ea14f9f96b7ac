#include "matstack/toolkit/scans.h"

#include "toolkit/engines.h"
#include "toolkit/layout.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;

Tensor scan_by_key(Request& request, const Scanner& scanner, const Array& x,
                   const ScanOptions& options) {
  const int axis = request.axis(options.axis, x.shape);
  if (!options.keys) return scan(request, scanner, x, {DType::int64, {}}, axis);
  const Array keys = laid_along(request.input("keys", *options.keys, kOrdered), axis, x.rank());
  request.require_fit("keys", keys, x.shape);
  if (keys.dtype == DType::int64) return scan(request, scanner, x, stretched(keys, x.shape), axis);
  const Tensor codes = request.make(DType::int64, keys.shape);
  map(request, SortKey{}, keys.dtype, {keys}, Array::of(codes));
  return scan(request, scanner, x, stretched(Array::of(codes), x.shape), axis);
}

}  // namespace

Tensor cumulative_sum(const View& a, const ScanOptions& options) {
  Request request("cumulative_sum", options.context);
  const Array x = request.input("a", a);
  if (detail::is_floating(x.dtype) || x.dtype == DType::int64) {
    return scan_by_key(request, RunningSum{}, x, options);
  }
  return scan_by_key(request, RunningSum{}, Array::of(converted(request, x, DType::int64)),
                     options);
}

Tensor cumulative_min(const View& a, const ScanOptions& options) {
  Request request("cumulative_min", options.context);
  return scan_by_key(request, Extreme<false>{}, request.input("a", a, kOrdered), options);
}

Tensor cumulative_max(const View& a, const ScanOptions& options) {
  Request request("cumulative_max", options.context);
  return scan_by_key(request, Extreme<true>{}, request.input("a", a, kOrdered), options);
}

}  // namespace matstack
