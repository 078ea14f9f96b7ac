// LAPACK's work arrays, whose lengths must fit its integers.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include "core/dtype.h"
#include "cpu/lapack/lapack.h"
#include "matstack/detail/range.h"
#include "matstack/error.h"

namespace matstack::detail::cpu::lapack {
namespace {

/// As a workspace's length, asks for the best one.
constexpr Index kQuery = -1;

Index longest_array() {
  // More than any machine has, and exact as a double.
  constexpr Index kUnlimited = Index{1} << 62;
  return provider().integer_bytes == 4 ? std::numeric_limits<std::int32_t>::max() : kUnlimited;
}

}  // namespace

Lapack::Work Lapack::work_array(Index length, std::size_t element_bytes) {
  void* const data = take(length, 1, element_bytes);
  // LAPACK's query may write to the start of any work array, and there is no scratch yet.
  return {is_workspace_query() ? &ignored_answer_ : data, length};
}

Lapack::Work Lapack::elements(Index length) { return work_array(length, size_of(dtype())); }

Lapack::Work Lapack::reals(Index length) { return work_array(length, scalar_size(dtype())); }

Lapack::Work Lapack::integers(Index length) {
  return work_array(length, static_cast<std::size_t>(provider().integer_bytes));
}

Index Lapack::addressable(Index length, const Function& function, const AnyMatrices& a) {
  if (length <= longest_array()) return length;
  throw ArgumentError("a " + std::to_string(a.rows) + " x " + std::to_string(a.cols) +
                      " matrix is too large for this LAPACK's 32-bit integers: " + function.name() +
                      " needs a work array of " + std::to_string(length) +
                      " numbers. It takes a LAPACK with 64-bit integers (ILP64)");
}

// LAPACK works out the answer in its own integers, so after an overflow it can be anything.
std::int32_t Lapack::with_workspace(Index least_length, WorkspaceCall call, Index extra_length) {
  Answer answer;
  call(&answer, kQuery);
  const void* const written = &answer;
  // A float cannot hold every length, and older versions round it down.
  const double best = real_dtype(dtype()) == DType::float32
                          ? *static_cast<const float*>(written) * (1.0 + Limits<float>::eps)
                          : *static_cast<const double*>(written);
  const double wanted =
      std::max(static_cast<double>(least_length), best) + static_cast<double>(extra_length);
  const Work work =
      elements(static_cast<Index>(std::min(wanted, static_cast<double>(longest_array()))));
  return is_workspace_query() ? 0 : call(work.data, work.length);
}

}  // namespace matstack::detail::cpu::lapack
