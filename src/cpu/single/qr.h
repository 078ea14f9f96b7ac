// Householder QR by panels.
#pragma once

#include "cpu/single/householder.h"
#include "cpu/single/lookahead.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace single {

template <class T>
class QrFactors {
 public:
  /// Q can then be applied to sheets of up to `other_cols` columns.
  QrFactors(int rows, int cols, int other_cols, Arena& arena)
      : vectors_(Sheet<T>::allocate(arena, lesser(rows, cols), rows)),
        panel_(Sheet<T>::allocate(arena, kPanel<T>, rows)),
        taus_(arena.strip<T>(vectors_.rows)),
        block_(rows, greater(cols, other_cols), arena) {}

  /// Leaves R in `a`, with zeros below its diagonal.
  void factor(Sheet<T> a, Lookahead<T> lookahead) const;

  /// c = Q·c.
  void apply(Sheet<T> c, bool is_identity = false) const {
    block_.apply(reflectors(), c, is_identity);
  }
  /// c = Qᴴ·c.
  void apply_adjoint(Sheet<T> c) const {
    for (int k = 0; k < vectors_.rows; k += kPanel<T>) {
      block_.apply_panel(reflectors(), k, /*adjoint=*/true, c);
    }
  }

 private:
  [[nodiscard]] Reflectors<T> reflectors() const { return {vectors_, taus_.data, 0}; }
  void factor_panel(Sheet<T> a, int first, Lookahead<T>& lookahead) const;

  Sheet<T> vectors_;
  Sheet<T> panel_;
  Strip<T> taus_;
  BlockReflector<T> block_;
};

}  // namespace single
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
