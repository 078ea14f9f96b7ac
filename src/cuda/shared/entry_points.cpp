// The CUDA wheel's side of the table.
#include "cuda/shared/entry_points.h"

#include <memory>

namespace matstack::detail::cuda {
namespace {

template <class... Problems>
Runs runs_for(std::tuple<Run<Problems>...> /*types*/) {
  return {[](const Launch& launch, const Problems& problem) { run(launch, problem); }...};
}

}  // namespace

const EntryPoints* matstack_cuda_entry_points() {
  static const EntryPoints table{
      .version = MATSTACK_INTERFACE,
      .enter_scope = [](DeviceScope* scope, Device device) { std::construct_at(scope, device); },
      .leave_scope = [](DeviceScope* scope) { std::destroy_at(scope); },
      .allocate = allocate,
      .deallocate = deallocate,
      .device_count = device_count,
      .describe_devices = describe_devices,
      .copy_bytes = copy_bytes,
      .borrow_error_flag = borrow_error_flag,
      .is_raised = is_raised,
      .any_nonzero = any_nonzero,
      .why_no_compiler = why_no_compiler,
      .copy_members = copy_members,
      .run_side_by_side = run_side_by_side,
      .runs = runs_for(Runs{})};
  return &table;
}

}  // namespace matstack::detail::cuda
