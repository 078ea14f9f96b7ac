// Whole chains of operations in one pass, which reads and writes each matrix once.
//
// fuse() takes a generic lambda, and calls it once for each set of shapes, on stand-ins for one
// member's matrices. A vector there is a column, and a scalar is 1×1. Misuse throws ArgumentError,
// which names the line.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "matstack/linalg.h"

namespace matstack {

class Traced;

namespace detail {

class Chain;
class Chains;

/// Not part of the API: a stand-in or a number, and the line that passed it.
struct Term {
  Term(const Traced& x, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : traced(&x), file(file), line(line) {}
  Term(double x, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : number(x), file(file), line(line) {}
  template <class Real>
  Term(std::complex<Real> x, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : number(x), is_complex(true), file(file), line(line) {}

  const Traced* traced = nullptr;
  std::complex<double> number;
  bool is_complex = false;
  const char* file;
  int line;
};

/// The same, of a stand-in alone.
struct TracedTerm : Term {
  TracedTerm(const Traced& x, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : Term(x, file, line) {}
};

Traced trace(const char* function, std::initializer_list<Term> terms,
             std::array<std::int64_t, 4> numbers = {});

}  // namespace detail

/// One member's matrix, inside a fused function. Its functions are found by their arguments, so
/// they take no `matstack::`. Elementwise ones broadcast a single row, column or number, and their
/// truth values are 0 and 1.
class Traced {
  using Term = detail::Term;
  using In = detail::TracedTerm;

 public:
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t cols() const { return cols_; }

  friend Traced operator-(In x) { return detail::trace("negative", {x}); }
  friend Traced operator+(Term x, Term y) { return detail::trace("add", {x, y}); }
  friend Traced operator-(Term x, Term y) { return detail::trace("subtract", {x, y}); }
  /// Elementwise. The matrix product is matmul().
  friend Traced operator*(Term x, Term y) { return detail::trace("multiply", {x, y}); }
  friend Traced operator/(Term x, Term y) { return detail::trace("divide", {x, y}); }
  friend Traced operator<(Term x, Term y) { return detail::trace("less", {x, y}); }
  friend Traced operator<=(Term x, Term y) { return detail::trace("less_equal", {x, y}); }
  friend Traced operator>(Term x, Term y) { return detail::trace("less", {y, x}); }
  friend Traced operator>=(Term x, Term y) { return detail::trace("less_equal", {y, x}); }

  friend Traced real(In x) { return detail::trace("real", {x}); }
  friend Traced imag(In x) { return detail::trace("imag", {x}); }
  friend Traced conj(In x) { return detail::trace("conj", {x}); }
  friend Traced abs(In x) { return detail::trace("abs", {x}); }
  friend Traced sqrt(In x) { return detail::trace("sqrt", {x}); }
  friend Traced exp(In x) { return detail::trace("exp", {x}); }
  friend Traced log(In x) { return detail::trace("log", {x}); }
  friend Traced where(In truth, Term yes, Term no) {
    return detail::trace("where", {truth, yes, no});
  }

  // These take only real numbers.
  friend Traced sin(In x) { return detail::trace("sin", {x}); }
  friend Traced cos(In x) { return detail::trace("cos", {x}); }
  friend Traced tanh(In x) { return detail::trace("tanh", {x}); }
  friend Traced atan2(Term y, Term x) { return detail::trace("atan2", {y, x}); }
  friend Traced pow(Term x, Term y) { return detail::trace("pow", {x, y}); }
  friend Traced maximum(Term x, Term y) { return detail::trace("maximum", {x, y}); }
  friend Traced minimum(Term x, Term y) { return detail::trace("minimum", {x, y}); }

  friend Traced transpose(In x) { return detail::trace("transpose", {x}); }
  friend Traced adjoint(In x) { return detail::trace("conj", {detail::trace("transpose", {x})}); }
  /// `rows` × `cols` elements, from element (i, j).
  friend Traced block(In x, std::int64_t i, std::int64_t j, std::int64_t rows, std::int64_t cols) {
    return detail::trace("block", {x}, {i, j, rows, cols});
  }
  /// Of x's shape, and real.
  friend Traced identity_like(In x) { return detail::trace("identity", {x}); }
  /// Axis -2 puts y below x, and -1 beside it.
  friend Traced concat(In x, In y, int axis) { return detail::trace("concat", {x, y}, {axis}); }
  /// Axis -2 gives a row, and -1 a column.
  friend Traced sum(In x, int axis) { return detail::trace("sum", {x}, {axis}); }

 private:
  friend class detail::Chain;
  Traced(std::uint64_t chain, int position, std::int64_t rows, std::int64_t cols)
      : chain_(chain), position_(position), rows_(rows), cols_(cols) {}

  std::uint64_t chain_;
  int position_;
  std::int64_t rows_;
  std::int64_t cols_;
};

// The operations, as steps. Several results come in the order of the single call's struct. Ranks
// and pivots are whole real numbers. The options' contexts are not used.

/// This is matvec() too, since a vector is a column.
Traced matmul(detail::TracedTerm a, detail::TracedTerm b);
Traced matrix_power(detail::TracedTerm a, std::int64_t exponent);
Traced solve(detail::TracedTerm a, detail::TracedTerm b, const SolveOptions& options = {});
Traced inv(detail::TracedTerm a);
Traced det(detail::TracedTerm a);
std::array<Traced, 2> slogdet(detail::TracedTerm a);
std::array<Traced, 2> lu_factor(detail::TracedTerm a, const LuFactorOptions& options = {});
Traced lu_solve(detail::TracedTerm lu, detail::TracedTerm pivots, detail::TracedTerm b,
                const LuSolveOptions& options = {});
Traced solve_triangular(detail::TracedTerm a, detail::TracedTerm b,
                        const SolveTriangularOptions& options = {});
Traced inv_triangular(detail::TracedTerm a, const InvTriangularOptions& options = {});
Traced cholesky(detail::TracedTerm a, const CholeskyOptions& options = {});
Traced cholesky_solve(detail::TracedTerm factor, detail::TracedTerm b,
                      const CholeskyOptions& options = {});
/// QrMode::r is as QrMode::reduced.
std::array<Traced, 2> qr(detail::TracedTerm a, const QrOptions& options = {});
std::array<Traced, 2> lstsq(detail::TracedTerm a, detail::TracedTerm b,
                            const LstsqOptions& options = {});
std::array<Traced, 3> svd(detail::TracedTerm a, const SvdOptions& options = {});
Traced svdvals(detail::TracedTerm a);
Traced pinv(detail::TracedTerm a, const RankOptions& options = {});
Traced matrix_rank(detail::TracedTerm a, const RankOptions& options = {});
Traced cond(detail::TracedTerm a);
std::array<Traced, 2> polar(detail::TracedTerm a, const PolarOptions& options = {});
std::array<Traced, 2> eigh(detail::TracedTerm a, const EighOptions& options = {});
std::array<Traced, 2> eigh(detail::TracedTerm a, detail::TracedTerm b,
                           const EighOptions& options = {});
Traced eigvalsh(detail::TracedTerm a, const EighOptions& options = {});
Traced eigvalsh(detail::TracedTerm a, detail::TracedTerm b, const EighOptions& options = {});
std::array<Traced, 2> eig(detail::TracedTerm a);
Traced eigvals(detail::TracedTerm a);
std::array<Traced, 2> schur(detail::TracedTerm a);
Traced solve_sylvester(detail::TracedTerm a, detail::TracedTerm b, detail::TracedTerm q);
Traced expm(detail::TracedTerm a, const MatrixFunctionOptions& options = {});
Traced logm(detail::TracedTerm a, const MatrixFunctionOptions& options = {});
Traced sqrtm(detail::TracedTerm a, const MatrixFunctionOptions& options = {});
Traced fractional_matrix_power(detail::TracedTerm a, double p,
                               const MatrixFunctionOptions& options = {});
/// QrMode::r is as QrMode::reduced.
std::array<Traced, 3> qr_pivoted(detail::TracedTerm a, const QrOptions& options = {});
std::array<Traced, 3> cholesky_pivoted(detail::TracedTerm a,
                                       const CholeskyPivotedOptions& options = {});
Traced cholesky_update(detail::TracedTerm factor, detail::TracedTerm v,
                       const CholeskyUpdateOptions& options = {});
Traced solve_tridiagonal(detail::TracedTerm below, detail::TracedTerm diagonal,
                         detail::TracedTerm above, detail::TracedTerm b);
Traced solve_banded(detail::TracedTerm bands, detail::TracedTerm b, std::int64_t below,
                    std::int64_t above);
Traced matrix_norm(detail::TracedTerm a, const MatrixNormOptions& options = {});

struct FuseOptions {
  Context context{};
};

namespace detail {

/// Not part of the API: a stack of matrices, or else a number.
struct FusedArgument {
  FusedArgument(const View& x) : view(x) {}
  FusedArgument(const MutableView& x) : view(x.view()) {}
  FusedArgument(double x) : number(x) {}
  template <class Real>
  FusedArgument(std::complex<Real> x) : number(x), is_complex(true) {}

  std::optional<View> view;
  std::complex<double> number;
  bool is_complex = false;
};

struct FusedOutcome {
  std::vector<Tensor> results;
  Tensor status;
  std::function<FailureText()> find_text;
};

using TraceFunction = std::function<std::vector<Traced>(std::span<const Traced>)>;

std::shared_ptr<Chains> make_chains();
/// `given` is empty, or has each result and then the status.
std::optional<FusedOutcome> call_fused(Chains& chains, const TraceFunction& function,
                                       std::initializer_list<FusedArgument> arguments,
                                       std::span<const MutableView> given, const Context& context);

}  // namespace detail

/// What fuse() gives. Its copies share their traces, and it may be called from many threads.
template <class Function>
class Fused {
 public:
  /// Takes stacks of one precision on one device, whose batches broadcast, and numbers. Gives a
  /// Result of a Tensor, or of an array of them if the function gives a tuple or an array. Each has
  /// the whole batch. A member fails at its first step that does, and all its results are then NaN.
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    using Returned = std::invoke_result_t<const Function&, const StandIn<Arguments>&...>;
    detail::FusedOutcome outcome = *call({}, arguments...);
    const auto make = [&](auto value) {
      return Result<decltype(value)>(std::move(value), outcome.status, options_.context,
                                     std::move(outcome.find_text));
    };
    if constexpr (std::is_same_v<Returned, Traced>) {
      return make(outcome.results[0]);
    } else {
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return make(std::array<Tensor, sizeof...(I)>{outcome.results[I]...});
      }
      (std::make_index_sequence<std::tuple_size_v<Returned>>());
    }
  }

  /// Writes to the caller's arrays, which may overlap the inputs. A failed member throws nothing.
  template <class... Arguments>
  void into(std::initializer_list<MutableView> results, const MutableView& status,
            const Arguments&... arguments) const {
    std::vector<MutableView> given(results);
    given.push_back(status);
    call(given, arguments...);
  }

  /// The same function and traces, for another stream, say.
  [[nodiscard]] Fused with_options(const FuseOptions& options) const {
    Fused copy = *this;
    copy.options_ = options;
    return copy;
  }

 private:
  // nvcc would drop the argument from a plain alias, and leave no pack to expand.
  template <class Argument>
  using StandIn = std::conditional_t<true, Traced, Argument>;
  template <class Any>
  friend Fused<Any> fuse(Any function, const FuseOptions& options);

  Fused(Function function, const FuseOptions& options)
      : function_(std::move(function)), options_(options) {}

  template <class... Arguments>
  std::optional<detail::FusedOutcome> call(std::span<const MutableView> given,
                                           const Arguments&... arguments) const {
    const auto trace = [this](std::span<const Traced> inputs) {
      const auto returned = [&]<std::size_t... I>(std::index_sequence<I...>) {
        return function_(inputs[I]...);
      }
      (std::index_sequence_for<Arguments...>());
      if constexpr (std::is_same_v<decltype(returned), const Traced>) {
        return std::vector<Traced>{returned};
      } else {
        return std::apply([](const auto&... x) { return std::vector<Traced>{x...}; }, returned);
      }
    };
    return detail::call_fused(*chains_, trace, {detail::FusedArgument(arguments)...}, given,
                              options_.context);
  }

  Function function_;
  FuseOptions options_;
  std::shared_ptr<detail::Chains> chains_ = detail::make_chains();
};

/// What `function` captures is read when it is traced. Pass whatever may change as an argument.
template <class Function>
[[nodiscard]] Fused<Function> fuse(Function function, const FuseOptions& options) {
  return {std::move(function), options};
}

template <class Function>
[[nodiscard]] Fused<Function> fuse(Function function) {
  return fuse(std::move(function), FuseOptions{});
}

}  // namespace matstack
