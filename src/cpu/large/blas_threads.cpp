#include "cpu/large/blas_threads.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <thread>

#include "cpu/large/routine.h"

namespace matstack::detail::cpu::large {
namespace {

/// Whichever of these the library has.
struct Controls {
  int (*get_for_process)() = nullptr;
  void (*set_for_process)(int) = nullptr;
  int (*get_for_thread)() = nullptr;
  void (*set_for_openmp_thread)(int) = nullptr;
  /// Returns the previous setting, which is 0 if the thread had none.
  int (*set_for_mkl_thread)(int) = nullptr;
  int most_callers = 0;
  /// Only for OpenBLAS's own threads. An OpenMP runtime may lock itself for the fork before our
  /// handler runs, and then a call that was waited for would never end.
  bool delays_fork = false;
};

/// Wheels rename their copies of OpenBLAS's symbols.
template <class Signature>
Signature* find_control(const char* name) {
  for (const char* prefix : {"", "scipy_"}) {
    for (const char* suffix : {"", "64_", "_64"}) {
      void* const found = dlsym(provider().library, (std::string(prefix) + name + suffix).c_str());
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

Controls find_controls() {
  constexpr int kOpenMpBuild = 2;
  Controls found;
  if (provider().library == nullptr) return found;
  if (const auto config = find_control<const char*()>("openblas_get_config")) {
    found.most_callers = most_openblas_callers(config());
    found.get_for_process = find_control<int()>("openblas_get_num_threads");
    found.set_for_process = find_control<void(int)>("openblas_set_num_threads");
    const auto threading = find_control<int()>("openblas_get_parallel");
    if (threading != nullptr && threading() == kOpenMpBuild) {
      found.get_for_thread = find_control<int()>("omp_get_max_threads");
      found.set_for_openmp_thread = find_control<void(int)>("omp_set_num_threads");
    } else {
      found.delays_fork = true;
    }
  } else {
    found.get_for_thread = find_control<int()>("MKL_Get_Max_Threads");
    found.set_for_mkl_thread = find_control<int(int)>("MKL_Set_Num_Threads_Local");
  }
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
  if (library.set_for_openmp_thread != nullptr) library.set_for_openmp_thread(threads);
  if (library.set_for_mkl_thread != nullptr) {
    previous_for_thread_ = library.set_for_mkl_thread(threads);
  }
}

BlasThreadLimit::~BlasThreadLimit() {
  const Controls& library = controls();
  if (has_process_limit(library)) process_limit.release(library);
  if (library.set_for_openmp_thread != nullptr) library.set_for_openmp_thread(previous_for_thread_);
  if (library.set_for_mkl_thread != nullptr) library.set_for_mkl_thread(previous_for_thread_);
}

ForkDelay::ForkDelay() {
  if (controls().delays_fork) process_limit.delay_fork();
}

ForkDelay::~ForkDelay() {
  if (controls().delays_fork) process_limit.allow_fork();
}

}  // namespace matstack::detail::cpu::large
