// Moves rows between a GPU's registers and its memory, 16 bytes at a time.
#pragma once

#include "matstack/detail/portable.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// The elements of one 16-byte load or store, which is the widest that there is.
template <class T>
struct alignas(16) Packet {
  static constexpr int kSize = 16 / sizeof(T);
  T elements[kSize];
};

/// Calls `body(j, element)` for at least the first `count` elements of an aligned row.
template <int Most, class T, class Body>
MATSTACK_INLINE void visit_packets(const T* row, Body body, int count = Most) {
  MATSTACK_UNROLL
  for (int first = 0; first < Most; first += Packet<T>::kSize) {
    if (first >= count) continue;
    const Packet<T> packet = *reinterpret_cast<const Packet<T>*>(row + first);
    MATSTACK_UNROLL
    for (int j = 0; j < Packet<T>::kSize; ++j) body(first + j, packet.elements[j]);
  }
}

template <class T, int N>
MATSTACK_INLINE void read_packets(const T* row, T (&values)[N]) {
  visit_packets<N>(row, [&](int j, T value) { values[j] = value; });
}

/// Writes at least the values from `start` to `count` to the same places in an aligned row.
template <int Most, class T, int N>
MATSTACK_INLINE void write_packets(T* row, const T (&values)[N], int start = 0, int count = Most) {
  MATSTACK_UNROLL
  for (int first = 0; first < Most; first += Packet<T>::kSize) {
    if (first + Packet<T>::kSize <= start || first >= count) continue;
    Packet<T> packet;
    MATSTACK_UNROLL
    for (int j = 0; j < Packet<T>::kSize; ++j) packet.elements[j] = values[first + j];
    *reinterpret_cast<Packet<T>*>(row + first) = packet;
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
