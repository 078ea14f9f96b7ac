// How many processors this process may use.
#pragma once

namespace matstack::detail::cpu {

/// MATSTACK_NUM_THREADS, or else what the affinity mask and the cgroup quota allow.
int default_thread_count();

}  // namespace matstack::detail::cpu
