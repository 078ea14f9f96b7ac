// The random numbers that every benchmark's operands are made of.
#pragma once

#include <algorithm>
#include <cstddef>
#include <random>
#include <type_traits>
#include <vector>

namespace bench {

/// The real part of each element, and any imaginary part, is standard normal. A long vector
/// repeats, since drawing it all would take far longer than the work that is timed.
template <class T>
std::vector<T> gaussian(std::size_t count, std::mt19937& random) {
  // It is prime, so that the rows of a matrix differ.
  constexpr std::size_t kPeriod = 65537;
  std::normal_distribution<double> normal;
  std::vector<T> values(count);
  for (std::size_t i = 0; i < std::min(count, kPeriod); ++i) {
    values[i] = static_cast<T>(normal(random));
    if constexpr (!std::is_floating_point_v<T>) values[i].imag(normal(random));
  }
  for (std::size_t i = kPeriod; i < count; ++i) values[i] = values[i - kPeriod];
  return values;
}

}  // namespace bench
