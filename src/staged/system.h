// Problems that factor a matrix and then solve with it.
#pragma once

#include "staged/operands.h"

namespace matstack::detail::staged {

/// Runs `solve(stage, factor(stage))` over the launch. A `shared` matrix is factored only once, so
/// `solve` must not change the factors.
template <class Stage, class Factor, class Solve>
void factor_and_solve(const Launch& launch, bool shared, const Factor& factor, const Solve& solve) {
  Stage::for_each_chunk(shared ? with_count(launch, 1) : launch, [&](Stage& stage) {
    const auto factors = factor(stage);
    if (!shared) {
      solve(stage, factors);
    } else if (!stage.rehearsing()) {
      Stage::for_each_chunk(launch, [&](Stage& inner) { solve(inner, factors); });
    }
  });
}

}  // namespace matstack::detail::staged
