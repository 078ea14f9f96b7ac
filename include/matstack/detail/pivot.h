// Division by a pivot during elimination.
#pragma once

#include "matstack/detail/range.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Turns a column's entries into multipliers. An entry equal to the pivot gives exactly 1, so that
/// equal rows cancel and are found singular. A zero pivot leaves the column as it is.
template <class T>
class Eliminator {
 public:
  MATSTACK_INLINE explicit Eliminator(T pivot)
      : pivot_(select(is_zero(pivot), constant<T>(1), pivot)) {
    if constexpr (!kDivides) divisor_ = Divisor<T>(pivot_);
  }

  [[nodiscard]] MATSTACK_INLINE T multiplier(T entry) const {
    if constexpr (kDivides) {
      return entry / pivot_;
    } else {
      return select(entry == pivot_, constant<T>(1), divisor_.divide(entry));
    }
  }

  [[nodiscard]] MATSTACK_INLINE Divisor<T> divisor() const {
    return kDivides ? Divisor<T>(pivot_) : divisor_;
  }

 private:
  /// Only a CPU has a quick division, and only for real numbers.
  static constexpr bool kDivides = !kIsComplex<T> && LaneTraits<RealOf<T>>::lanes > 1;

  T pivot_;
  Divisor<T> divisor_{};
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
