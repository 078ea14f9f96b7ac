// Blocked Householder QR, as LAPACK's geqrf, with Q applied as by unmqr. The reflectors are kept
// apart from R, as rows, so that vectors run along them.
#pragma once

#include "cpu/per_core/householder.h"
#include "cpu/per_core/lookahead.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

template <class T>
class QrFactors {
 public:
  /// Q can then be applied to padded matrices of up to `other_cols` columns.
  QrFactors(int rows, int cols, int other_cols, Arena& arena)
      : vectors_(PaddedMatrix<T>::allocate(arena, min(rows, cols), rows)),
        panel_(PaddedMatrix<T>::allocate(arena, kPanel<T>, rows)),
        taus_(arena.vector<T>(vectors_.rows)),
        block_(rows, max(cols, other_cols), arena) {}

  /// Leaves R in `a`, with zeros below its diagonal.
  void factor(PaddedMatrix<T> a, Lookahead<T> lookahead) const;

  /// c = Q·c.
  void apply(PaddedMatrix<T> c, bool is_identity = false) const {
    block_.apply(reflectors(), c, is_identity);
  }

 private:
  [[nodiscard]] Reflectors<T> reflectors() const { return {vectors_, taus_.data, 0}; }
  void factor_panel(PaddedMatrix<T> a, int first, Lookahead<T>& lookahead) const;

  PaddedMatrix<T> vectors_;
  PaddedMatrix<T> panel_;
  VectorView<T> taus_;
  BlockReflector<T> block_;
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
