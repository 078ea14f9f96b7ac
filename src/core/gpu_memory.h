// What Buffer needs of a GPU. The CUDA back end defines these, so every use stands under
// `if constexpr (kWithCuda)`.
#pragma once

#include <cstddef>

#include "matstack/types.h"

namespace matstack::detail {

inline constexpr bool kWithCuda = MATSTACK_WITH_CUDA;

namespace cuda {

/// Ordered by the stream. Null when there is no memory.
void* allocate(std::size_t bytes, Device device, void* stream);
void deallocate(void* data, Device device, void* stream) noexcept;

}  // namespace cuda
}  // namespace matstack::detail
