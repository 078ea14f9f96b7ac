// Keeps the BLAS library's own threads from competing with ours.
#pragma once

namespace matstack::detail::cpu::lapack {

/// The most threads that may be inside the library at once. 0 is no limit.
int most_blas_callers();

/// While it lives, the library uses at most `threads` threads for this thread's calls. OpenBLAS and
/// old BLIS have one setting for the process, so other users are held to the least current limit.
/// The first one must be made on a thread that called into matstack.
class BlasThreadLimit {
 public:
  explicit BlasThreadLimit(int threads);
  BlasThreadLimit(const BlasThreadLimit&) = delete;
  BlasThreadLimit& operator=(const BlasThreadLimit&) = delete;
  ~BlasThreadLimit();

 private:
  int previous_for_thread_ = 0;
};

/// While it lives, fork() waits for OpenBLAS, which would otherwise stop its threads at their work,
/// so that the call that they served never returned. Its holder must not need Python's GIL, nor
/// make or destroy a BlasThreadLimit.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

}  // namespace matstack::detail::cpu::lapack
