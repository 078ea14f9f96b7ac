// LU with partial pivoting and its solves, as LAPACK's getrf and getrs. Where getrf is
// right-looking, this goes by panels in Crout's order, so each element is updated by one long
// product. A badly scaled matrix first has its rows equilibrated, by powers of two as in geequb.
#include "kernels/lu.h"
#include "cpu/per_core/driver.h"
#include "cpu/per_core/lookahead.h"
#include "cpu/per_core/system.h"
#include "kernels/arena.h"
#include "kernels/element.h"
#include "matstack/detail/determinant.h"
#include "matstack/detail/equilibration.h"
#include "matstack/detail/pivot.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// Eliminates in a transposed copy of some columns, so that searches and divisions run along
/// vectors. Nothing moves when it pivots, since a vector load would stall on the scalars just
/// stored: each row of the matrix only notes its new position.
template <class T>
class Panel {
 public:
  using P = Packed<T>;
  using V = RealOf<P>;

  Panel(int n, Arena& arena)
      : matrix_(PaddedMatrix<T>::allocate(arena, kPanel<T>, n)),
        positions_(PaddedMatrix<RealOf<T>>::allocate(arena, 1, n)),
        origins_(arena.vector<int>(n)) {}

  /// The rows of `columns` are still to be swapped with their `partners`.
  void factor(PaddedMatrix<T> columns, bool pivot, int* partners, Lookahead<T>& lookahead) const {
    const PaddedMatrix<T> panel = matrix_.head(columns.cols, columns.rows);
    transpose(panel, columns);
    Search search;
    for (int j = 0; j < panel.cols; j += kLanes<T>) {
      const V numbers = column_numbers<T>(j);
      const auto real_row = numbers < index_lane<V>(panel.cols);
      positions_.set_vector(0, j, select(real_row, numbers, V(-1)));
      search.offer(panel.vector(0, j), numbers, real_row);
    }
    for (int j = 0; j < panel.cols; ++j) origins_[j] = j;
    for (int k = 0; k < panel.rows; ++k) {
      const V partner = pivot ? search.position_or(k) : index_lane<V>(k);
      partners[k] = static_cast<int>(partner[0]);
      const int origin = origins_[partners[k]];
      origins_[partners[k]] = origins_[k];
      search = eliminate(panel, k, partner, origin);
      lookahead.step();
    }
    transpose(columns, panel);
  }

 private:
  /// Finds the first of the greatest entries, as iamax does.
  struct Search {
    V best = V(-1);
    V where = V(0);

    MATSTACK_INLINE void offer(P entries, V positions, MaskOf<V> eligible) {
      const V size = abs1(entries);
      const auto better = eligible & ((size > best) | ((size == best) & (positions < where)));
      best = select(better, size, best);
      where = select(better, positions, where);
    }
    /// Returns the pivot's position in every lane, or k if all the entries are NaN.
    [[nodiscard]] MATSTACK_INLINE V position_or(int k) const {
      const V candidates =
          select(best == team_max(AllLanes{}, best), where, V(Limits<V>::infinity));
      return max(index_lane<V>(k), team_min(AllLanes{}, candidates));
    }
  };

  /// Eliminates column k, and returns the pivot search of the next.
  MATSTACK_INLINE Search eliminate(PaddedMatrix<T> panel, int k, V partner, int origin) const {
    const Eliminator<P> eliminator(broadcast(panel(k, origin)));
    const PaddedMatrix<RealOf<T>> positions = positions_;
    const V own = index_lane<V>(k);
    Search search;
    const auto run = [&]<int Vectors>(int first, Width<Vectors>) MATSTACK_INLINE_LAMBDA {
      P multipliers[Vectors];
      V moved[Vectors];
      MATSTACK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const int j = first + v * kLanes<T>;
        const V old = positions.vector(0, j);
        moved[v] = select(old == partner, own, select(old == own, partner, old));
        positions.set_vector(0, j, moved[v]);
        const P entries = panel.vector(k, j);
        multipliers[v] = select(moved[v] > own, eliminator.multiplier(entries), constant<P>(0));
        panel.set_vector(k, j, select(moved[v] > own, multipliers[v], entries));
      }
      for (int i = k + 1; i < panel.rows; ++i) {
        const P factor = broadcast(panel(i, origin));
        MATSTACK_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const int j = first + v * kLanes<T>;
          const P entries = sub_product(panel.vector(i, j), multipliers[v], factor);
          panel.set_vector(i, j, entries);
          if (i == k + 1) search.offer(entries, moved[v], moved[v] > own);
        }
      }
    };
    for_each_vectors<T, 4 / kParts<T>>(0, panel.cols, run);
    return search;
  }

  PaddedMatrix<T> matrix_;
  PaddedMatrix<RealOf<T>> positions_;
  /// The row that is now at each position.
  VectorView<int> origins_;
};

template <class T>
class Factors {
 public:
  using S = RealOf<T>;

  Factors(const Operand& a, Arena& arena)
      : lu(PaddedMatrix<T>::allocate(arena, extent(a.rows), extent(a.rows))),
        swaps(arena.vector<int>(lu.rows)),
        work_(equilibration_work<S>(arena, lu.rows)),
        panel_(lu.rows, arena) {}

  void factor(const BatchIndex& batch_index, const Operand& a, bool pivot, bool may_scale_rows,
              const Operand& output) {
    batch_index.load(lu, a);
    exponent = safe_exponent(lu.tile());
    const bool by_rows = may_scale_rows && (exponent != 0 || has_tiny_row<S>(Solo{}, lu)) &&
                         equalise_rows(Solo{}, lu, work_);
    scaled_rows = by_rows ? lu.rows : 0;
    if (by_rows) exponent = safe_exponent(lu.tile());
    rescale(lu.tile(), exponent);
    const int n = lu.rows;
    Lookahead<T> lookahead(batch_index, n, a, output);
    for (int k = 0; k < n; k += kPanel<T>) {
      const int width = min(kPanel<T>, n - k);
      const PaddedMatrix<T> columns = lu.from(k, k).head(n - k, width);
      const StridedView<T> left = lu.strided().from(k, 0);
      subtract_product(columns, left, lu.from(0, k).head(k, width));
      panel_.factor(columns, pivot, &swaps[k], lookahead);
      for (int i = k; i < k + width; ++i) swap_rows(lu, i, swaps[i] += k);
      const PaddedMatrix<T> right = lu.from(0, k + width);
      subtract_product(right.row_range(k, width), left, right.row_range(0, k));
      solve_lower(columns.strided(), DiagonalKind::unit, right.row_range(k, width));
    }
    status = zero_pivot_status(lu);
  }

  /// The adjoint's factors are Uᴴ below the diagonal and the unit Lᴴ above it.
  void solve(PaddedMatrix<T> b, bool adjoint) const {
    const StridedView<T> factors = adjoint ? lu.strided().transposed().conjugated() : lu.strided();
    for (int k = 0; k < b.rows && !adjoint; ++k) swap_rows(b, k, swaps[k]);
    solve_lower(factors, adjoint ? DiagonalKind::stored : DiagonalKind::unit, b);
    solve_upper(factors, adjoint ? DiagonalKind::unit : DiagonalKind::stored, b);
    for (int k = b.rows - 1; k >= 0 && adjoint; --k) swap_rows(b, k, swaps[k]);
  }

  template <class Problem>
  void solve_and_store(const BatchIndex& batch_index, const Problem& problem,
                       const RightHandSides<T>& sides, bool adjoint) const {
    const VectorView<S> rows = row_exponents();
    const PaddedMatrix<T> x = sides.load(batch_index, problem.b);
    const bool has_sides = problem.b.present();
    S remaining = exponent;
    if (rows.size > 0 && has_sides) remaining -= scale_rows(Solo{}, x, rows);
    solve(x, adjoint);
    if (rows.size > 0 && !has_sides) {
      for (int i = 0; i < x.rows; ++i) {
        for (int j = 0; j < x.cols; ++j)
          x.set(i, j, times_power_of_two(x(i, j), exponent + rows[j]));
      }
      remaining = 0;
    }
    sides.store(batch_index, problem.x, remaining, status);
    batch_index.store_integer(problem.status, status);
  }

  [[nodiscard]] VectorView<S> row_exponents() const { return work_.row(0).head(scaled_rows); }

  /// Multiplies U alone by 2^by.
  void rescale_u(S by) const {
    for (int i = 0; i < lu.rows && by != 0; ++i) {
      for (int j = i; j < lu.cols; ++j) lu.set(i, j, times_power_of_two(lu(i, j), by));
    }
  }

  PaddedMatrix<T> lu;
  VectorView<int> swaps;
  /// How many of the rows have exponents: all or none.
  int scaled_rows = 0;
  /// U is multiplied by 2^exponent.
  S exponent = 0;
  int status = 0;

 private:
  Tile<S> work_;
  Panel<T> panel_;
};

template <class T>
class SolveKernel {
 public:
  SolveKernel(const SolveProblem& problem, Arena& arena)
      : factors_(problem.a, arena), sides_(problem.x, arena) {}

  void run(const BatchIndex& batch_index, const SolveProblem& problem) {
    factors_.factor(batch_index, problem.a, problem.pivot, /*may_scale_rows=*/true, problem.x);
    factors_.solve_and_store(batch_index, problem, sides_, /*adjoint=*/false);
  }

 private:
  Factors<T> factors_;
  RightHandSides<T> sides_;
};

template <class T>
class LuFactorKernel {
 public:
  LuFactorKernel(const LuFactorProblem& problem, Arena& arena) : factors_(problem.a, arena) {}

  void run(const BatchIndex& batch_index, const LuFactorProblem& problem) {
    factors_.factor(batch_index, problem.a, problem.pivot, may_scale_rows(problem), problem.lu);
    if (!problem.lu.present()) return store_determinant(batch_index, problem);
    factors_.rescale_u(-factors_.exponent);
    batch_index.store_integer(problem.status, zero_pivot_status(factors_.lu));
    batch_index.store(problem.lu, factors_.lu);
    for (int k = 0; k < factors_.lu.rows; ++k)
      batch_index.integer(problem.pivots, k) = factors_.swaps[k];
    for (int k = 0; k < problem.row_exponents.rows; ++k)
      batch_index.element<RealOf<T>>(problem.row_exponents, k) =
          k < factors_.scaled_rows ? factors_.row_exponents()[k] : 0;
  }

 private:
  void store_determinant(const BatchIndex& batch_index, const LuFactorProblem& problem) const {
    const PaddedMatrix<T> lu = factors_.lu;
    Determinant<T> determinant(
        -Equilibration<RealOf<T>>{factors_.exponent, factors_.row_exponents(), 0}
             .determinant_exponent(lu.rows));
    for (int k = 0; k < lu.rows; ++k) determinant.multiply(lu(k, k), factors_.swaps[k] > k);
    const auto store = [&](const Operand& to, auto value) {
      if (to.present()) write_element(to, batch_index.offset(to), value);
    };
    store(problem.det, determinant.value());
    store(problem.sign, determinant.sign());
    store(problem.logabsdet, determinant.log_abs());
  }

  Factors<T> factors_;
};

template <class T>
class LuSolveKernel {
 public:
  using S = RealOf<T>;

  LuSolveKernel(const LuSolveProblem& problem, Arena& arena)
      : factors_(problem.lu, arena),
        diagonal_(PaddedMatrix<T>::allocate(arena, 1, factors_.lu.rows)),
        sides_(problem.x, arena) {}

  void run(const BatchIndex& batch_index, const LuSolveProblem& problem) {
    if (!loaded_ || !batch_index.repeats(problem.lu) || !batch_index.repeats(problem.pivots)) {
      load_factors(batch_index, problem);
    }
    loaded_ = true;
    factors_.solve_and_store(batch_index, problem, sides_, problem.adjoint);
  }

 private:
  void load_factors(const BatchIndex& batch_index, const LuSolveProblem& problem) {
    const PaddedMatrix<T> lu = factors_.lu;
    batch_index.load(lu, problem.lu);
    factors_.status = zero_pivot_status(lu);
    clear_padding(diagonal_);
    for (int k = lu.rows - 1; k >= 0; --k) {
      const int given = batch_index.integer(problem.pivots, k);
      const bool inside = given >= 0 && given < lu.rows;
      factors_.swaps[k] = inside ? given : k;
      if (!inside) factors_.status = k + 1;
      diagonal_.set(0, k, lu(k, k));
    }
    factors_.scaled_rows = extent(problem.row_exponents.rows);
    for (int k = 0; k < factors_.scaled_rows; ++k)
      factors_.row_exponents()[k] = batch_index.element<S>(problem.row_exponents, k);
    // L has no scale of its own, so U's diagonal decides.
    factors_.exponent = safe_exponent(diagonal_.tile());
    factors_.rescale_u(factors_.exponent);
  }

  Factors<T> factors_;
  PaddedMatrix<T> diagonal_;
  RightHandSides<T> sides_;
  bool loaded_ = false;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<SolveProblem> plan_per_core<kThisSet>(const SolveProblem& problem, DType dtype, std::int64_t) {
  return per_core::plan_each<per_core::SolveKernel>(problem, dtype);
}

template <>
Plan<LuFactorProblem> plan_per_core<kThisSet>(const LuFactorProblem& problem, DType dtype,
                                              std::int64_t) {
  return per_core::plan_each<per_core::LuFactorKernel>(problem, dtype);
}

template <>
Plan<LuSolveProblem> plan_per_core<kThisSet>(const LuSolveProblem& problem, DType dtype,
                                             std::int64_t) {
  return per_core::plan_each<per_core::LuSolveKernel>(problem, dtype);
}

}  // namespace cpu
}  // namespace matstack::detail
