// Triangular, Cholesky and LU solves with few right-hand sides, which leave the factors in place.
#include "cpu/lanes/band_substitution.h"
#include "cpu/per_core/driver.h"
#include "cpu/per_core/in_place.h"
#include "kernels/cholesky.h"
#include "kernels/element.h"
#include "kernels/lu.h"
#include "kernels/triangular.h"
#include "matstack/detail/equilibration.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// The right-hand sides, each as a contiguous row with a scale of its own.
template <class T>
class FewSides {
 public:
  using S = RealOf<T>;

  FewSides(const Operand& x, Arena& arena)
      : rows(arena.tile<T>(extent(x.cols), extent(x.rows), (extent(x.rows) + 15) & -16, 64)),
        exponents_(arena.vector<S>(rows.rows)) {}

  void load(const BatchIndex& batch_index, const Operand& b) const {
    const Operand from = batch_index.matrix<S>(b);
    for (int j = 0; j < rows.rows; ++j) {
      T* const row = &rows(j, 0);
      const Tile<V> vectors{reinterpret_cast<V*>(row), 1, vector_count(), 0, 1};
      __builtin_memset(static_cast<void*>(&vectors(0, vectors.cols - 1)), 0, sizeof(V));
      if (is_contiguous(from)) {
        __builtin_memcpy(row, columns_of<S>(from, j, 1).data, rows.cols * sizeof(T));
      } else {
        for (int i = 0; i < rows.cols; ++i)
          row[i] = read_element<T>(from, element_offset(from, i, j));
      }
      exponents_[j] = equilibrate(vectors);
    }
  }

  /// Multiplies element i of each side by 2^by[i].
  void scale_elements(VectorView<S> by) const {
    for (int j = 0; j < rows.rows; ++j) exponents_[j] += scale_rows(Solo{}, side(j), by);
  }

  void swap_elements(int i, int partner) const {
    for (int j = 0; j < rows.rows; ++j) {
      const T held = rows(j, i);
      rows(j, i) = rows(j, partner);
      rows(j, partner) = held;
    }
  }

  /// Undoes the sides' scaling, and that of a system whose matrix was multiplied by 2^exponent.
  void store(const BatchIndex& batch_index, const Operand& x, S exponent, int status) const {
    const Operand to = batch_index.matrix<S>(x);
    for (int j = 0; j < rows.rows; ++j) {
      finish_result(Solo{}, side(j), exponent - exponents_[j], static_cast<S>(status));
      const T* const row = &rows(j, 0);
      if (is_contiguous(to)) {
        __builtin_memcpy(columns_of<S>(to, j, 1).data, row, rows.cols * sizeof(T));
      } else {
        for (int i = 0; i < rows.cols; ++i) write_element(to, element_offset(to, i, j), row[i]);
      }
    }
  }

  Tile<T> rows;

 private:
  using V = Pack<S>;

  static bool is_contiguous(const Operand& x) {
    return x.row_stride == kParts<T> && (!kIsComplex<T> || (x.imag_offset == 1 && !x.conjugate));
  }
  [[nodiscard]] int vector_count() const { return (rows.cols * kParts<T> - 1) / kLanes<T> + 1; }
  [[nodiscard]] Tile<T> side(int j) const { return rows.row(j).as_column(); }

  VectorView<S> exponents_;
};

template <class T>
class InPlaceTriangularKernel {
 public:
  using S = RealOf<T>;

  InPlaceTriangularKernel(const TriangularSolveProblem& problem, Arena& arena)
      : sides_(problem.x, arena), substitution_(sides_.rows.cols, arena) {}

  void run(const BatchIndex& batch_index, const TriangularSolveProblem& problem) const {
    const Triangle a{batch_index.matrix<S>(problem.a), problem.upper,
                     problem.unit_diagonal ? Pivots::ones : Pivots::stored};
    const auto solve = [&](S scale) {
      sides_.load(batch_index, problem.b);
      return substitution_.solve(a, scale, sides_.rows);
    };
    const Findings<S> found = solve(1) ? Findings<S>{} : examine<T>(a, kExtreme<S>);
    if (found.exponent != 0) solve(power_of_two(found.exponent));
    const int status = found.has_nan ? 0 : found.zero_pivot;
    sides_.store(batch_index, problem.x, found.exponent, status);
    batch_index.store_integer(problem.status, status);
  }

 private:
  FewSides<T> sides_;
  InPlaceSubstitution<T> substitution_;
};

/// For a stack of small triangles, on which one matrix would wait for each of its rows in turn.
/// Those that are not ordinary are solved again, one by one.
template <class T>
class BandedTriangularKernel {
 public:
  BandedTriangularKernel(const TriangularSolveProblem& problem, Arena& arena)
      : bands_(problem, arena), careful_(problem, arena) {}

  static void run(const TriangularSolveProblem& problem, const cpu::WorkRange& range) {
    Arena arena(range.scratch);
    const BandedTriangularKernel kernel(problem, arena);
    for (std::int64_t pack = range.begin; pack < range.end; ++pack) {
      const std::int64_t first = pack * kLanes<T>;
      const auto doubtful = kernel.bands_.solve(PackTeam(range.grid, first), problem);
      if (!any(doubtful)) continue;
      for (int lane = 0; lane < kLanes<T> && first + lane < range.grid.count; ++lane) {
        if (doubtful.bits[lane] != 0) kernel.careful_.run({range.grid, first + lane}, problem);
      }
    }
  }

 private:
  BandSubstitution<Packed<T>> bands_;
  InPlaceTriangularKernel<T> careful_;
};

template <class T>
class InPlaceCholeskyKernel {
 public:
  using S = RealOf<T>;

  InPlaceCholeskyKernel(const CholeskySolveProblem& problem, Arena& arena)
      : sides_(problem.x, arena), substitution_(sides_.rows.cols, arena) {}

  void run(const BatchIndex& batch_index, const CholeskySolveProblem& problem) const {
    const Triangle l{batch_index.matrix<S>(problem.a), /*upper=*/false, Pivots::real_parts};
    const auto solve = [&](S scale) {
      sides_.load(batch_index, problem.b);
      substitution_.solve(l, scale, sides_.rows);
      return substitution_.solve(l.adjoint(), scale, sides_.rows);
    };
    const Findings<S> found = solve(1) ? Findings<S>{} : examine<T>(l, kExtremeRoot<S>);
    if (found.exponent != 0) solve(power_of_two(found.exponent));
    const int status = found.has_nan || found.has_infinity ? kStatusNonFinite : found.zero_pivot;
    sides_.store(batch_index, problem.x, 2 * found.exponent, status);
    batch_index.store_integer(problem.status, status);
  }

 private:
  FewSides<T> sides_;
  InPlaceSubstitution<T> substitution_;
};

template <class T>
class InPlaceLuKernel {
 public:
  using S = RealOf<T>;

  InPlaceLuKernel(const LuSolveProblem& problem, Arena& arena)
      : sides_(problem.x, arena),
        substitution_(sides_.rows.cols, arena),
        swaps_(arena.vector<int>(sides_.rows.cols)),
        row_exponents_(arena.vector<S>(extent(problem.row_exponents.rows))) {}

  void run(const BatchIndex& batch_index, const LuSolveProblem& problem) const {
    const int bad_swap = load_swaps(batch_index.matrix<std::int32_t>(problem.pivots));
    const bool scales_rows = load_row_exponents(batch_index.matrix<S>(problem.row_exponents));
    const Triangle l{batch_index.matrix<S>(problem.lu), /*upper=*/false, Pivots::ones};
    const Triangle u{l.matrix, /*upper=*/true, Pivots::stored};
    // L has no scale of its own.
    const auto solve = [&](S scale) {
      sides_.load(batch_index, problem.b);
      if (scales_rows) sides_.scale_elements(row_exponents_);
      return problem.adjoint ? solve_adjoint(l, u, scale) : solve_plain(l, u, scale);
    };
    const Findings<S> found = solve(1) ? Findings<S>{} : examine<T>(u, kExtreme<S>);
    if (found.exponent != 0) solve(power_of_two(found.exponent));
    int status = found.zero_pivot;
    if (status != 0 && (found.has_nan || examine<T>(l, kExtreme<S>).has_nan)) status = 0;
    if (bad_swap != 0) status = bad_swap;
    sides_.store(batch_index, problem.x, found.exponent, status);
    batch_index.store_integer(problem.status, status);
  }

 private:
  /// Returns the position, counted from 1, of the first swap that leaves the matrix, or else 0.
  [[nodiscard]] int load_swaps(const Operand& pivots) const {
    int first_bad = 0;
    for (int k = swaps_.size - 1; k >= 0; --k) {
      const int given = read_element<std::int32_t>(pivots, k * pivots.row_stride);
      const bool inside = given >= 0 && given < swaps_.size;
      swaps_[k] = inside ? given : k;
      if (!inside) first_bad = k + 1;
    }
    return first_bad;
  }

  /// Returns whether any is not 0.
  [[nodiscard]] bool load_row_exponents(const Operand& given) const {
    bool any_scaled = false;
    for (int k = 0; k < row_exponents_.size; ++k) {
      row_exponents_[k] = read_element<S>(given, k * given.row_stride);
      any_scaled |= row_exponents_[k] != 0;
    }
    return any_scaled;
  }

  [[nodiscard]] bool solve_plain(const Triangle& l, const Triangle& u, S scale) const {
    for (int k = 0; k < swaps_.size; ++k) sides_.swap_elements(k, swaps_[k]);
    substitution_.solve(l, 1, sides_.rows);
    return substitution_.solve(u, scale, sides_.rows);
  }

  [[nodiscard]] bool solve_adjoint(const Triangle& l, const Triangle& u, S scale) const {
    const bool ordinary = substitution_.solve(u.adjoint(), scale, sides_.rows);
    const bool finite = substitution_.solve(l.adjoint(), 1, sides_.rows);
    for (int k = swaps_.size - 1; k >= 0; --k) sides_.swap_elements(k, swaps_[k]);
    return ordinary && finite;
  }

  FewSides<T> sides_;
  InPlaceSubstitution<T> substitution_;
  VectorView<int> swaps_;
  VectorView<S> row_exponents_;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<TriangularSolveProblem> plan_oblong<kThisSet>(const TriangularSolveProblem& problem,
                                                   DType dtype, std::int64_t) {
  return per_core::plan_each<per_core::InPlaceTriangularKernel>(problem, dtype);
}

template <>
Plan<TriangularSolveProblem> plan_bands<kThisSet>(const TriangularSolveProblem& problem,
                                                  DType dtype) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    using Kernel = per_core::BandedTriangularKernel<T>;
    Arena arena;
    const Kernel measured(problem, arena);
    return Plan<TriangularSolveProblem>{Kernel::run, per_core::kLanes<T>, arena.bytes_used()};
  });
}

template <>
Plan<CholeskySolveProblem> plan_oblong<kThisSet>(const CholeskySolveProblem& problem, DType dtype,
                                                 std::int64_t) {
  return per_core::plan_each<per_core::InPlaceCholeskyKernel>(problem, dtype);
}

template <>
Plan<LuSolveProblem> plan_oblong<kThisSet>(const LuSolveProblem& problem, DType dtype,
                                           std::int64_t) {
  return per_core::plan_each<per_core::InPlaceLuKernel>(problem, dtype);
}

}  // namespace cpu
}  // namespace matstack::detail
