// Keeps daemon threads out of matstack while the interpreter exits. Python would end one by
// unwinding its stack, which aborts in C++, and OpenBLAS would free the buffers that it works in.
#pragma once

namespace matstack::python {

/// Spans a call from Python, with the GIL held at both ends. Once another thread has begun the
/// exit, this one sleeps for good at whichever end it reaches first.
class CallScope {
 public:
  CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();
};

/// Whether another thread has begun the exit, and is waiting for this one's call to end.
bool must_stop_for_exit();

/// Begins the exit, and waits for the other threads' calls to end. Needs the GIL.
void stop_other_threads();

/// Call once. A forked child has none of its parent's other threads to wait for.
void forget_calls_after_fork();

}  // namespace matstack::python
