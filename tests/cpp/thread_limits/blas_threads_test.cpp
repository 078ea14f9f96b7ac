// BLAS_LIBRARY names a library, real or fake, that starts with 4 threads. BLAS_GETTER names its
// function for that count.
#include "cpu/lapack/blas_threads.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <latch>
#include <thread>

#include "cpu/lapack/routine.h"

namespace matstack::detail::cpu::lapack {

const LapackProvider& provider() {
  static const LapackProvider loaded{.find = nullptr,
                                     .integer_bytes = 4,
                                     .library = dlopen(std::getenv("BLAS_LIBRARY"), RTLD_NOW)};
  return loaded;
}

namespace {

int blas_threads() {
  return reinterpret_cast<int (*)()>(dlsym(provider().library, std::getenv("BLAS_GETTER")))();
}

TEST(BlasThreads, FallForACallAndItsWorkersAndThenComeBack) {
  ASSERT_EQ(blas_threads(), 4);
  {
    const BlasThreadLimit limit(1);
    EXPECT_EQ(blas_threads(), 1);
    std::thread([] {
      const BlasThreadLimit worker_limit(1);
      EXPECT_EQ(blas_threads(), 1);
    }).join();
    EXPECT_EQ(blas_threads(), 1);
  }
  EXPECT_EQ(blas_threads(), 4);
}

TEST(BlasThreads, ComeBackForACallerThatEndsBeforeAnother) {
  std::latch other_started(1);
  std::latch first_ended(1);
  std::thread other;
  {
    const BlasThreadLimit limit(2);
    other = std::thread([&] {
      const BlasThreadLimit other_limit(1);
      other_started.count_down();
      first_ended.wait();
      EXPECT_EQ(blas_threads(), 1);
    });
    other_started.wait();
  }
  first_ended.count_down();
  other.join();
  EXPECT_EQ(blas_threads(), 4);
}

TEST(BlasThreads, NeverRiseAboveTheProgramsOwnLimit) {
  const BlasThreadLimit limit(9);
  EXPECT_EQ(blas_threads(), 4);
}

}  // namespace
}  // namespace matstack::detail::cpu::lapack
