// The members of one warp in a generated kernel, and their way to and from shared memory.
#pragma once

#include <cstdint>

#include "fusion/device/arguments.h"
#include "fusion/device/failure.h"
#include "matstack/detail/team.h"

namespace matstack::detail {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xFFFFFFFF;

/// A port's matrix. It is moved `Unit` scalars at a time if it is `Dense`: contiguous, aligned to
/// that many, and followed by the next member's.
template <int Rows, int Cols, int Parts, bool Dense, int Unit, bool Conjugate>
struct PortShape {
  static constexpr int kSize = Rows * Cols * Parts;
  static constexpr bool kDense = Dense;
  static constexpr int kUnit = Unit;

  __device__ static std::int64_t offset(const Place& place, int at) {
    const int element = at / Parts;
    return element / Cols * place.row_stride + element % Cols * place.col_stride +
           at % Parts * place.imag_offset;
  }
  template <class S>
  __device__ static S read(const S* matrix, const Place& place, int at) {
    const S number = matrix[offset(place, at)];
    return Conjugate && at % Parts == 1 ? -number : number;
  }
};

template <class S>
__device__ S number_of(const Place& place, int part) {
  return static_cast<S>(bit_cast<double>(place.batch_strides[part]));
}

/// By the whole block, for an input that all members share.
template <class Shape, class S>
__device__ void load_shared(S* to, const Place& from) {
  for (int at = threadIdx.x; at < Shape::kSize; at += blockDim.x) {
    to[at] = Shape::read(static_cast<const S*>(from.data), from, at);
  }
}

/// `TeamSize` adjacent threads have a member. The whole warp stays in step, and those past the end
/// of the batch work on numbers of the last members, and store nothing.
template <class S, int TeamSize>
class Warp {
 public:
  static constexpr int kMembers = kWarp / TeamSize;

  __device__ explicit Warp(const Grid& grid)
      : grid_(grid),
        first_((std::int64_t{blockIdx.x} * (blockDim.x / kWarp) + number()) * kMembers),
        count_(grid.count - first_ < kMembers ? static_cast<int>(grid.count - first_) : kMembers) {}

  __device__ static int number() { return static_cast<int>(threadIdx.x / kWarp); }
  __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarp); }
  /// Which of the warp's members this thread has.
  __device__ static int slot() { return lane() / TeamSize; }
  [[nodiscard]] __device__ bool has_work() const { return count_ > 0; }
  [[nodiscard]] __device__ std::int64_t member() const { return first_ + min(slot(), count_ - 1); }

  // It is the team of a tile algorithm.

  __device__ static int rank() { return lane() % TeamSize; }
  __device__ static int size() { return TeamSize; }
  __device__ static void sync() { __syncwarp(); }
  __device__ static bool any_of(bool mask) { return __any_sync(kAllLanes, mask) != 0; }
  template <class T>
  __device__ static T from_leader(T value) {
    return from_lane(value, lane() - rank());
  }
  template <class T, class Combine>
  __device__ static T reduce(T value, Combine combine) {
    for (int distance = TeamSize / 2; distance > 0; distance /= 2) {
      value = combine(value, from_lane(value, lane() ^ distance));
    }
    return value;
  }

  /// The members' matrices go `Pitch` scalars apart, and may be used after loaded().
  template <class Shape, int Pitch>
  __device__ void load(S* to, const Place& from, std::int64_t round = 0) const {
    const S* const data = static_cast<const S*>(from.data) + round * from.round_stride;
    if constexpr (Shape::kDense) {
      const S* const run = data + first_ * Shape::kSize;
      const int last = count_ * Shape::kSize - Shape::kUnit;
      for_each_unit<Shape, Pitch>([&](int at, int slot) {
        fetch(reinterpret_cast<Unit<Shape>*>(to + slot),
              reinterpret_cast<const Unit<Shape>*>(run + min(at, last)));
      });
    } else {
      for_each_scalar<Shape>(from, [&](int slot, int at, std::int64_t matrix) {
        to[slot * Pitch + at] = Shape::read(data + matrix, from, at);
      });
    }
  }

  __device__ static void loaded() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncwarp();
  }

  /// The warp must have met since `from` was written, and meet again before it is.
  template <class Shape, int Pitch>
  __device__ void store(const Place& to, const S* from, std::int64_t round = 0) const {
    S* const data = static_cast<S*>(to.data) + round * to.round_stride;
    if constexpr (Shape::kDense) {
      S* const run = data + first_ * Shape::kSize;
      for_each_unit<Shape, Pitch>([&](int at, int slot) {
        if (at >= count_ * Shape::kSize) return;
        *reinterpret_cast<Unit<Shape>*>(run + at) =
            *reinterpret_cast<const Unit<Shape>*>(from + slot);
      });
    } else {
      for_each_scalar<Shape>(to, [&](int slot, int at, std::int64_t matrix) {
        if (slot < count_) data[matrix + Shape::offset(to, at)] = from[slot * Pitch + at];
      });
    }
  }

  /// Overwrites what a failed member has stored, which is contiguous.
  __device__ void blank(const Place& to, int size, std::int64_t rounds) const {
    if (slot() >= count_) return;
    S* matrix = static_cast<S*>(to.data) + offset(to);
    MATSTACK_NO_UNROLL
    for (; rounds > 0; --rounds, matrix += to.round_stride) {
      for (int at = rank(); at < size; at += TeamSize) matrix[at] = Limits<S>::nan;
    }
  }

  template <int Ports>
  __device__ void report(const Arguments<Ports>& arguments, S failure) const {
    if (slot() >= count_ || rank() != 0) return;
    const auto write = [&](const Place& to, int value) {
      if (to.data != nullptr) static_cast<int*>(to.data)[offset(to)] = value;
    };
    write(arguments.status, status_of(static_cast<int>(failure)));
    write(arguments.steps, step_of(static_cast<int>(failure)));
    if (failure != 0 && arguments.error_flag != nullptr) *arguments.error_flag = 1;
  }

 private:
  template <class Shape>
  struct alignas(sizeof(S) * Shape::kUnit) Unit {
    S scalars[Shape::kUnit];
  };

  template <class T>
  __device__ static T from_lane(T value, int source) {
    if constexpr (kIsComplex<T>) {
      return {from_lane(value.re, source), from_lane(value.im, source)};
    } else {
      return __shfl_sync(kAllLanes, value, source);
    }
  }

  template <class Whole>
  __device__ static void fetch(Whole* to, const Whole* from) {
#if __CUDA_ARCH__ >= 800
    const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
    if constexpr (sizeof(Whole) == 16) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from)
                   : "memory");
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from),
                   "n"(sizeof(Whole))
                   : "memory");
    }
#else
    *to = *from;
#endif
  }

  /// Of this thread's member.
  [[nodiscard]] __device__ std::int64_t offset(const Place& place) const {
    Operand operand;
    MATSTACK_UNROLL
    for (int axis = 0; axis < kGridAxes; ++axis) {
      operand.batch_strides[axis] = place.batch_strides[axis];
    }
    return operand.offset(grid_, member());
  }

  /// Calls `move(scalars into the run, scalars into shared memory)`.
  template <class Shape, int Pitch, class Move>
  __device__ static void for_each_unit(Move move) {
    constexpr unsigned kUnits = Shape::kSize / Shape::kUnit;
    MATSTACK_UNROLL
    for (unsigned first = 0; first < kMembers * kUnits; first += kWarp) {
      const unsigned unit = first + lane();
      if (first + kWarp > kMembers * kUnits && unit >= kMembers * kUnits) break;
      const int at = unit * Shape::kUnit;
      move(at, at + static_cast<int>(unit / kUnits) * (Pitch - Shape::kSize));
    }
  }

  /// Calls `move(slot, scalars into the matrix, offset of the matrix)`.
  template <class Shape, class Move>
  __device__ void for_each_scalar(const Place& place, Move move) const {
    const std::int64_t own = offset(place);
#pragma unroll 4
    for (int first = 0; first < kMembers * Shape::kSize; first += kWarp) {
      const int slot = (first + lane()) / Shape::kSize;
      const std::int64_t matrix = from_lane(own, min(slot, kMembers - 1) * TeamSize);
      if (slot < kMembers) move(slot, (first + lane()) % Shape::kSize, matrix);
    }
  }

  const Grid& grid_;
  std::int64_t first_;
  int count_;
};

}  // namespace matstack::detail
