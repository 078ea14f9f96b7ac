#include "entry.h"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "../shutdown.h"

namespace matstack::python::accelerate {
namespace {

namespace nb = nanobind;

constinit std::atomic<int> threads_inside{0};
constinit thread_local int depth = 0;

// A forked child has none of its parent's other threads to wait for.
const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { threads_inside = depth > 0 ? 1 : 0; });

bool holds_gil() {
#ifdef Py_LIMITED_API
  // The stable ABI has no PyGILState_Check. From Python 3.12, this is null without the GIL.
  return PyThreadState_GetDict() != nullptr;
#else
  return PyGILState_Check() != 0;
#endif
}

}  // namespace

Entry::Entry() {
  if (depth == 0) ++threads_inside;
  ++depth;
  stop_if_exiting();
}

Entry::~Entry() {
  stop_if_exiting();
  if (--depth == 0) --threads_inside;
}

void stop_if_exiting() {
  // A library's own worker, such as autograd's, may be serving the thread that leads the exit.
  if (!must_stop_for_exit() || PyGILState_GetThisThreadState() == nullptr) return;
  if (holds_gil()) PyEval_SaveThread();
  if (depth > 0) --threads_inside;
  while (true) pause();
}

void wait_for_entries() {
  while (threads_inside > 0) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace matstack::python::accelerate
