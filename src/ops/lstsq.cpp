#include <algorithm>

#include "core/dtype.h"
#include "core/scratch.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/column_blocks.h"
#include "ops/pieces.h"
#include "ops/spec.h"
#include "ops/steps.h"

namespace matstack {
namespace detail::ops {
namespace {

/// By the SVD with this tolerance, or without one by plain QR.
using Method = std::optional<Tolerance>;

void solve_each(const Execution& execution, const Array& a, const Array& b, const Method& method,
                const Array& x, const Array& rank, const Array& status) {
  if (!method) {
    return dispatch_column_blocks(execution, a, b, [&](const ColumnBlocks& at) {
      return QrSolveProblem{.a = at.shared(a),
                            .b = at.split(b),
                            .x = at.split(x),
                            .rank = at.once(rank),
                            .status = at.once(status)};
    });
  }
  dispatch_column_blocks(execution, a, b, [&](const ColumnBlocks& at) {
    return SvdSolveProblem{.a = at.shared(a),
                           .b = at.split(b),
                           .x = at.split(x),
                           .rank = at.once(rank),
                           .status = at.once(status),
                           .cutoff = {method->relative, at.shared(method->per_matrix)}};
  });
}

/// Keeps a small `a` on our own kernels. BLAS would round a piece of one matrix unlike the others.
/// `a` is column-major, or the CPU would give a narrow piece to its kernel for dot products.
void multiply_columns(const Execution& execution, const Array& a, const Array& b,
                      const Array& product) {
  dispatch_column_blocks(execution, a, b, [&](const ColumnBlocks& at) {
    return MatmulProblem{.a = at.shared(a), .b = at.split(b), .product = at.split(product)};
  });
}

/// Calls `solve(piece, between)` over x, where `between` has `rows` of its rows.
template <class Solve>
void solve_in_two_steps(const Execution& execution, const Array& x, std::int64_t rows,
                        const Solve& solve) {
  fill_in_pieces(execution, x, 1, Split::columns, [&](const Piece& piece, Spares spare) {
    solve(piece, spare(0).narrowed(-2, 0, rows));
  });
}

void apply_shared_qr(const Execution& execution, const Array& a, const Array& b, const Array& x) {
  const bool wide = a.rows() < a.cols();
  const Array tall = wide ? a.adjoint() : a;
  const Scratch q_memory(a.dtype, a.shape, execution);
  const Array q = wide ? q_memory.array().transposed() : q_memory.array();
  const Scratch r(a.dtype, a, tall.cols(), tall.cols(), execution);
  factor_qr(execution, tall, q, r.array());
  solve_in_two_steps(execution, x, tall.cols(), [&](const Piece& at, const Array& between) {
    const Array own_q = at.matrices(q);
    const Array own_r = at.matrices(r.array());
    if (wide) {
      solve_triangle(execution, own_r.adjoint(), at.columns(b), between, {}, /*upper=*/false);
      multiply_columns(execution, own_q, between, at.columns(x));
    } else {
      multiply_columns(execution, own_q.adjoint(), at.columns(b), between);
      solve_triangle(execution, own_r, between, at.columns(x), {}, /*upper=*/true);
    }
  });
}

/// x = (V·S⁺)·(Uᴴ·b). One product with the whole pseudo-inverse would not be backward stable.
void apply_shared_svd(const Execution& execution, const Array& a, const Array& b,
                      const Tolerance& tolerance, const Array& x) {
  const std::int64_t k = std::min(a.rows(), a.cols());
  const Scratch u(a.dtype, a, a.rows(), k, execution);
  const Scratch s(a.dtype, a, k, k, execution);
  const Scratch vh(a.dtype, a, k, a.cols(), execution);
  Array real_diagonal = s.array().columns(0, 1);
  real_diagonal.dtype = real_dtype(a.dtype);
  real_diagonal.strides[-2] += parts_of(a.dtype);
  fill_matrices(execution, s.array(), 0);
  factor_svd(execution, a, u.array(), real_diagonal, vh.array(), {});

  const Scratch inverse_s(a.dtype, a, k, k, execution);
  const Scratch scaled_v_memory(a.dtype, a, k, a.cols(), execution);
  const Array scaled_v = scaled_v_memory.array().transposed();
  pseudo_invert(execution, s.array(), tolerance, inverse_s.array(), {});
  multiply(execution, vh.array().adjoint(), inverse_s.array(), scaled_v);
  solve_in_two_steps(execution, x, k, [&](const Piece& at, const Array& between) {
    multiply_columns(execution, at.matrices(u.array()).adjoint(), at.columns(b), between);
    multiply_columns(execution, at.matrices(scaled_v), between, at.columns(x));
  });
}

/// For small matrices with many right-hand sides each. The large route sees to that itself.
void solve_shared(const Execution& execution, const Array& a, const Array& b, const Method& method,
                  const Array& x, const Array& rank, const Array& status) {
  // Any one right-hand side reveals a matrix's rank and status.
  const Scratch unused(a.dtype, a, a.cols(), 1, execution);
  const Scratch own_rank(DType::int32, a, 1, 1, execution);
  const Scratch own_status(DType::int32, a, 1, 1, execution);
  solve_each(execution, a, a.columns(0, 1), method, unused.array(), own_rank.array(),
             own_status.array());
  copy_matrices(execution, own_rank.array(), rank);
  copy_matrices(execution, own_status.array(), status);

  if (method) return apply_shared_svd(execution, a, b, *method, x);
  apply_shared_qr(execution, a, b, x);
}

void reject_non_finite_sides(const Execution& execution, const Array& b, const Array& x,
                             const Array& rank, const Array& status) {
  dispatch(execution, [&](Slicer& at) {
    return NonFiniteSidesProblem{.b = at(b), .x = at(x), .rank = at(rank), .status = at(status)};
  });
}

void lstsq(Caller& caller, const Array& a, const Array& b, const Array* rtols,
           const LstsqOptions& options) {
  Call call("lstsq", caller, options.context);
  call.matrix("a", a);
  const Array columns = call.right_hand_side("b", b, a.rows(), options.vectors);
  const Tolerance tolerance = tolerance_of(call, a, rtols, options.rtol);
  const Array x = call.solution("solution", a.cols(), b, options.vectors);
  const Array rank = call.output("rank", DType::int32, {});
  const Array status = call.status("does not have full rank, with a zero at pivot");
  call.run([&](const Execution& execution) {
    check_tolerance(call, execution, tolerance, status);
    if (x.empty()) return measure_spectrum(execution, a, tolerance, rank, {}, status);
    const Method method = options.full_rank ? Method() : tolerance;
    const bool small = is_small(a.rows(), a.cols());
    // An idle GPU repeats the factorisation in less time than the extra launches take.
    constexpr std::int64_t kMostRepeatsOnGpu = 256;
    const bool is_idle = execution.device.is_cuda() && x.cols() <= kSmallSize &&
                         element_count(x.batch_shape()) <= kMostRepeatsOnGpu;
    const bool shared =
        rtols == nullptr && small && !is_idle && worth_factoring_once(a, x, /*factors=*/5);
    if (shared) {
      solve_shared(execution, a.distinct_matrices(), columns, method, x, rank, status);
    } else {
      solve_each(execution, a, columns, method, x, rank, status);
    }
    // In these two cases, the kernel that gave the status did not see all of b.
    if (method && (shared || (small && x.cols() > kSmallSize)))
      reject_non_finite_sides(execution, columns, x, rank, status);
  });
}

const Registration kLstsq(lstsq,
                          {.name = "lstsq",
                           .inputs = {{"a"}, {"b"}, {"rtol", Kind::tolerances}},
                           .signature = "(m,n),(m,r?),()->(n,r?),()",
                           .with_vectors = "(m,n),(m),()->(n),()",
                           .can_fail = true,
                           .reduces_tall = true},
                          Option("rtol", &LstsqOptions::rtol),
                          Option("full_rank", &LstsqOptions::full_rank));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Lstsq> lstsq(const View& a, const View& b, const LstsqOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::lstsq(outputs, Array::of(a), Array::of(b), nullptr, options);
  return outputs.result(Lstsq{outputs[0], outputs[1]});
}

void lstsq_into(const View& a, const View& b, const MutableView& solution, const MutableView& rank,
                const MutableView& status, const LstsqOptions& options) {
  detail::Into outputs(solution, rank, status);
  detail::ops::lstsq(outputs, Array::of(a), Array::of(b), nullptr, options);
}

}  // namespace matstack
