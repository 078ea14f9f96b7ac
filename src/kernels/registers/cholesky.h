// Cholesky's factor of up to N×N, with the rows dealt to the registers of a team of Size threads.
// Every step is unrolled, so a row is held only as far as the diagonal can reach. It rounds exactly
// like cholesky.h.
#pragma once

#include "kernels/cholesky.h"
#include "kernels/packet.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T, int N, int Size>
class RegisterCholeskyKernel {
  static constexpr int kRows = (N - 1) / Size + 1;
  /// Of the members' r-th rows.
  MATSTACK_INLINE static constexpr int reach(int r) {
    return (r + 1) * Size < N ? (r + 1) * Size : N;
  }

 public:
  using Problem = CholeskyProblem;
  using V = RealOf<T>;
  static constexpr int kHeldRegisters =
      (Size * kRows * (kRows - 1) / 2 + N) * static_cast<int>(sizeof(T)) / 4;

  MATSTACK_INLINE RegisterCholeskyKernel(const Problem& problem, Arena& arena)
      : columns_(arena.tile<T>(2, N, kRows * Size, sizeof(Packet<T>))),
        a_(arena.tile<T>(extent(problem.a.rows), extent(problem.a.rows), N + Packet<T>::kSize,
                         sizeof(Packet<T>))) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    // What lies above the diagonal or past the last row never reaches the rest.
    T rows[kRows][N];
    MATSTACK_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const T* const row = &a_(min(team.rank() + r * Size, a_.rows - 1), 0);
      visit_packets<N>(
          row, [&](int j, T entry) { rows[r][j] = entry; }, reach(r));
    }
    const Tile<V> diagonal{reinterpret_cast<V*>(a_.data), a_.rows, 1,
                           (a_.row_stride + 1) * kParts<T>, 1};
    const V exponent = half_exponent(safe_exponent(team, diagonal));
    if (team.any_of(!is_zero(exponent))) [[unlikely]] {
      const V factor = power_of_two(exponent);
      MATSTACK_UNROLL
      for (int r = 0; r < kRows; ++r) {
        MATSTACK_UNROLL
        for (int j = 0; j < N; ++j) {
          if (j < reach(r)) rows[r][j] = rows[r][j] * factor * factor;
        }
      }
    }

    int failure = 0;
    eliminate<0>(team, rows, failure);
    V status = index_lane<V>(failure);
    // Anything not finite makes some pivot fail, so only then is it worth looking for.
    if (team.any_of(failure != 0)) status = first_failure(mirror_and_check(team, a_), status);
    team.sync();
    MATSTACK_UNROLL
    for (int r = 0; r < kRows; ++r) {
      MATSTACK_UNROLL
      for (int j = reach(r); j < N; ++j) rows[r][j] = constant<T>(0);
      if (const int i = team.rank() + r * Size; i < a_.rows) write_packets<N>(&a_(i, 0), rows[r]);
    }
    finish_result(team, a_, -exponent, status);
    team.store(problem.factor, a_);
    team.store_index(problem.status, status);
  }

 private:
  /// Steps K and on.
  template <int K, AnyTeam Team>
  MATSTACK_INLINE void eliminate(const Team& team, T (&rows)[kRows][N], int& failure) const {
    constexpr int kFirst = K / Size;
    const V square = team.from_member(real(rows[kFirst][K]), K % Size);
    const bool usable = (square > V(0)) & (square < V(Limits<V>::infinity));
    failure = failure == 0 && !usable ? K + 1 : failure;
    const V root = sqrt(usable ? square : V(1));
    const V scale = V(1) / root;
    // Steps take turns on two columns, so that none waits for the last one's reads.
    T* const column = &columns_(K % 2, 0);
    MATSTACK_UNROLL
    for (int r = kFirst; r < kRows; ++r) {
      const int i = team.rank() + r * Size;
      rows[r][K] = r > kFirst || i > K ? rows[r][K] * scale : T(i == K ? root : V(0));
      column[i] = rows[r][K];
    }
    if constexpr (K + 1 < N) {
      if (K + 1 == a_.rows) return;
      team.sync();
      constexpr int kSkipped = (K + 1) / Packet<T>::kSize * Packet<T>::kSize;
      visit_packets<N - kSkipped>(column + kSkipped, [&](int place, T entry) {
        const int j = kSkipped + place;
        MATSTACK_UNROLL
        for (int r = kFirst; r < kRows; ++r) {
          if (j > K && j < reach(r)) rows[r][j] = sub_product(rows[r][j], rows[r][K], conj(entry));
        }
      });
      eliminate<K + 1>(team, rows, failure);
    }
  }

  Tile<T> columns_;
  Tile<T> a_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
