#include "shutdown.h"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace matstack::python {
namespace {

namespace nb = nanobind;

constinit std::atomic<bool> exiting{false};
constinit std::atomic<int> threads_in_calls{0};
/// Calls nest through signal handlers and finalisers.
constinit thread_local int depth = 0;
constinit thread_local bool leads_exit = false;

[[noreturn]] void sleep_for_good() {
  PyEval_SaveThread();
  --threads_in_calls;
  while (true) pause();
}

}  // namespace

CallScope::CallScope() {
  if (depth++ > 0) return;
  ++threads_in_calls;
  if (must_stop_for_exit()) sleep_for_good();
}

CallScope::~CallScope() {
  if (--depth > 0) return;
  if (must_stop_for_exit()) sleep_for_good();
  --threads_in_calls;
}

bool must_stop_for_exit() { return exiting && !leads_exit; }

void stop_other_threads() {
  leads_exit = true;
  exiting = true;
  while (threads_in_calls > 0) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void forget_calls_after_fork() {
  pthread_atfork(nullptr, nullptr, [] { threads_in_calls = depth > 0 ? 1 : 0; });
}

}  // namespace matstack::python
