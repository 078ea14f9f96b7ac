// Sends a problem to the back end of its device.
#pragma once

#include "core/array.h"
#include "core/execution.h"
#include "cpu/backend.h"
#include "cuda/backend.h"
#include "frontend/slicer.h"
#include "kernels/problems.h"

namespace matstack::detail {

/// Runs a problem over the broadcast batch of its arrays. `build(at)` returns the problem, with
/// `at(array)` for each operand. It is called more than once, and must name the same arrays.
template <class Build>
void dispatch(const Execution& execution, const Build& build) {
  Slicer at;
  build(at);
  while (at.next_slice()) {
    const Launch launch{execution, at.dtype(), at.grid()};
    if (!execution.device.is_cuda()) {
      cpu::run(launch, build(at));
    } else if constexpr (kWithCuda) {
      const cuda::DeviceScope scope(execution.device);
      cuda::run(launch, build(at));
    }
  }
}

/// Between matrices on the execution's device that do not overlap. `from` may broadcast.
inline void copy_matrices(const Execution& execution, const Array& from, const Array& to) {
  if (to.data == nullptr || to.empty()) return;
  dispatch(execution, [&](Slicer& at) { return CopyProblem{.from = at(from), .to = at(to)}; });
}

/// Sets each matrix to `diagonal` times the identity.
inline void fill_matrices(const Execution& execution, const Array& to, int diagonal) {
  if (to.data == nullptr || to.empty()) return;
  dispatch(execution, [&](Slicer& at) { return FillProblem{.to = at(to), .diagonal = diagonal}; });
}

}  // namespace matstack::detail
