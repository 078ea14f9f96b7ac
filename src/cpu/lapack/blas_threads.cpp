#include "cpu/lapack/blas_threads.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "cpu/lapack/routine.h"
#include "cpu/loaded_libraries.h"

namespace matstack::detail::cpu::lapack {
namespace {

using Setter = std::function<void(int)>;

/// Whichever of these the library has.
struct Controls {
  int (*get_for_process)() = nullptr;
  Setter set_for_process;
  int (*get_for_thread)() = nullptr;
  Setter set_for_thread;
  /// Returns the previous setting, which is 0 if the thread had none.
  int (*set_for_mkl_thread)(int) = nullptr;
  int most_callers = 0;
  /// Only for OpenBLAS's own threads. An OpenMP runtime may lock itself for the fork before our
  /// handler runs, and then a call that was waited for would never end.
  bool delays_fork = false;
};

/// Wheels rename their copies of OpenBLAS's symbols.
template <class Signature>
Signature* find_control(void* library, const char* name) {
  for (const char* prefix : {"", "scipy_"}) {
    for (const char* suffix : {"", "64_", "_64"}) {
      void* const found = dlsym(library, (std::string(prefix) + name + suffix).c_str());
      if (found != nullptr) return reinterpret_cast<Signature*>(found);
    }
  }
  return nullptr;
}

/// OpenBLAS has a fixed number of buffers, and aborts when they run out.
int most_openblas_callers(const char* config) {
  constexpr char kLimit[] = "MAX_THREADS=";
  constexpr int kSafeInAnyBuild = 25;
  if (const char* const limit = std::strstr(config, kLimit)) {
    return std::max(kSafeInAnyBuild, std::atoi(limit + std::strlen(kLimit)));
  }
  // A serial build is thread-safe only with its locks.
  return std::strstr(config, "USE_LOCKING") != nullptr ? kSafeInAnyBuild : 1;
}

Controls openblas_controls(void* library, const char* config) {
  constexpr int kOpenMpBuild = 2;
  Controls found;
  found.most_callers = most_openblas_callers(config);
  found.get_for_process = find_control<int()>(library, "openblas_get_num_threads");
  found.set_for_process = find_control<void(int)>(library, "openblas_set_num_threads");
  const auto threading = find_control<int()>(library, "openblas_get_parallel");
  if (threading != nullptr && threading() == kOpenMpBuild) {
    found.get_for_thread = find_control<int()>(library, "omp_get_max_threads");
    found.set_for_thread = find_control<void(int)>(library, "omp_set_num_threads");
  } else {
    found.delays_fork = true;
  }
  return found;
}

/// BLIS 0.9 has one setting for the process, and BLIS 2 one for each thread, under the same names.
bool is_per_thread(int (*get)(), const Setter& set) {
  const int before = get();
  // BLIS 0.9 has been given no count. Setting one would erase the ways in which it splits its
  // loops.
  if (before < 1) return false;
  std::thread(set, before == 1 ? 2 : 1).join();
  const bool is_unchanged = get() == before;
  if (!is_unchanged) set(before);
  return is_unchanged;
}

Controls controls_of_unknown_scope(int (*get)(), const Setter& set) {
  // Only once, since trials on two threads would disturb each other.
  static const bool per_thread = is_per_thread(get, set);
  Controls found;
  (per_thread ? found.get_for_thread : found.get_for_process) = get;
  (per_thread ? found.set_for_thread : found.set_for_process) = set;
  return found;
}

Controls find_controls() {
  void* const library = provider().library;
  if (library == nullptr) return {};
  if (const auto get = find_control<int()>(library, "flexiblas_get_num_threads")) {
    // OpenBLAS needs more care than FlexiBLAS passes on.
    for (void* const back_end : loaded_libraries({"libflexiblas_"})) {
      if (const auto config = find_control<const char*()>(back_end, "openblas_get_config")) {
        return openblas_controls(back_end, config());
      }
    }
    return controls_of_unknown_scope(get,
                                     find_control<void(int)>(library, "flexiblas_set_num_threads"));
  }
  if (const auto config = find_control<const char*()>(library, "openblas_get_config")) {
    return openblas_controls(library, config());
  }
  // BLIS counts in 32 or 64 bits, as it was built. These signatures suit either.
  if (const auto get = find_control<int()>(library, "bli_thread_get_num_threads")) {
    return controls_of_unknown_scope(
        get, find_control<void(std::int64_t)>(library, "bli_thread_set_num_threads"));
  }
  Controls found;
  found.get_for_thread = find_control<int()>(library, "MKL_Get_Max_Threads");
  found.set_for_mkl_thread = find_control<int(int)>(library, "MKL_Set_Num_Threads_Local");
  return found;
}

/// The setting for the whole process. It only falls while anyone holds it.
class ProcessLimit {
 public:
  void acquire(const Controls& library, int threads) {
    const std::lock_guard lock(mutex_);
    if (original_ == 0) original_ = current_ = library.get_for_process();
    ++holders_;
    if (threads < current_) library.set_for_process(current_ = threads);
  }

  void release(const Controls& library) {
    const std::lock_guard lock(mutex_);
    // None are counted if this thread forked while it held the limit.
    if (holders_ == 0 || --holders_ > 0) return;
    if (current_ != original_) library.set_for_process(original_);
    original_ = 0;
  }

  void delay_fork() {
    const std::lock_guard lock(mutex_);
    ++delays_;
  }
  void allow_fork() { --delays_; }

  void before_fork() {
    mutex_.lock();
    while (delays_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  void after_fork_in_parent() { mutex_.unlock(); }
  /// The other holders are gone. The child's next call restores the setting: doing so here could
  /// start threads inside fork().
  void after_fork_in_child() {
    holders_ = 0;
    mutex_.unlock();
  }

 private:
  std::mutex mutex_;
  std::atomic<int> delays_{0};
  int holders_ = 0;
  /// 0 when there is nothing to restore.
  int original_ = 0;
  int current_ = 0;
};

constinit ProcessLimit process_limit;

/// Only once the library is loaded, because the last handler to be added is the first to run.
void add_fork_handlers() {
  static constinit std::atomic<bool> added{false};
  if (added.exchange(true)) return;
  // Even with threads of its own, OpenBLAS asks this of any OpenMP runtime in the process, which
  // cannot answer once it is locked for a fork. Starting it now puts its handler after ours.
  if (void* const in_parallel = dlsym(RTLD_DEFAULT, "omp_in_parallel")) {
    reinterpret_cast<int (*)()>(in_parallel)();
  }
  pthread_atfork([] { process_limit.before_fork(); }, [] { process_limit.after_fork_in_parent(); },
                 [] { process_limit.after_fork_in_child(); });
}

const Controls& controls() {
  static constinit std::atomic<const Controls*> slot{nullptr};
  return first_made(slot, [] {
    const Controls found = find_controls();
    add_fork_handlers();
    return found;
  });
}

bool has_process_limit(const Controls& library) {
  return library.get_for_process != nullptr && library.set_for_process != nullptr;
}

}  // namespace

int most_blas_callers() { return controls().most_callers; }

BlasThreadLimit::BlasThreadLimit(int threads) {
  const Controls& library = controls();
  if (library.get_for_thread != nullptr) {
    previous_for_thread_ = library.get_for_thread();
    threads = std::min(threads, previous_for_thread_);
  }
  if (has_process_limit(library)) process_limit.acquire(library, threads);
  if (library.set_for_thread != nullptr) library.set_for_thread(threads);
  if (library.set_for_mkl_thread != nullptr) {
    previous_for_thread_ = library.set_for_mkl_thread(threads);
  }
}

BlasThreadLimit::~BlasThreadLimit() {
  const Controls& library = controls();
  if (has_process_limit(library)) process_limit.release(library);
  if (library.set_for_thread != nullptr) library.set_for_thread(previous_for_thread_);
  if (library.set_for_mkl_thread != nullptr) library.set_for_mkl_thread(previous_for_thread_);
}

ForkDelay::ForkDelay() {
  if (controls().delays_fork) process_limit.delay_fork();
}

ForkDelay::~ForkDelay() {
  if (controls().delays_fork) process_limit.allow_fork();
}

}  // namespace matstack::detail::cpu::lapack
