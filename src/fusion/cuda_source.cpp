#include "fusion/cuda_source.h"

#include <cstdint>
#include <numeric>

#include "core/dtype.h"
#include "fusion/device/arguments.h"
#include "fusion/kernel_writer.h"

namespace matstack::detail::fusion {
namespace {

bool is_dense(const Binding& binding, const Port& port, const Grid& grid, std::int64_t scalar) {
  const std::int64_t unit = std::gcd(port.size() * scalar, 16);
  return binding.is_dense(port, grid) && binding.round_stride * scalar % unit == 0 &&
         reinterpret_cast<std::uintptr_t>(binding.operand.data) % unit == 0;
}

}  // namespace

std::string layouts_of(const Pass& pass, const Grid& grid) {
  const Program& program = pass.compiled.program();
  const auto scalar = static_cast<std::int64_t>(scalar_size(program.precision));
  std::string layouts;
  for (std::size_t i = 0; i < pass.inputs.size(); ++i) {
    const Binding& input = pass.inputs[i];
    const bool conjugate = input.operand.conjugate;
    if (input.is_number) {
      layouts += kNumber;
    } else if (input.is_shared(grid) && !program.is_item(i)) {
      layouts += conjugate ? kSharedConjugate : kShared;
    } else if (conjugate) {
      layouts += kStridedConjugate;
    } else {
      layouts += is_dense(input, program.inputs[i], grid, scalar) ? kDense : kStrided;
    }
  }
  for (std::size_t i = 0; i < pass.outputs.size(); ++i) {
    layouts += is_dense(pass.outputs[i], program.outputs[i], grid, scalar) ? kDense : kStrided;
  }
  return layouts;
}

KernelSource write_kernel(const Program& program, std::string_view layouts) {
  if (layouts.size() != program.inputs.size() + program.outputs.size()) {
    throw ArgumentError("expected a layout for each input and output");
  }
  if (layouts.size() > kMostPorts) {
    throw Unavailable(cat("a kernel takes at most ", kMostPorts, " inputs and outputs"));
  }
  if (!has_small_steps(program)) throw Unavailable("a step's matrix is too large for a chip");
  std::optional<KernelSource> source = write_for_threads(program, layouts);
  if (!source) source = write_for_teams(program, layouts);
  if (!source) throw Unavailable("a member's matrices do not fit in shared memory");
  return *source;
}

Engine gpu_engine_for(const Compiled& compiled) {
  return compiled.find<Engine>("gpu", [&] {
    const Program& program = compiled.program();
    try {
      // No layout takes more room than this one.
      const std::string layouts(program.inputs.size() + program.outputs.size(), kStrided);
      const int size = write_kernel(program, layouts).team_size;
      return Engine{cat("a kernel from NVRTC, with ",
                        size == 1 ? "a thread" : cat(size, " threads"), " to a member")};
    } catch (const Unavailable& error) {
      return Engine{.obstacle = error.what()};
    }
  });
}

}  // namespace matstack::detail::fusion
