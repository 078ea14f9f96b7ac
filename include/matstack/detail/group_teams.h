// The teams behind a user's Group, and the tiles of a user's arrays.
#pragma once

#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

#if defined(__CUDACC__)
/// Part of a warp. It names its own threads in every exchange, so the rest of the warp may be in
/// other code, or gone.
template <int Size>
struct GroupTeam {
  __device__ static int rank() { return lane() % Size; }
  __device__ static int size() { return Size; }
  __device__ static void sync() { __syncwarp(members()); }
  /// There is one matrix, and its members all hold the same mask.
  __device__ static bool any_of(bool mask) { return mask; }

  template <class T, class Combine>
  __device__ static T reduce(T value, Combine combine) {
    for (int distance = Size / 2; distance > 0; distance /= 2)
      value = combine(value, from_member(value, rank() ^ distance));
    return value;
  }
  template <class T>
  __device__ static T from_leader(T value) {
    return from_member(value, 0);
  }

 private:
  __device__ static int lane() {
    int number;
    asm("mov.u32 %0, %%laneid;" : "=r"(number));
    return number;
  }
  __device__ static unsigned members() { return ~0U >> (32 - Size) << (lane() - rank()); }

  template <class T>
  __device__ static T from_member(T value, int member) {
    if constexpr (kIsComplex<T>) {
      return {from_member(value.re, member), from_member(value.im, member)};
    } else {
      return __shfl_sync(members(), value, member, Size);
    }
  }
};
#else
template <int Size>
struct GroupTeam {
  static_assert(Size == 1, "a group of several threads needs nvcc or NVRTC");
};
#endif

template <>
struct GroupTeam<1> : Solo {};

/// The algorithms write only to the tiles that they are told to.
template <class T, int Rows, int Cols>
MATSTACK_INLINE Tile<T> tile_of(const T (&elements)[Rows][Cols]) {
  return {const_cast<T*>(&elements[0][0]), Rows, Cols, Cols, 1};
}

template <int Size, class T, int Rows, int Cols, int Sides>
class WorkspaceTiles;

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
