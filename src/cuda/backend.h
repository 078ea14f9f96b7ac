// The CUDA back end's entry points. It includes nothing of CUDA's, so that the core builds without
// it: every use stands under `if constexpr (kWithCuda)`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "core/execution.h"
#include "core/gpu_memory.h"
#include "kernels/copy.h"

namespace matstack::detail {

struct HermitianFunctionProblem;
struct NonFiniteSidesProblem;

namespace fusion {
class Compiled;
struct Engine;
struct Pass;
}  // namespace fusion

namespace cuda {

/// Makes a device current for its lifetime, and then leaves the thread as it was.
class DeviceScope {
 public:
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  bool pushed_ = false;
};

/// With the error flag, they fill a page.
inline constexpr int kMostPinnedStatuses = 1023;

/// 0 where there is no driver.
int device_count();
/// For an error about an absent device: how many there are, CUDA's reason if none, and what to do.
std::string describe_devices();
/// Between the host and the execution's device. Waits for the stream.
void copy_bytes(void* to, const void* from, std::size_t bytes, const Execution& execution);
/// A zero in host memory, which kernels can write. Throws if the stream is being captured. Room for
/// kMostPinnedStatuses lies just before it.
std::shared_ptr<int> borrow_error_flag(const Execution& execution);
/// Waits for the stream.
bool is_raised(const int* error_flag, const Execution& execution);
/// Waits for the stream.
bool any_nonzero(const std::int32_t* values, std::int64_t count, const Execution& execution);
/// Empty if NVRTC can be loaded, and otherwise why not.
const std::string& why_no_compiler();

// These need the launch's device to be current.
void run(const Launch& launch, const CopyProblem& problem);
void run(const Launch& launch, const FillProblem& problem);
void run(const Launch& launch, const HermitianFunctionProblem& problem);
void run(const Launch& launch, const NonFiniteSidesProblem& problem);
void run(const Launch& launch, const fusion::Pass& pass);
template <class Problem>
void run(const Launch& launch, const Problem& problem);

}  // namespace cuda
}  // namespace matstack::detail
