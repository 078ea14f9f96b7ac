// Reading and writing an engine's elements on the GPU.
#pragma once

#include <cstdint>

#include "kernels/element.h"
#include "toolkit/elements.h"

namespace matstack::detail::toolkit {

inline constexpr int kThreads = 256;

/// Not inlined, so that a kernel holds one copy of the divisions, however many offsets it needs.
static __device__ __noinline__ std::int64_t offset_on_many_axes(const Operand& operand,
                                                                const Grid& grid,
                                                                std::int64_t line) {
  return operand.offset(grid, line);
}

/// Kernels take their arguments as __grid_constant__, so these references copy nothing.
__device__ __forceinline__ std::int64_t line_offset(const Elements& elements, const Grid& grid,
                                                    std::int64_t line) {
  const Operand& operand = elements.operand;
  return grid.rank == 1 ? line * operand.step(0) : offset_on_many_axes(operand, grid, line);
}

/// Whether a complex element can be moved whole.
template <class T>
__device__ __forceinline__ bool is_whole(const Operand& operand) {
  return kIsComplex<T> && !operand.conjugate &&
         reinterpret_cast<std::uintptr_t>(operand.data) % sizeof(T) == 0;
}

template <class T>
__device__ __forceinline__ T load(const Elements& from, std::int64_t offset) {
  if (!from.operand.present()) return from.constant.as<T>();
  if constexpr (std::is_same_v<T, std::int64_t>) {
    if (from.origin != nullptr) return from.first_position() + offset;
  }
  if (!is_whole<T>(from.operand)) return read_element<T>(from.operand, offset);
  return *reinterpret_cast<const T*>(static_cast<const RealOf<T>*>(from.operand.data) + offset);
}

template <class T>
__device__ __forceinline__ void store(const Elements& to, std::int64_t offset, T value) {
  if (!is_whole<T>(to.operand)) return write_element(to.operand, offset, value);
  *reinterpret_cast<T*>(static_cast<RealOf<T>*>(to.operand.data) + offset) = value;
}

__host__ __device__ inline std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

}  // namespace matstack::detail::toolkit
