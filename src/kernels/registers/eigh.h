// The Hermitian eigenproblem of up to N×N and without a `b`, in a team's registers.
#pragma once

#include "kernels/eigh.h"
#include "kernels/registers/iteration.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T, int N, int Size>
class RegisterEighKernel {
 public:
  using Problem = EighProblem;
  using V = RealOf<T>;
  using Columns = RegisterColumns<T, N, Size>;
  using Iteration = RegisterIteration<T, N, Size, Tridiagonal<V>>;
  static constexpr int kHeldRegisters = Iteration::kRegisters;

  MATSTACK_INLINE RegisterEighKernel(const Problem& problem, Arena& arena)
      : work_(arena.vector<T>(N, sizeof(Packet<T>)).data),
        a_(lay_out_aligned<T, N>(extent(problem.a.rows), extent(problem.a.rows), arena)),
        iteration_(a_.rows, arena) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const int n = a_.rows;
    const bool with_vectors = problem.vectors.present();
    team.load(a_, problem.a);
    team.loaded();
    Columns columns(team.rank());
    columns.read(n, n, [&](int i, int j) {
      const T entry = a_(max(i, j), min(i, j));
      return i == j ? T(real(entry)) : i < j ? conj(entry) : entry;
    });
    const Normalised<V> scaling = normalise(team, columns.columns);
    team.sync();

    const PackedReflectors<T> reflectors{a_.data};
    while_shrinking<N>(n - 1, 0, [&]<int Padded>(int length, Width<Padded>) {
      reduce<Padded>(team, columns, n - 1 - length, length, reflectors.of_length(length));
    });
    keep_diagonal_entry(columns, n - 1);
    const Tile<T> vectors = with_odd_pitch<N>(a_).head(with_vectors ? n : 0, n);
    if (with_vectors) columns.expand_into(team, reflectors, n - 1, 1, vectors);
    const V status = first_failure(scaling.status, iteration_.diagonalise(team, {vectors}));

    columns.read(vectors);
    int places[Columns::kCount];
    V signs[Columns::kCount];
    iteration_.sort(team, places, signs);
    const Tile<T> sorted = a_.head(vectors.rows, n);
    columns.write(sorted, [&](int c) { return places[c]; });
    finish_result(team, iteration_.diagonal().as_column(), -scaling.exponent, status);
    blank_if_failed(team, sorted, status);
    store_eigh(team, problem, iteration_.diagonal(), a_, status);
  }

 private:
  MATSTACK_INLINE void keep_diagonal_entry(const Columns& columns, int k) const {
    MATSTACK_UNROLL
    for (int c = 0; c < Columns::kCount; ++c) {
      if (columns.index(c) == k) iteration_.diagonal()[k] = real(columns.columns[c][0]);
    }
  }

  /// Step k of LAPACK's hetd2, A - v·wᴴ - w·vᴴ, on both triangles. Column k is taken from the
  /// members' parts of row k.
  template <int Padded, AnyTeam Team>
  MATSTACK_INLINE void reduce(const Team& team, Columns& columns, int k, int length,
                              T* stored) const {
    constexpr int kCount = Columns::kCount;
    const auto below = [&](int c, int i) {
      return i + 1 < N ? columns.columns[c][(i + 1) % N] : constant<T>(0);
    };
    const auto is_open = [&](int c) { return kCount == 1 || columns.index(c) > k; };
    keep_diagonal_entry(columns, k);
    T own_v[kCount];
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) own_v[c] = conj(columns.columns[c][0]);
    const auto [tau, beta] = columns.reflector_of_row(team, k + 1, length, stored, own_v);
    if (team.rank() == 0) iteration_.off()[k] = beta;
    team.sync();

    T v[Padded];
    read_packets(stored, v);
    T own_w[kCount];
    V overlap(0);
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      own_w[c] = constant<T>(0);
      if (columns.index(c) <= k) continue;
      own_w[c] = sum_in_chains<Padded>(conj(below(c, 0)), 1, [&](T sum, int i) {
        return add_product(sum, conj(below(c, i)), v[i]);
      });
      overlap = overlap + real(conj(own_v[c]) * own_w[c]);
    }
    const V correction = V(0.5) * abs2(tau) * team_sum(team, overlap);
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) own_w[c] = own_w[c] * tau - own_v[c] * correction;
    columns.publish(k + 1, length, own_w, work_);
    team.sync();

    T w[Padded];
    read_packets(work_, w);
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) {
      if (!is_open(c)) continue;
      MATSTACK_UNROLL
      for (int i = 0; i < Padded; ++i) {
        const T rest =
            i == 0 ? below(c, 0) - conj(own_w[c]) : sub_product(below(c, i), v[i], conj(own_w[c]));
        columns.columns[c][i] = sub_product(rest, w[i], conj(own_v[c]));
      }
      if constexpr (Padded < N) columns.columns[c][Padded] = constant<T>(0);
    }
  }

  T* work_;
  /// Holds a, then the reflectors, and then the vectors.
  Tile<T> a_;
  Iteration iteration_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
