// Random arrays.
#pragma once

#include <cstdint>

#include "matstack/tensor.h"
#include "matstack/toolkit/making.h"
#include "matstack/toolkit/number.h"

namespace matstack {

/// Philox 4×32-10. An element depends only on the seed and on how many were drawn before it: not on
/// the thread count, nor, beyond rounding, on the device. Give each thread a generator of its own.
///
/// Parameters are numbers, or arrays on the options' device that broadcast to `shape`. Checking an
/// array's values waits for the context's stream.
class Generator {
 public:
  /// `drawn` skips that many elements.
  explicit Generator(std::uint64_t seed, std::uint64_t drawn = 0) : seed_(seed), drawn_(drawn) {}

  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  [[nodiscard]] std::uint64_t drawn() const { return drawn_; }

  // float64 by default, or float32.
  /// From `low` up to but not including `high`.
  Tensor uniform(const Dims& shape, const ArrayOrNumber& low = 0, const ArrayOrNumber& high = 1,
                 const MakeOptions& options = {});
  Tensor normal(const Dims& shape, const ArrayOrNumber& mean = 0,
                const ArrayOrNumber& deviation = 1, const MakeOptions& options = {});
  /// Its mean is concentration·scale.
  Tensor gamma(const Dims& shape, const ArrayOrNumber& concentration,
               const ArrayOrNumber& scale = 1, const MakeOptions& options = {});

  // int64 by default, or int32, float32 or float64. The rate and the trials are at most 1e9.
  Tensor poisson(const Dims& shape, const ArrayOrNumber& rate, const MakeOptions& options = {});
  Tensor binomial(const Dims& shape, const ArrayOrNumber& trials, const ArrayOrNumber& probability,
                  const MakeOptions& options = {});

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_;
};

}  // namespace matstack
