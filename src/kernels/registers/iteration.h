// The second half of eigh and the SVD for a team: QR iteration, with the vectors' rows dealt to
// the members' registers, and sorting.
#pragma once

#include "kernels/diagonals.h"
#include "kernels/registers/columns.h"
#include "matstack/detail/register_diagonals.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// The same memory, at a pitch that puts the members' rows on different banks.
template <int N, class T>
MATSTACK_INLINE Tile<T> with_odd_pitch(Tile<T> aligned) {
  return {aligned.data, aligned.rows, aligned.cols, N + 1, 1};
}

/// `Diagonals` is a Tridiagonal or a Bidiagonal.
template <class T, int N, int Size, class Diagonals>
class RegisterIteration {
  static constexpr int kSides = Diagonals::kSides;

 public:
  using V = RealOf<T>;
  /// The real and imaginary parts of a row count as two.
  static constexpr int kRows = (N * kParts<T> - 1) / Size + 1;
  /// With room for a reflector, which the steps before this hold beside their columns.
  static constexpr int kRegisters =
      (kSides * kRows + kParts<T>)*N * static_cast<int>(sizeof(V)) / 4;

  MATSTACK_INLINE RegisterIteration(int n, Arena& arena)
      : diagonals_(lay_out_diagonals<Diagonals>(n, arena)) {}

  [[nodiscard]] MATSTACK_INLINE VectorView<V> diagonal() const { return diagonals_.diagonal; }
  [[nodiscard]] MATSTACK_INLINE VectorView<V> off() const { return diagonals_.off_diagonal(); }

  /// The vectors have contiguous rows, and none for the values alone. Returns the status.
  template <AnyTeam Team>
  MATSTACK_INLINE V diagonalise(const Team& team, const Tile<T> (&vectors)[kSides]) const {
    const int n = diagonal().size;
    if (team.rank() == 0) off()[n - 1] = V(0);
    team.sync();
    RegisterVectors<V, kRows, N> held[kSides];
    for_each_entry(team, vectors, [&](int side, int r, int j, bool exists, const V* entry) {
      held[side].columns[j][r] = exists ? *entry : V(0);
    });
    const auto apply = [&](Sweep sweep) {
      team.sync();
      if (vectors[0].rows > 0) rotate(held, sweep.last);
    };
    const V status = iterate(
        team, diagonal(), off(), [&](Progress<V>& progress) { return next_sweep(progress); },
        apply);
    for_each_entry(team, vectors, [&](int side, int r, int j, bool exists, V* entry) {
      if (exists) *entry = held[side].columns[j][r];
    });
    team.sync();
    return status;
  }

  /// Sorts the values, and gives `places[c]` the new index of the member's c-th column. Singular
  /// values descend, and leave their signs in `signs`. Eigenvalues ascend.
  template <AnyTeam Team, int Count>
  MATSTACK_INLINE void sort(const Team& team, int (&places)[Count], V (&signs)[Count]) const {
    const VectorView<V> values = diagonal();
    const auto key = [](V value) { return kSides == 2 ? -abs(value) : value; };
    V own[Count];
    MATSTACK_UNROLL
    for (int c = 0; c < Count; ++c) {
      const V value = values[min(team.rank() + c * Size, values.size - 1)];
      own[c] = key(value);
      signs[c] = with_sign_of(V(1), value);
      places[c] = 0;
    }
    for (int i = 0; i < values.size; ++i) {
      const V other = key(values[i]);
      MATSTACK_UNROLL
      for (int c = 0; c < Count; ++c) {
        const bool wins_ties = i < team.rank() + c * Size;
        places[c] += static_cast<int>((other < own[c]) | ((other == own[c]) & wins_ties));
      }
    }
    team.sync();
    MATSTACK_UNROLL
    for (int c = 0; c < Count; ++c) {
      if (const int j = team.rank() + c * Size; j < values.size) {
        values[places[c]] = kSides == 2 ? -own[c] : own[c];
      } else {
        places[c] = j;
      }
    }
    team.sync();
  }

 private:
  /// Registers are always rotated from the first column, so the steps before a block are
  /// identities.
  MATSTACK_INLINE Sweep next_sweep(Progress<V>& progress) const {
    const Sweep sweep = diagonals_.advance(progress);
    MATSTACK_NO_UNROLL
    for (int i = 0; i < sweep.first; ++i) {
      MATSTACK_UNROLL
      for (int side = 0; side < kSides; ++side) diagonals_.rotations(side)[i] = {V(1), V(0)};
    }
    return sweep;
  }

  MATSTACK_INLINE void rotate(RegisterVectors<V, kRows, N> (&held)[kSides], int last) const {
    // Each is read a step ahead, since no load can pass the branch.
    Rotation<V> next[kSides];
    MATSTACK_UNROLL
    for (int side = 0; side < kSides; ++side) next[side] = diagonals_.rotations(side)[0];
    MATSTACK_UNROLL
    for (int i = 0; i < N - 1; ++i) {
      if (i >= last) break;
      MATSTACK_UNROLL
      for (int side = 0; side < kSides; ++side) {
        const Rotation<V> rotation = next[side];
        next[side] = diagonals_.rotations(side)[i + 1];
        held[side].rotate(i, rotation);
      }
    }
  }

  /// Calls `body(side, r, j, exists, address)` for each of this member's registers.
  template <AnyTeam Team, class Body>
  MATSTACK_INLINE void for_each_entry(const Team& team, const Tile<T> (&vectors)[kSides],
                                      Body body) const {
    MATSTACK_UNROLL
    for (int at = 0; at < kSides * kRows; ++at) {
      const Tile<T> tile = vectors[at / kRows];
      const int part = team.rank() + at % kRows * Size;
      const int row = part / kParts<T>;
      V* const first = reinterpret_cast<V*>(tile.row(row).data) + part % kParts<T>;
      const int width = row < tile.rows ? diagonal().size : 0;
      MATSTACK_UNROLL
      for (int j = 0; j < N; ++j) body(at / kRows, at % kRows, j, j < width, first + j * kParts<T>);
    }
  }

  Diagonals diagonals_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
