// A real parameter of a problem, which is one number or else an operand.
#pragma once

#include "kernels/arena.h"
#include "kernels/operand.h"
#include "matstack/detail/team.h"

namespace matstack::detail {

/// If `per_matrix`, a real scalar, is present, it replaces `number`.
struct GivenNumber {
  double number;
  Operand per_matrix;
};

inline namespace MATSTACK_TARGET {

template <class V>
class NumberTile {
 public:
  MATSTACK_INLINE explicit NumberTile(Arena& arena) : given_(arena.tile<V>(1, 1)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void load(const Team& team, const GivenNumber& given) const {
    if (given.per_matrix.present()) team.load(given_, given.per_matrix);
  }

  [[nodiscard]] MATSTACK_INLINE V value(const GivenNumber& given) const {
    return given.per_matrix.present() ? given_(0, 0) : V(static_cast<ScalarOf<V>>(given.number));
  }

 private:
  Tile<V> given_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
