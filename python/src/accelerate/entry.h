// The way into matstack from another library's code, where the GIL may or may not be held.
#pragma once

#include <utility>

namespace matstack::python::accelerate {

/// Spans our part of a call, so that the interpreter's exit waits for it. Once another thread has
/// begun the exit, this one sleeps for good at whichever end it reaches first.
class Entry {
 public:
  Entry();
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry();
};

/// What Entry does at each end. PyTorch aborts if Python ends a thread that is inside it, so a call
/// that is left to PyTorch stops here too.
void stop_if_exiting();

/// Waits until no other thread has an Entry. Needs the GIL, and that the exit has begun.
void wait_for_entries();

/// While one exists, its thread's calls go to their libraries, uncounted. Members that were handed
/// back would otherwise return to us through the functions that the library composes.
class HandingBack {
 public:
  HandingBack() : outer_(std::exchange(active_, true)) {}
  HandingBack(const HandingBack&) = delete;
  HandingBack& operator=(const HandingBack&) = delete;
  ~HandingBack() { active_ = outer_; }

  static bool is_active() { return active_; }

 private:
  static inline constinit thread_local bool active_ = false;
  bool outer_;
};

}  // namespace matstack::python::accelerate
