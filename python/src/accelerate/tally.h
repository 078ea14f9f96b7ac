// Counts and times the calls that pass through accelerate(), by function, shape and verdict.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstdint>

#include "workload.h"

namespace matstack::python::accelerate {

namespace nb = nanobind;
using Clock = std::chrono::steady_clock;

// A `function` is a name that lives for good, and is told from others by its address. Only
// describe_tally() and clear_tally() need the GIL.

/// Counts a call that matstack did, except for the members that it handed back.
void count_taken(const char* function, const Workload& workload, Clock::time_point start,
                 std::int64_t handed_back);

/// Spans a call that the library does. It costs a few nanoseconds, since it times only a sample of
/// the short calls, and asks only for a sample of the lone ones which line they come from.
class DeclinedCall {
 public:
  DeclinedCall(const char* function, const Workload& workload, Verdict verdict);
  DeclinedCall(const DeclinedCall&) = delete;
  DeclinedCall& operator=(const DeclinedCall&) = delete;
  ~DeclinedCall();

 private:
  struct Row& row_;
  /// How many calls this one's time stands for.
  std::int64_t weight_;
  Clock::time_point start_;
};

/// Keeps the reason for a `Verdict::fault`.
void note_fault(const char* function, const char* message);

/// The counts since clear_tally(), as _native.pyi describes them.
nb::tuple describe_tally();
void clear_tally();

}  // namespace matstack::python::accelerate
