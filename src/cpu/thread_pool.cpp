#include "cpu/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "cpu/processors.h"

/// threadpoolctl tells the library that holds this pool from others of its name by this symbol.
extern "C" [[gnu::visibility("default")]] void matstack_thread_pool() {}

namespace matstack::detail::cpu {
namespace {

/// Waking a sleeping thread takes tens of microseconds, which is all of a small call.
template <class Predicate>
void spin_briefly_until(const Predicate& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

class ThreadPool {
 public:
  void run(int helpers, FunctionRef<void()> work) {
    if (busy_.exchange(true)) return work();
    grow_to(helpers);
    {
      const std::lock_guard lock(mutex_);
      work_ = &work;
      std::fegetenv(&environment_);
      helpers_wanted_ = helpers;
    }
    for (int helper = 0; helper < helpers; ++helper) work_offered_.notify_one();
    work();
    std::unique_lock lock(mutex_);
    helpers_wanted_ = 0;
    wait(lock, helpers_left_, [&] { return working_ == 0; });
    busy_ = false;
  }

 private:
  void grow_to(int helpers) {
    try {
      for (; threads_ < helpers; ++threads_) start_unpinned_thread([this] { serve(); });
    } catch (const std::exception&) {
      // The system has no more threads to give, and the work gets done with fewer.
    }
  }

  template <class Predicate>
  static void wait(std::unique_lock<std::mutex>& lock, std::condition_variable& signal,
                   const Predicate& done) {
    lock.unlock();
    spin_briefly_until(done);
    lock.lock();
    signal.wait(lock, done);
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      wait(lock, work_offered_, [&] { return helpers_wanted_ > 0; });
      --helpers_wanted_;
      ++working_;
      lock.unlock();
      // The caller's rounding and flush-to-zero modes, so that bits do not depend on the thread.
      std::fesetenv(&environment_);
      (*work_)();
      lock.lock();
      if (--working_ == 0) helpers_left_.notify_one();
    }
  }

  std::atomic<bool> busy_{false};
  int threads_ = 0;
  std::mutex mutex_;
  std::condition_variable work_offered_;
  std::condition_variable helpers_left_;
  const FunctionRef<void()>* work_ = nullptr;
  std::fenv_t environment_{};
  // Written under the mutex, and atomic so that they can be watched without it.
  std::atomic<int> helpers_wanted_{0};
  std::atomic<int> working_{0};
};

/// Never destroyed, since its threads outlive main(). A forked child has none of those threads and
/// may have inherited a held lock, so it abandons the pool and starts another.
std::atomic<ThreadPool*> current_pool{nullptr};

ThreadPool& pool() {
  ThreadPool* existing = current_pool;
  if (existing != nullptr) return *existing;
  pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });
  auto fresh = std::make_unique<ThreadPool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

void run_with_helpers(int helpers, FunctionRef<void()> work) { pool().run(helpers, work); }

}  // namespace matstack::detail::cpu
