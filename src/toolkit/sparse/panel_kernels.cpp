#include "toolkit/sparse/panel_kernels.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "cpu/instruction_set.h"

namespace matstack::detail::toolkit {
namespace {

using cpu::InstructionSet;

template <class R, int Lanes>
struct VectorOf {
  using Type [[gnu::vector_size(Lanes * sizeof(R))]] = R;
};
template <class R>
struct VectorOf<R, 1> {
  using Type = R;
};

// Every loop over registers must go, or their array stays in memory.
#define MATSTACK_EACH_REGISTER(k) _Pragma("GCC unroll 16") for (int k = 0; k < Count; ++k)

/// A row of a panel is `Count` vectors. The last one ends with the row, and so may overlap the one
/// before it: both then compute the same values, and no width needs masks or a scalar tail.
///
/// Vectors are passed by reference, since this is compiled before its instruction set is known.
template <class R, bool IsComplex, int Lanes, int Count>
struct Kernels {
  using Vector = typename VectorOf<R, Lanes>::Type;
  static constexpr int kParts = IsComplex ? 2 : 1;

  struct Row {
    Vector vectors[Count];
  };

  static std::int64_t position(int k, std::int64_t width) {
    return k > 0 && k == Count - 1 ? width - Lanes : k * Lanes;
  }

  static void load(Row& row, const R* from, std::int64_t width) {
    MATSTACK_EACH_REGISTER(k) {
      Vector vector;
      std::memcpy(&vector, from + position(k, width), sizeof(Vector));
      row.vectors[k] = vector;
    }
  }

  static void store(const Row& row, R* to, std::int64_t width) {
    MATSTACK_EACH_REGISTER(k) {
      const Vector vector = row.vectors[k];
      std::memcpy(to + position(k, width), &vector, sizeof(Vector));
    }
  }

  static void add_multiple(Row& sum, R factor, const Row& row) {
    MATSTACK_EACH_REGISTER(k) sum.vectors[k] += factor * row.vectors[k];
  }

  template <int... Lane>
  static void times_i(Vector& pairs, std::integer_sequence<int, Lane...> /*lanes*/) {
    pairs =
        __builtin_shufflevector(-pairs, pairs, (Lane % 2 == 0 ? Lane + 1 : Lanes + Lane - 1)...);
  }

  /// Multiplies complex elements by i, or by -i.
  static void turn(Row& row, bool conjugate) {
    MATSTACK_EACH_REGISTER(k) {
      times_i(row.vectors[k], std::make_integer_sequence<int, Lanes>{});
      if (conjugate) row.vectors[k] = -row.vectors[k];
    }
  }

  /// The real and the imaginary parts of the values each have a sum of their own.
  struct Sum {
    Row parts[kParts] = {};

    void add_entry(const Panel<R>& panel, std::int64_t at, std::int64_t dense_stride) {
      Row dense;
      load(dense, panel.dense + panel.columns[at] * dense_stride, panel.width);
      add_multiple(parts[0], panel.values[kParts * at], dense);
      if constexpr (IsComplex) add_multiple(parts[1], panel.values[2 * at + 1], dense);
    }
  };

  static void gather_rows(const Panel<R>& panel, std::int64_t dense_stride) {
    for (std::int64_t i = 0; i < panel.rows; ++i) {
      Sum sum;
      std::int64_t at = panel.starts[i];
      const std::int64_t end = panel.ends[i];
      if constexpr (Count == 1) {
        // A single sum would wait for each addition in turn.
        Sum odd;
        for (; at + 1 < end; at += 2) {
          sum.add_entry(panel, at, dense_stride);
          odd.add_entry(panel, at + 1, dense_stride);
        }
        if (at < end) sum.add_entry(panel, at, dense_stride);
        add_multiple(sum.parts[0], 1, odd.parts[0]);
        if constexpr (IsComplex) add_multiple(sum.parts[1], 1, odd.parts[1]);
      } else {
        for (; at < end; ++at) sum.add_entry(panel, at, dense_stride);
      }
      if constexpr (IsComplex) {
        turn(sum.parts[1], panel.conjugate);
        add_multiple(sum.parts[0], 1, sum.parts[1]);
      }
      store(sum.parts[0], panel.product + i * panel.product_stride, panel.width);
    }
  }

  static void scatter_rows(const Panel<R>& panel, std::int64_t product_stride) {
    for (std::int64_t i = 0; i < panel.rows; ++i) {
      Row dense;
      load(dense, panel.dense + i * panel.dense_stride, panel.width);
      Row turned = dense;
      if constexpr (IsComplex) turn(turned, panel.conjugate);
      const std::int64_t end = panel.ends[i];
      for (std::int64_t at = panel.starts[i]; at < end; ++at) {
        R* const target = panel.product + panel.columns[at] * product_stride;
        Row sum;
        load(sum, target, panel.width);
        add_multiple(sum, panel.values[kParts * at], dense);
        if constexpr (IsComplex) add_multiple(sum, panel.values[2 * at + 1], turned);
        store(sum, target, panel.width);
      }
    }
  }

  template <bool Transpose>
  static void run(const Panel<R>& given) {
    // The stores could alias the caller's panel, but not a copy.
    const Panel<R> panel = given;
    constexpr auto rows = Transpose ? scatter_rows : gather_rows;
    const std::int64_t stride = Transpose ? panel.product_stride : panel.dense_stride;
    // A constant stride saves a contiguous vector one instruction of five.
    if (Lanes * Count == kParts && stride == kParts) return rows(panel, kParts);
    rows(panel, stride);
  }

  template <bool Transpose>
  [[gnu::flatten]] static void baseline(const Panel<R>& panel) {
    run<Transpose>(panel);
  }
#if defined(__x86_64__)
  template <bool Transpose>
  [[gnu::target("avx2,fma"), gnu::flatten]] static void avx2(const Panel<R>& panel) {
    run<Transpose>(panel);
  }
  template <bool Transpose>
  [[gnu::target("avx2,fma,avx512f,avx512dq"), gnu::flatten]] static void avx512(
      const Panel<R>& panel) {
    run<Transpose>(panel);
  }
#endif

  template <InstructionSet Set>
  static PanelKernel<R> kernel(bool transpose, std::int64_t remaining) {
    const std::int64_t width = std::min<std::int64_t>(Lanes * Count, remaining);
#if defined(__x86_64__)
    if constexpr (sizeof(Vector) == 64) {
      return {transpose ? avx512<true> : avx512<false>, width};
    } else if constexpr (Set != InstructionSet::baseline) {
      return {transpose ? avx2<true> : avx2<false>, width};
    } else
#endif
    {
      return {transpose ? baseline<true> : baseline<false>, width};
    }
  }
};

#undef MATSTACK_EACH_REGISTER

/// Takes the widest vector that a row fills.
template <class R, bool IsComplex, InstructionSet Set,
          int Lanes = cpu::vector_bytes(Set) / sizeof(R)>
PanelKernel<R> choose(bool transpose, std::int64_t width, std::int64_t remaining) {
  if constexpr (Lanes > (IsComplex ? 2 : 1)) {
    if (width < Lanes) return choose<R, IsComplex, Set, Lanes / 2>(transpose, width, remaining);
  }
  const auto of = [&]<int Count>(std::integral_constant<int, Count>) {
    return Kernels<R, IsComplex, Lanes, Count>::template kernel<Set>(transpose, remaining);
  };
  const std::int64_t vectors = (remaining + Lanes - 1) / Lanes;
  if constexpr (Lanes * sizeof(R) == cpu::vector_bytes(Set)) {
    // A last vector is never left alone, since it may need a neighbour to overlap.
    if constexpr (!IsComplex || Set == InstructionSet::avx512) {
      if (vectors == 8 || vectors > 9) return of(std::integral_constant<int, 8>{});
    }
    if (vectors == 4 || vectors > 5) return of(std::integral_constant<int, 4>{});
    if (vectors > 2) return of(std::integral_constant<int, 3>{});
  }
  if (vectors == 2) return of(std::integral_constant<int, 2>{});
  return of(std::integral_constant<int, 1>{});
}

template <class R, InstructionSet Set>
PanelKernel<R> choose(bool is_complex, bool transpose, std::int64_t width, std::int64_t remaining) {
  return is_complex ? choose<R, true, Set>(transpose, width, remaining)
                    : choose<R, false, Set>(transpose, width, remaining);
}

}  // namespace

template <class R>
PanelKernel<R> next_panel_kernel(bool is_complex, bool transpose, std::int64_t width,
                                 std::int64_t remaining) {
#if defined(__x86_64__)
  const InstructionSet set = cpu::active_instruction_set();
  if (set == InstructionSet::avx512) {
    return choose<R, InstructionSet::avx512>(is_complex, transpose, width, remaining);
  }
  if (set == InstructionSet::avx2) {
    return choose<R, InstructionSet::avx2>(is_complex, transpose, width, remaining);
  }
#endif
  return choose<R, InstructionSet::baseline>(is_complex, transpose, width, remaining);
}

template PanelKernel<float> next_panel_kernel(bool, bool, std::int64_t, std::int64_t);
template PanelKernel<double> next_panel_kernel(bool, bool, std::int64_t, std::int64_t);

}  // namespace matstack::detail::toolkit
