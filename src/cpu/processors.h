// The processors that this process may use.
#pragma once

#include <functional>
#include <string>

namespace matstack::detail::cpu {

/// MATSTACK_NUM_THREADS, or OMP_NUM_THREADS, or what the affinity mask and the cgroup quota allow.
int default_thread_count();

/// Starts a detached thread. It inherits the caller's affinity mask, unless OpenMP has pinned the
/// caller: then it may run on all of the process's processors.
void start_unpinned_thread(std::function<void()> work);

/// The least CPU quota of this process's cgroup and those above it, rounded up. 0 if there is none.
/// `root` goes before each path, such as /proc/self/cgroup.
int processors_in_quota(const std::string& root = "");

}  // namespace matstack::detail::cpu
