#include "cpu/per_core/in_place.h"

#include "cpu/lanes/lane_sums.h"
#include "cpu/per_core/transfer.h"
#include "kernels/element.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

template <class T>
MATSTACK_INLINE T element_at(const RealOf<T>* at) {
  if constexpr (kIsComplex<T>) {
    return {at[0], at[1]};
  } else {
    return at[0];
  }
}

/// Some adjacent lines of a triangle, which are its rows or its columns. They hold a triangle on
/// the diagonal, and a rectangle whose length is a multiple of kSize.
template <class T>
struct Block {
  using S = RealOf<T>;
  using Vector = Native<S>;
  static constexpr int kSize = InPlaceSubstitution<T>::kBlock;

  /// Element 0 of the first line. The lines are contiguous, and `pitch` scalars apart.
  const S* data;
  std::int64_t pitch;
  int first;
  int count;
  /// The rectangle's part of each line.
  int begin;
  int end;

  /// A short block repeats its last line.
  MATSTACK_INLINE void find_lines(const S* (&lines)[kSize]) const {
    MATSTACK_UNROLL
    for (int l = 0; l < kSize; ++l) lines[l] = data + min(l, count - 1) * pitch;
  }

  /// For rows: takes the solved part of x off this block's part.
  MATSTACK_INLINE void subtract_dots(T* x) const {
    const S* lines[kSize];
    find_lines(lines);
    Vector sums[kSize * kParts<T>] = {};
    for (int j = begin * kParts<T>; j < end * kParts<T>; j += kLanes<T>) {
      Vector known[kParts<T>] = {load_unaligned<Vector>(reinterpret_cast<S*>(x) + j)};
      if constexpr (kIsComplex<T>) {
        known[1] = exchange_lanes<1>(known[0]);
        known[0] *= alternating<S>(1, -1);
      }
      MATSTACK_UNROLL
      for (int k = 0; k < kSize * kParts<T>; ++k) {
        sums[k] += load_unaligned<Vector>(lines[k / kParts<T>] + j) * known[k % kParts<T>];
      }
    }
    S totals[kSize * kParts<T>];
    lane_sums(totals, [&](int k) MATSTACK_INLINE_LAMBDA { return sums[k]; });
    MATSTACK_UNROLL
    for (int k = 0; k < kSize * kParts<T>; ++k) {
      if (k < count * kParts<T>) reinterpret_cast<S*>(x + first)[k] -= totals[k];
    }
  }

  /// For columns: takes this block's solved part of x off the rest.
  MATSTACK_INLINE void subtract_multiples(T* x) const {
    const S* lines[kSize];
    find_lines(lines);
    S* const scalars = reinterpret_cast<S*>(x);
    Vector known[kSize * kParts<T>];
    MATSTACK_UNROLL
    for (int k = 0; k < kSize * kParts<T>; ++k) {
      known[k] = Pack<S>(k < count * kParts<T> ? scalars[first * kParts<T> + k] : 0).native;
    }
    for (int j = begin * kParts<T>; j < end * kParts<T>; j += kLanes<T>) {
      // Two chains: of the real and the imaginary multipliers, or of every other real one.
      Vector rest[2] = {load_unaligned<Vector>(scalars + j)};
      MATSTACK_UNROLL
      for (int k = 0; k < kSize * kParts<T>; ++k) {
        rest[k % 2] -= load_unaligned<Vector>(lines[k / kParts<T>] + j) * known[k];
      }
      if constexpr (kIsComplex<T>) rest[1] = exchange_lanes<1>(rest[1]) * alternating<S>(-1, 1);
      store_unaligned(scalars + j, rest[0] + rest[1]);
    }
  }

  /// Solves with the triangle on the diagonal.
  template <bool ByRows, bool Upper, class Divide>
  MATSTACK_INLINE void solve_corner(T* x, Divide divide) const {
    constexpr int kStep = Upper ? -1 : 1;
    const int start = Upper ? first + count - 1 : first;
    const S* row = data + (start - first) * pitch + start * kParts<T>;
    const std::int64_t down = kStep * (ByRows ? pitch : kParts<T>);
    const std::int64_t across = kStep * (ByRows ? kParts<T> : pitch);
    T solved[kSize];
    MATSTACK_UNROLL
    for (int i = 0; i < kSize; ++i) {
      if (i == count) break;
      if (i > 0) row += down;
      // Otherwise GCC works out every element's offset beforehand, and spills them.
      asm("" : "+r"(row));
      T rest = x[start + i * kStep];
      MATSTACK_UNROLL
      for (int k = 0; k < i; ++k) {
        rest = sub_product(rest, element_at<T>(row + k * across), solved[k]);
      }
      x[start + i * kStep] = solved[i] = divide(start - first + i * kStep, rest);
    }
  }
};

/// Copies the triangle's part of some lines, times `scale`.
template <class T>
[[gnu::noinline]] const RealOf<T>* copy_lines(T* copy, Operand lines, int first, int count,
                                              bool before_diagonal, RealOf<T> scale) {
  const int n = extent(lines.cols);
  lines.conjugate = false;
  for (int i = first; i < first + count; ++i) {
    for (int j = before_diagonal ? 0 : i; j < (before_diagonal ? i + 1 : n); ++j) {
      copy[(i - first) * n + j] = read_element<T>(lines, element_offset(lines, i, j)) * scale;
    }
  }
  return reinterpret_cast<const RealOf<T>*>(copy);
}

/// The reciprocals of a block's pivots. As in a Divisor, an extreme one is kept in two factors.
template <class T>
class Reciprocals {
 public:
  using S = RealOf<T>;
  using V = Pack<S>;

  /// `one` stands for the pivots of a unit diagonal. `largest` takes in their magnitudes.
  MATSTACK_INLINE Reciprocals(const Block<T>& block, Pivots pivots, S one, V& largest) {
    const S* const corner = block.data + block.first * kParts<T>;
    MATSTACK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const auto gather = [&]<int... Lane>(int part, std::integer_sequence<int, Lane...>)
          MATSTACK_INLINE_LAMBDA {
        return Native<S>{corner[min(v * kLanes<T> + Lane % Block<T>::kSize, block.count - 1) *
                                (block.pitch + kParts<T>)+part]...};
      };
      constexpr auto kEachLane = std::make_integer_sequence<int, kLanes<T>>{};
      Packed<T> pivot(pivots == Pivots::ones ? V(one) : V(gather(0, kEachLane)));
      if constexpr (kIsComplex<T>) {
        if (pivots == Pivots::stored) pivot.im = gather(1, kEachLane);
      }
      const V size = abs_max(pivot);
      largest = max(largest, size);
      scales_[v] = V(1);
      if (any(is_extreme(size))) [[unlikely]] {
        scales_[v] = scale_to_quarter(size);
        pivot = pivot * scales_[v];
        scaled_ = true;
      }
      if constexpr (kIsComplex<T>) {
        values_[v] = conj(pivot) * reciprocal(abs2(pivot));
      } else {
        values_[v] = reciprocal(pivot);
      }
    }
  }

  /// By the pivot of the block's line l.
  [[nodiscard]] MATSTACK_INLINE T divide(int l, T x) const {
    // The mask changes nothing, but shows GCC that the indices are in range.
    l &= Block<T>::kSize - 1;
    const int v = l / kLanes<T>;
    const int lane = l % kLanes<T>;
    // A branch that is hardly ever taken costs less than a product that each row must wait for.
    if (scaled_) [[unlikely]]
      x = x * scales_[v][lane];
    if constexpr (kIsComplex<T>) {
      return x * T{values_[v].re[lane], values_[v].im[lane]};
    } else {
      return x * values_[v][lane];
    }
  }

 private:
  static constexpr int kVectors = (Block<T>::kSize + kLanes<T> - 1) / kLanes<T>;

  Packed<T> values_[kVectors];
  V scales_[kVectors];
  bool scaled_ = false;
};

template <class T>
void conjugate_if(bool wanted, Tile<T> x) {
  if (kIsComplex<T> && wanted) for_each(Solo{}, x, [&](int i, int j) { x(i, j) = conj(x(i, j)); });
}

}  // namespace

template <class T>
template <bool ByRows, bool Upper>
RealOf<T> InPlaceSubstitution<T>::substitute(const Operand& lines, Pivots pivots, S scale,
                                             Tile<T> x) const {
  constexpr bool kBeforeDiagonal = ByRows != Upper;
  const int n = x.cols;
  const bool copies =
      scale != 1 || lines.col_stride != kParts<T> || (kIsComplex<T> && lines.imag_offset != 1);
  Pack<S> largest_pivot(0);
  const auto solve_block = [&](int length, int count) MATSTACK_INLINE_LAMBDA {
    const int first = kBeforeDiagonal ? length : n - length - count;
    const int begin = kBeforeDiagonal ? 0 : n - length;
    const std::int64_t pitch = copies ? n * kParts<T> : lines.row_stride;
    const S* const data = copies ? copy_lines(copied_, lines, first, count, kBeforeDiagonal, scale)
                                 : static_cast<const S*>(lines.data) + first * pitch;
    const Block<T> block{data, pitch, first, count, begin, begin + length};
    const Reciprocals<T> reciprocals(block, pivots, scale, largest_pivot);
    const auto divide = [&](int l, T rest)
                            MATSTACK_INLINE_LAMBDA { return reciprocals.divide(l, rest); };
    for (int side = 0; side < x.rows; ++side) {
      if (ByRows && length > 0) block.subtract_dots(&x(side, 0));
      block.template solve_corner<ByRows, Upper>(&x(side, 0), divide);
      if (!ByRows && length > 0) block.subtract_multiples(&x(side, 0));
    }
  };
  // The short block has the longest lines, so that every rectangle is of whole vectors.
  const int longest = n - n % kBlock;
  if (!ByRows && longest < n) solve_block(longest, n - longest);
  for (int done = 0; done < longest; done += kBlock) {
    solve_block(ByRows ? done : longest - kBlock - done, kBlock);
  }
  if (ByRows && longest < n) solve_block(longest, n - longest);
  return team_max(AllLanes{}, largest_pivot)[0];
}

template <class T>
bool InPlaceSubstitution<T>::solve(const Triangle& triangle, S scale, Tile<T> x) const {
  const Operand& a = triangle.matrix;
  // Solving with the conjugate of a matrix is solving for the conjugate of x.
  conjugate_if(a.conjugate, x);
  const bool by_rows = __builtin_llabs(a.col_stride) <= __builtin_llabs(a.row_stride);
  using Self = InPlaceSubstitution;
  const auto method =
      by_rows ? (triangle.upper ? &Self::substitute<true, true> : &Self::substitute<true, false>)
              : (triangle.upper ? &Self::substitute<false, true> : &Self::substitute<false, false>);
  const S largest_pivot = (this->*method)(by_rows ? a : a.transposed(), triangle.pivots, scale, x);
  conjugate_if(a.conjugate, x);
  // No product is skipped, so whatever is not finite reaches the element that is solved last.
  const Tile<T> last = x.col(triangle.upper ? 0 : x.cols - 1).as_column();
  return !is_extreme(largest_pivot) && !detail::has_non_finite(Solo{}, last);
}

template <class T>
FindingsOf<T> examine(const Triangle& triangle, RealOf<T> limit) {
  using S = RealOf<T>;
  const Operand& a = triangle.matrix;
  const int n = extent(a.rows);
  Findings<S> found{};
  S largest = 0;
  S smallest = Limits<S>::infinity;
  for (int i = 0; i < n; ++i) {
    for (int j = triangle.upper ? i : 0; j < (triangle.upper ? n : i + 1); ++j) {
      T entry = read_element<T>(a, element_offset(a, i, j));
      if (i == j && triangle.pivots != Pivots::stored) {
        entry = T(triangle.pivots == Pivots::ones ? 1 : real(entry));
      }
      if (i == j && is_zero(entry) && found.zero_pivot == 0) found.zero_pivot = i + 1;
      found.has_nan |= is_nan(entry);
      largest = max(largest, abs_max(entry));
      if (!is_zero(entry)) smallest = min(smallest, abs_max(entry));
    }
  }
  found.has_infinity = largest == Limits<S>::infinity;
  if (is_extreme(largest, limit) && !found.has_infinity) {
    found.exponent = centring_exponent(largest, smallest, limit);
  }
  return found;
}

#define MATSTACK_INSTANTIATE(T)          \
  template class InPlaceSubstitution<T>; \
  template FindingsOf<T> examine<T>(const Triangle&, RealOf<T>);
MATSTACK_FOR_EACH_ELEMENT(MATSTACK_INSTANTIATE)

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
