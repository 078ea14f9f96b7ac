// Keeps the BLAS library's own threads from competing with ours.
#pragma once

namespace matstack::detail::cpu::large {

/// The most threads that may be inside the library at once. 0 is no limit.
int most_blas_callers();

/// While it lives, the library uses at most `threads` threads for this thread's calls. OpenBLAS has
/// only one setting for the process, so its other users are held to the least current limit too.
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

}  // namespace matstack::detail::cpu::large
