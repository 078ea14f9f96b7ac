#include "cpu/isolated_eigenvalues.h"

#include <atomic>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "core/visit.h"
#include "cpu/parallel.h"
#include "kernels/element.h"

namespace matstack::detail::cpu {
namespace {

/// Balance::isolate_rows(), on a list of rows in place of the matrix.
template <class T>
class Isolation {
 public:
  using Real = RealOf<T>;

  /// `scratch` holds 2·n integers.
  Isolation(const Operand& a, void* scratch)
      : a_(a), n_(a.rows), order_(static_cast<std::int32_t*>(scratch)), couplings_(order_ + n_) {}

  /// Returns whether every value of the matrix at `start` is on its diagonal.
  bool find(std::int64_t start) {
    start_ = start;
    std::iota(order_, order_ + n_, 0);
    if (!has_lone_row()) return false;
    const Survey found = survey();
    return found.in_range && (found.upper || find_order());
  }

  [[nodiscard]] T value(std::int64_t k) const { return at(order_[k], order_[k]); }

 private:
  /// Within this and its reciprocal, the tile kernel's scaling rounds nothing.
  static constexpr Real kLargest = kPowerOfTwo<Real, Limits<Real>::max_exponent / 2>;

  struct Survey {
    bool in_range;
    bool upper;
  };

  [[nodiscard]] T at(std::int64_t i, std::int64_t j) const {
    return read_element<T>(a_, start_ + element_offset(a_, i, j));
  }

  /// An ordinary matrix is refuted by one or two entries of each row.
  [[nodiscard]] bool has_lone_row() const {
    for (std::int64_t i = n_ - 1; i >= 0; --i) {
      std::int64_t j = 0;
      while (j < n_ && (j == i || is_zero(at(i, j)))) ++j;
      if (j == n_) return true;
    }
    return false;
  }

  /// Counts the entries off the diagonal in each row.
  [[nodiscard]] Survey survey() const {
    Survey found{true, true};
    for (std::int64_t i = 0; i < n_; ++i) {
      const auto count = [&](std::int64_t first, std::int64_t last) {
        std::int32_t total = 0;
        bool in_range = true;
        for (std::int64_t j = first; j < last; ++j) {
          const Real size = abs1(at(i, j));
          total += size > 0;
          in_range &= size < kLargest;
        }
        found.in_range &= in_range;
        return total;
      };
      const std::int32_t before = count(0, i);
      found.upper &= before == 0;
      couplings_[i] = before + count(i + 1, n_);
      for (const Real part : {real(at(i, i)), imag(at(i, i))}) {
        found.in_range &= part == 0 || (abs(part) > 1 / kLargest && abs(part) < kLargest);
      }
    }
    return found;
  }

  bool find_order() const {
    for (std::int64_t last = n_ - 1; last > 0; --last) {
      std::int64_t lone = last;
      while (lone >= 0 && couplings_[order_[lone]] > 0) --lone;
      if (lone < 0) return false;
      std::swap(order_[lone], order_[last]);
      for (std::int64_t i = 0; i < last; ++i) {
        couplings_[order_[i]] -= abs1(at(order_[i], order_[last])) > 0;
      }
    }
    return true;
  }

  const Operand a_;
  std::int64_t n_;
  std::int64_t start_ = 0;
  /// The row at each position.
  std::int32_t* order_;
  /// For each row, its entries in the other columns that are not yet isolated.
  std::int32_t* couplings_;
};

}  // namespace

bool read_off_eigenvalues(const Launch& launch, const EigProblem& problem) {
  const Grid& grid = launch.grid;
  const std::int64_t n = problem.a.rows;
  std::atomic<bool> all_isolated{true};
  visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    using C = Complex<RealOf<T>>;
    const auto read_off = [&](std::int64_t begin, std::int64_t end, void* scratch) {
      Isolation<T> isolation(problem.a, scratch);
      for (std::int64_t matrix = begin; matrix < end && all_isolated; ++matrix) {
        if (!isolation.find(problem.a.offset(grid, matrix))) return all_isolated.store(false);
        const std::int64_t start = problem.values.offset(grid, matrix);
        for (std::int64_t k = 0; k < n; ++k) {
          const T value = isolation.value(k);
          write_element(problem.values, start + k * problem.values.row_stride,
                        without_negative_zero(C(real(value), imag(value))));
        }
        const Operand& status = problem.status;
        if (status.present()) write_element(status, status.offset(grid, matrix), std::int32_t{0});
      }
    };
    // The first matrix goes alone, so that an ordinary stack wakes no threads.
    Workload workload{.items = 1,
                      .nanoseconds_per_item = 20 + static_cast<double>(n * n),
                      .scratch_bytes = static_cast<std::size_t>(2 * n) * sizeof(std::int32_t)};
    parallel_for(launch.execution, workload, read_off);
    if (!all_isolated) return;
    workload.items = grid.count - 1;
    parallel_for(launch.execution, workload,
                 [&](std::int64_t begin, std::int64_t end, void* scratch) {
                   read_off(begin + 1, end + 1, scratch);
                 });
  });
  return all_isolated;
}

}  // namespace matstack::detail::cpu
