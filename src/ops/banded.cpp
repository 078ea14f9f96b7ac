#include <algorithm>

#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/column_blocks.h"
#include "ops/spec.h"
#include "ops/steps.h"
#include "ops/tile_limits.h"

namespace matstack {
namespace detail::ops {
namespace {

/// Factoring again costs little beside a block of so many right-hand sides, which still fits a
/// tile.
std::int64_t sides_at_once(std::int64_t n) {
  return std::clamp<std::int64_t>(kMostTileElements / n, 1, 16);
}

void solve_tridiagonal(Caller& caller, const Array& below, const Array& diagonal,
                       const Array& above, const Array& b, const SolveTridiagonalOptions& options) {
  Call call("solve_tridiagonal", caller, options.context);
  const Array middle = call.vector("diagonal", diagonal);
  const std::int64_t n = middle.rows();
  const Array lower = call.vector("below", below, std::max<std::int64_t>(n - 1, 0));
  const Array upper = call.vector("above", above, lower.rows());
  const Array columns = call.right_hand_side("b", b, n, options.vectors);
  require_tile(call, "b", b, n, 3);
  const Array x = call.solution("out", n, b, options.vectors);
  const Array status = call.status(kSingular);
  call.run([&](const Execution& execution) {
    // A GPU's team shares out the rows of one right-hand side.
    const std::int64_t width = execution.device.is_cuda() ? 1 : sides_at_once(n);
    dispatch_in_blocks_of(width, execution, columns, [&](const ColumnBlocks& at) {
      return TridiagonalProblem{.diagonal = at.shared(middle),
                                .below = at.shared(lower),
                                .above = at.shared(upper),
                                .b = at.split(columns),
                                .x = at.split(x),
                                .status = at.once(status)};
    });
  });
}

const Registration kSolveTridiagonal(solve_tridiagonal,
                                     {.name = "solve_tridiagonal",
                                      .inputs = {{"below"}, {"diagonal"}, {"above"}, {"b"}},
                                      .signature = "(n-1),(n),(n-1),(n,r?)->(n,r?)",
                                      .with_vectors = "(n-1),(n),(n-1),(n)->(n)",
                                      .can_fail = true});

/// The public function takes the counts of diagonals apart from its options.
struct BandedOptions {
  Context context;
  std::int64_t below = 0;
  std::int64_t above = 0;
  bool vectors = false;
};

void solve_banded(Caller& caller, const Array& bands, const Array& b,
                  const BandedOptions& options) {
  Call call("solve_banded", caller, options.context);
  const std::string counts =
      "below is " + std::to_string(options.below) + " and above " + std::to_string(options.above);
  if (options.below < 0 || options.above < 0) call.reject(counts + ", expected 0 or more");
  const std::int64_t n = call.matrix("bands", bands).cols();
  if (bands.rows() - 1 - options.below != options.above)
    call.reject_shape("bands", bands, "(..., below + above + 1, n), where " + counts);
  const Array columns = call.right_hand_side("b", b, n, options.vectors);
  require_tile(call, "bands", bands, n, bands.rows() + options.below);
  require_exact_indices(call, "bands", bands, options.below);
  const Array x = call.solution("out", n, b, options.vectors);
  const Array status = call.status(kSingular);
  call.run([&](const Execution& execution) {
    const std::int64_t width = std::max(sides_at_once(n), bands.rows());
    dispatch_in_blocks_of(width, execution, columns, [&](const ColumnBlocks& at) {
      return BandedProblem{.bands = at.shared(bands),
                           .b = at.split(columns),
                           .x = at.split(x),
                           .status = at.once(status),
                           .below = static_cast<int>(options.below)};
    });
  });
}

const Registration kSolveBanded(solve_banded,
                                {.name = "solve_banded",
                                 .inputs = {{"bands"}, {"b"}},
                                 .signature = "(m,n),(n,r?)->(n,r?)",
                                 .with_vectors = "(m,n),(n)->(n)",
                                 .can_fail = true},
                                Option("below", &BandedOptions::below),
                                Option("above", &BandedOptions::above));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Tensor> solve_tridiagonal(const View& below, const View& diagonal, const View& above,
                                 const View& b, const SolveTridiagonalOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::solve_tridiagonal(outputs, Array::of(below), Array::of(diagonal), Array::of(above),
                                 Array::of(b), options);
  return outputs.result(outputs[0]);
}

void solve_tridiagonal_into(const View& below, const View& diagonal, const View& above,
                            const View& b, const MutableView& x, const MutableView& status,
                            const SolveTridiagonalOptions& options) {
  detail::Into outputs(x, status);
  detail::ops::solve_tridiagonal(outputs, Array::of(below), Array::of(diagonal), Array::of(above),
                                 Array::of(b), options);
}

Result<Tensor> solve_banded(const View& bands, const View& b, std::int64_t below,
                            std::int64_t above, const SolveBandedOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::solve_banded(outputs, Array::of(bands), Array::of(b),
                            {options.context, below, above, options.vectors});
  return outputs.result(outputs[0]);
}

void solve_banded_into(const View& bands, const View& b, std::int64_t below, std::int64_t above,
                       const MutableView& x, const MutableView& status,
                       const SolveBandedOptions& options) {
  detail::Into outputs(x, status);
  detail::ops::solve_banded(outputs, Array::of(bands), Array::of(b),
                            {options.context, below, above, options.vectors});
}

}  // namespace matstack
