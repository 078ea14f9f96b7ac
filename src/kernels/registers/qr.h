// QR of up to N×N, with the columns in a team's registers.
#pragma once

#include "kernels/qr.h"
#include "kernels/registers/columns.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T, int N, int Size>
class RegisterQrKernel {
 public:
  using Problem = QrProblem;
  using Columns = RegisterColumns<T, N, Size>;
  /// A reflector takes as many as a column.
  static constexpr int kHeldRegisters = Columns::kRegisters + Columns::kRegisters / Columns::kCount;

  MATSTACK_INLINE RegisterQrKernel(const Problem& problem, Arena& arena)
      : a_(lay_out_aligned<T, N>(extent(problem.a.rows), extent(problem.a.cols), arena)),
        reflectors_{
            arena.vector<T>(PackedReflectors<T>::elements_for(a_.rows), sizeof(Packet<T>)).data} {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    Columns columns(team.rank());
    columns.read(a_);
    RealOf<T> exponent(0);
    if (team.any_of(is_extreme(largest_magnitude(team, columns.columns)))) [[unlikely]] {
      exponent = equilibrate(team, a_);
      columns.read(a_);
    }

    const int count = min(a_.rows, a_.cols);
    const Tile<T> r = a_.head(extent(problem.r.rows), a_.cols);
    while_shrinking<N>(a_.rows, a_.rows - count, [&]<int Padded>(int length, Width<Padded>) {
      const int k = a_.rows - length;
      typename Columns::Share row;
      const RealOf<T> beta = columns.template reduce_column<Padded>(
          team, k, r.cols, reflectors_.of_length(length), row);
      MATSTACK_UNROLL
      for (int c = 0; c < Columns::kCount; ++c) {
        const int j = columns.index(c);
        if (j < r.cols) r(k, j) = j == k ? T(beta) : row[c];
      }
    });
    for_each(team, r.from(count, 0), [&](int i, int j) { r(count + i, j) = constant<T>(0); });
    rescale_upper(team, r, -exponent);
    team.store(problem.r, r);
    if (!problem.q.present()) return;

    const Tile<T> q = a_.head(a_.rows, r.rows);
    columns.expand_into(team, reflectors_, count, 0, q);
    team.store(problem.q, q);
  }

 private:
  /// Holds a, then r, and then q.
  Tile<T> a_;
  PackedReflectors<T> reflectors_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
