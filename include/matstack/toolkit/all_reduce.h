// One array on each of several devices, combined element by element.
#pragma once

#include <cstdint>
#include <vector>

#include "matstack/tensor.h"

namespace matstack {

enum class Reduction : std::uint8_t { sum, prod, min, max };

struct AllReduceOptions {
  Context context{};
  Reduction reduction = Reduction::sum;
  /// A cudaStream_t for each array. A stream belongs to one GPU, so the context's can serve only a
  /// single array.
  std::vector<void*> streams{};
};

/// Leaves the result in every array. They have one shape and one type of numbers, and complex ones
/// can only be summed. Either all are on the CPU, or each is on a GPU of its own.
void all_reduce(const std::vector<MutableView>& arrays, const AllReduceOptions& options = {});

}  // namespace matstack
