// The random numbers of one element, by Philox 4×32-10 (Salmon, Moraes, Dror and Shaw, 2011).
#pragma once

#include <cstdint>

#include "matstack/detail/portable.h"

namespace matstack::detail::toolkit {

/// The key is the seed. The counter is the element's number, then the count of blocks used for it.
class RandomStream {
 public:
  MATSTACK_INLINE RandomStream(std::uint64_t seed, std::uint64_t element)
      : seed_(seed), element_(element) {}

  /// Strictly between 0 and 1.
  MATSTACK_INLINE double next() {
    if (taken_ % 2 == 0) fill_block();
    const std::uint64_t bits = taken_++ % 2 == 0 ? first_ : second_;
    return (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
  }

 private:
  MATSTACK_HD void fill_block() {
    const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
    std::uint32_t key0 = low(seed_), key1 = low(seed_ >> 32);
    std::uint32_t x0 = low(element_), x1 = low(element_ >> 32), x2 = taken_ / 2, x3 = 0;
    for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
      const std::uint64_t product0 = std::uint64_t{0xD2511F53} * x0;
      const std::uint64_t product2 = std::uint64_t{0xCD9E8D57} * x2;
      x0 = low(product2 >> 32) ^ x1 ^ key0;
      x1 = low(product2);
      x2 = low(product0 >> 32) ^ x3 ^ key1;
      x3 = low(product0);
    }
    first_ = std::uint64_t{x0} << 32 | x1;
    second_ = std::uint64_t{x2} << 32 | x3;
  }

  std::uint64_t seed_;
  std::uint64_t element_;
  std::uint64_t first_ = 0;
  std::uint64_t second_ = 0;
  std::uint32_t taken_ = 0;
};

}  // namespace matstack::detail::toolkit
