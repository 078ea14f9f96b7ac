// The SVD of up to N×N, in a team's registers.
#pragma once

#include "kernels/registers/iteration.h"
#include "kernels/svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Stands in for an Svd.
template <class T, int N, int Size>
class RegisterSvd {
 public:
  using V = RealOf<T>;
  using Columns = RegisterColumns<T, N, Size>;
  using Iteration = RegisterIteration<T, N, Size, Bidiagonal<V>>;

  /// `u_cols` is 0 for the values alone.
  MATSTACK_INLINE RegisterSvd(int rows, int cols, int u_cols, Arena& arena)
      : u(lay_out_aligned<T, N>(rows, max(u_cols, cols), arena)),
        vh(lay_out_aligned<T, N>(cols, cols, arena).head(u_cols > 0 ? cols : 0, cols)),
        iteration_(cols, arena) {}

  [[nodiscard]] MATSTACK_INLINE Tile<T> input() const { return u.head(u.rows, vh.cols); }
  [[nodiscard]] MATSTACK_INLINE VectorView<V> values() const { return iteration_.diagonal(); }

  template <AnyTeam Team>
  MATSTACK_INLINE Normalised<V> decompose_scaled(const Team& team) const {
    const int n = vh.cols;
    const bool with_vectors = vh.rows > 0;
    Columns columns(team.rank());
    columns.read(input());
    const Normalised<V> scaling = normalise(team, columns.columns);
    team.sync();
    while_shrinking<N>(u.rows, u.rows - n, [&]<int Padded>(int length, Width<Padded>) {
      reduce<Padded>(team, columns, length);
    });
    team.sync();

    const Tile<T> sorted_left = u.head(with_vectors ? u.rows : 0, u.cols);
    const Tile<T> left = with_odd_pitch<N>(sorted_left);
    // The right reflectors were made on aᵀ, so their product is vhᵀ and needs no conjugation.
    const Tile<T> right = with_odd_pitch<N>(vh);
    // One loop serves both sides, to keep the code short.
    MATSTACK_NO_UNROLL
    for (int side = 0; side < (with_vectors ? 2 : 0); ++side) {
      const Tile<T> to = side == 0 ? left : right;
      columns.expand_into(team, {to.data}, n - side, side, to);
    }
    const V status = first_failure(scaling.status, iteration_.diagonalise(team, {left, right}));

    int places[Columns::kCount];
    V signs[Columns::kCount];
    iteration_.sort(team, places, signs);
    const auto place = [&](int c) { return places[c]; };
    columns.read(left);
    team.sync();
    columns.write(sorted_left, place);
    columns.read(right);
    MATSTACK_UNROLL
    for (int c = 0; c < Columns::kCount; ++c) {
      MATSTACK_UNROLL
      for (T& entry : columns.columns[c]) entry = entry * signs[c];
    }
    team.sync();
    columns.write(vh.transposed().head(right.rows, n), place);
    team.sync();
    return {scaling.exponent, status};
  }

  /// Each holds its side's reflectors on the way.
  Tile<T> u;
  Tile<T> vh;

 private:
  /// A step of LAPACK's gebd2.
  template <int Padded, AnyTeam Team>
  MATSTACK_INLINE void reduce(const Team& team, Columns& columns, int length) const {
    constexpr int kCount = Columns::kCount;
    const int k = u.rows - length;
    const int width = vh.cols - 1 - k;
    T v[kCount];
    const V diagonal = columns.template reduce_column<Padded>(
        team, k, vh.cols, PackedReflectors<T>{u.data}.of_length(length), v);
    if (team.rank() == 0) iteration_.diagonal()[k] = diagonal;
    if (width == 0) return;

    const auto [tau, beta] = columns.reflector_of_row(
        team, k + 1, width, PackedReflectors<T>{vh.data}.of_length(width), v);
    if (team.rank() == 0) iteration_.off()[k] = beta;
    T scaled[kCount];
    MATSTACK_UNROLL
    for (int c = 0; c < kCount; ++c) scaled[c] = v[c] * conj(tau);
    MATSTACK_UNROLL
    for (int i = 0; i + 1 < Padded; ++i) {
      const auto step = [&](T sum, int c) {
        return add_product(sum, conj(v[c]), columns.columns[c][i]);
      };
      const T weight =
          team_sum(team, sum_in_chains<kCount>(conj(v[0]) * columns.columns[0][i], 1, step));
      MATSTACK_UNROLL
      for (int c = 0; c < kCount; ++c)
        columns.columns[c][i] = sub_product(columns.columns[c][i], scaled[c], weight);
    }
  }

  Iteration iteration_;
};

template <class T, int N, int Size>
class RegisterSvdKernel {
 public:
  using Problem = SvdProblem;
  static constexpr int kHeldRegisters = RegisterSvd<T, N, Size>::Iteration::kRegisters;

  MATSTACK_INLINE RegisterSvdKernel(const Problem& problem, Arena& arena)
      : svd_(extent(problem.a.rows), extent(problem.a.cols), extent(problem.u.cols), arena) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    run_svd(team, problem, svd_);
  }

 private:
  RegisterSvd<T, N, Size> svd_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
