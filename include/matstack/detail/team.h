// A team is the threads that work on one tile: one CPU thread whose lanes are different matrices,
// or the part of a GPU warp, or the block, that shares a matrix. An algorithm is written once, for
// both.
//
// Members run the same code, and must all reach each sync() and each reduction. So a branch around
// those asks team.any_of(), and a lane that needs nothing done is masked to an exact no-op: a
// matrix's bits then never depend on its neighbours. Functions that take a team sync before they
// return.
#pragma once

#include "matstack/detail/tile.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Solo says what each of these does.
template <class Team>
concept AnyTeam = requires(const Team& team, int index) {
  index = team.rank();
  index = team.size();
  team.sync();
  index = team.any_of(true);
  index = team.from_leader(index);
};

/// A team whose members can also combine values of type T.
template <class Team, class T>
concept TeamOver = AnyTeam<Team> && requires(const Team& team, T value, T (*combine)(T, T)) {
  value = team.reduce(value, combine);
};

/// A team of one.
struct Solo {
  /// This member's number, counted from 0.
  MATSTACK_INLINE static int rank() { return 0; }
  MATSTACK_INLINE static int size() { return 1; }
  /// Waits for all members, and lets each see what the others have written.
  MATSTACK_INLINE static void sync() {}
  /// Whether the mask is set for any matrix that runs in step with this one.
  template <class Mask>
  MATSTACK_INLINE static bool any_of(Mask mask) {
    return any(mask);
  }
  /// Combines the members' values, and gives each the same result.
  template <class T, class Combine>
  MATSTACK_INLINE static T reduce(T value, Combine /*combine*/) {
    return value;
  }
  /// The value that member 0 holds.
  template <class T>
  MATSTACK_INLINE static T from_leader(T value) {
    return value;
  }
};

template <class T, TeamOver<T> Team>
MATSTACK_INLINE T team_sum(const Team& team, T value) {
  return team.reduce(value, [](T x, T y) { return x + y; });
}
template <class V, TeamOver<V> Team>
MATSTACK_INLINE V team_max(const Team& team, V value) {
  return team.reduce(value, [](V x, V y) { return max(x, y); });
}
template <class V, TeamOver<V> Team>
MATSTACK_INLINE V team_min(const Team& team, V value) {
  return team.reduce(value, [](V x, V y) { return min(x, y); });
}

/// Calls `body(i)` for this member's share of [0, count), with a sync on either side.
template <AnyTeam Team, class Body>
MATSTACK_INLINE void for_each(const Team& team, int count, Body body) {
  team.sync();
  for (int i = team.rank(); i < count; i += team.size()) body(i);
  team.sync();
}

/// A GPU thread that holds its tiles in registers, for which every loop must be unrolled.
struct InRegisters : Solo {};

template <class Body>
MATSTACK_INLINE void for_each(const InRegisters& /*team*/, int count, Body body) {
  MATSTACK_UNROLL
  for (int i = 0; i < count; ++i) body(i);
}

/// Calls `step(k)` for k in [0, count), in order and in every member.
template <AnyTeam Team, class Count, class Step>
MATSTACK_INLINE void for_steps(const Team& team, Count count, Step step) {
  if constexpr (kIsSame<Team, InRegisters>) {
    for_each(team, count, step);
  } else {
    for (Count k = 0; k < count; ++k) step(k);
  }
}

/// Calls `body(i, j)` for each element of a tile, sharing out its rows.
template <AnyTeam Team, class T, class Body>
MATSTACK_INLINE void for_each(const Team& team, Tile<T> tile, Body body) {
  for_each(team, tile.rows, [&](int i) { for_steps(team, tile.cols, [&](int j) { body(i, j); }); });
}

template <int Count>
struct Width {
  static constexpr int value = Count;
};

// For the body of for_each_block(). NVRTC takes a generic lambda for host code, and a GPU has only
// the one width.
#if defined(__CUDACC_RTC__)
#define MATSTACK_ANY_WIDTH Width<1>
#else
#define MATSTACK_ANY_WIDTH auto
#endif

/// Calls `write(i, read(i))` for i in [first, last). No write may change what a later read sees.
/// The compiler cannot know that, and a GPU would wait out each load, so there they go in fours.
template <class Read, class Write>
MATSTACK_INLINE void read_then_write(int first, int last, Read read, Write write) {
  int i = first;
#if defined(__CUDA_ARCH__)
  MATSTACK_NO_UNROLL
  for (; i + 4 <= last; i += 4) {
    const decltype(read(i)) values[4] = {read(i), read(i + 1), read(i + 2), read(i + 3)};
    MATSTACK_UNROLL
    for (int ahead = 0; ahead < 4; ++ahead) write(i + ahead, values[ahead]);
  }
#endif
  MATSTACK_NO_UNROLL
  for (; i < last; ++i) write(i, read(i));
}

/// Like for_each, but calls `body(first, Width<count>)` on as many adjacent indices as a CPU can
/// keep in flight in its registers. A GPU hides latency with other warps instead.
template <class T, AnyTeam Team, class Body>
MATSTACK_INLINE void for_each_block(const Team& team, int count, Body body) {
  if constexpr (LaneTraits<RealOf<T>>::lanes == 1) {
    for_each(team, count, [&](int i) { body(i, Width<1>{}); });
  } else {
    constexpr int kWidest = 8 / kParts<T> / LaneTraits<RealOf<T>>::registers;
    int first = 0;
    for (; first + kWidest <= count; first += kWidest) body(first, Width<kWidest>{});
    if constexpr (kWidest > 4) {
      if ((count & 4) != 0) body(count & ~7, Width<4>{});
    }
    if constexpr (kWidest > 2) {
      if ((count & 2) != 0) body(count & ~3, Width<2>{});
    }
    if ((count & 1) != 0) body(count - 1, Width<1>{});
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
