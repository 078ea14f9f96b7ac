// Process-wide settings, and what this build can do.
#pragma once

#include <string>
#include <vector>

namespace matstack {

/// Sets the most CPU threads that a call uses. The default is the MATSTACK_NUM_THREADS environment
/// variable, then OMP_NUM_THREADS, then the processors that the affinity mask and cgroups allow.
void set_num_threads(int threads);
int get_num_threads();

/// GPUs that this build can use: 0 without CUDA support or without a driver.
int cuda_device_count();

struct Config {
  std::string version;
  /// The CPU kernels in use: the widest, or those named by the MATSTACK_ISA environment variable.
  std::string instruction_set;
  /// All that this processor can run, of "baseline", "avx2" and "avx512".
  std::vector<std::string> instruction_sets;
  bool built_with_cuda = false;
};

Config get_config();

}  // namespace matstack
