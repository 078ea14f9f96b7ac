// The timer of the benchmarks in which two contenders take turns, which Google Benchmark's cannot.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>

namespace bench {

/// The seconds of the quickest run. There is one, and then more until `least_seconds` have passed.
/// `run` must wait for its own work on a GPU.
inline double fastest(const std::function<void()>& run, double least_seconds = 0) {
  using Clock = std::chrono::steady_clock;
  double best = std::numeric_limits<double>::infinity();
  double total = 0;
  do {
    const auto start = Clock::now();
    run();
    const double taken = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::min(best, taken);
    total += taken;
  } while (total < least_seconds);
  return best;
}

}  // namespace bench
