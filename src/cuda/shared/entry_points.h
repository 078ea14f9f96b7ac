// What the CUDA wheel's library hands to the CPU wheel's module: backend.h, as a table of pointers.
#pragma once

#include <tuple>

#include "cuda/backend.h"
#include "cuda/members.h"
#include "kernels/problems.h"

namespace matstack::detail::cuda {

template <class Problem>
using Run = void (*)(const Launch&, const Problem&);

#define MATSTACK_RUN_OF(family, Problem) , Run<Problem>
using Runs = std::tuple<Run<CopyProblem>, Run<FillProblem>, Run<HermitianFunctionProblem>,
                        Run<NonFiniteSidesProblem>,
                        Run<fusion::Pass> MATSTACK_FOR_EACH_PROBLEM(MATSTACK_RUN_OF)>;

/// C++ objects and exceptions cross it, so both sides must be of one release.
struct EntryPoints {
  /// With a digest of the headers. It stays first, where every release can read it.
  const char* version;
  void (*enter_scope)(DeviceScope*, Device);
  void (*leave_scope)(DeviceScope*);
  decltype(&cuda::allocate) allocate;
  decltype(&cuda::deallocate) deallocate;
  decltype(&cuda::device_count) device_count;
  decltype(&cuda::describe_devices) describe_devices;
  decltype(&cuda::copy_bytes) copy_bytes;
  decltype(&cuda::borrow_error_flag) borrow_error_flag;
  decltype(&cuda::is_raised) is_raised;
  decltype(&cuda::any_nonzero) any_nonzero;
  decltype(&cuda::why_no_compiler) why_no_compiler;
  decltype(&cuda::copy_members) copy_members;
  decltype(&cuda::run_side_by_side) run_side_by_side;
  Runs runs;
};

/// The library's only exported symbol.
extern "C" [[gnu::visibility("default")]] const EntryPoints* matstack_cuda_entry_points();

}  // namespace matstack::detail::cuda
