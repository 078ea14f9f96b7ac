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

/// A narrow product reads entries faster than the processor's own prefetching brings them.
constexpr std::int64_t kEntriesAhead = 384;
constexpr std::int64_t kRowsAhead = 4;
/// Longer rows of the dense matrices are streamed whole, and shorter ones go by panels.
constexpr std::size_t kLongRowBytes = 512;

/// The element may lie beyond the array, where a pointer may not go.
template <class T>
void prefetch(const T* array, std::int64_t index) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(array) + index * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

enum class Loop : std::uint8_t { gather, scatter, gather_long, scatter_long };

// Every loop over registers must go, or their array stays in memory.
#define MATSTACK_FOR_EACH_K _Pragma("GCC unroll 16") for (int k = 0; k < Count; ++k)

/// A row of a panel is `Count` vectors. The last one ends with the row, and so may overlap the one
/// before it: both then compute the same values, and no width needs masks or a scalar tail.
///
/// Vectors are passed by reference, since this is compiled before its instruction set is known.
template <class R, bool IsComplex, int Lanes, int Count>
struct Kernels {
  using Vector = typename VectorOf<R, Lanes>::Type;
  static constexpr int kParts = IsComplex ? 2 : 1;
  static constexpr bool kIsOneColumn = Lanes * Count == kParts;

  struct Row {
    Vector vectors[Count];
  };

  static std::int64_t position(int k, std::int64_t width) {
    return Count > 1 && k + 1 == Count ? width - Lanes : k * Lanes;
  }

  static void load(Row& row, const R* from, std::int64_t width) {
    MATSTACK_FOR_EACH_K {
      Vector vector;
      std::memcpy(&vector, from + position(k, width), sizeof(Vector));
      row.vectors[k] = vector;
    }
  }

  static void store(const Row& row, R* to, std::int64_t width) {
    MATSTACK_FOR_EACH_K {
      const Vector vector = row.vectors[k];
      std::memcpy(to + position(k, width), &vector, sizeof(Vector));
    }
  }

  static void add_multiple(Row& sum, R factor, const Row& row) {
    MATSTACK_FOR_EACH_K sum.vectors[k] += factor * row.vectors[k];
  }

  template <int... Lane>
  static void times_i(Vector& pairs, std::integer_sequence<int, Lane...> /*lanes*/) {
    pairs =
        __builtin_shufflevector(-pairs, pairs, (Lane % 2 == 0 ? Lane + 1 : Lanes + Lane - 1)...);
  }

  /// Multiplies complex elements by i, or by -i.
  static void turn(Row& row, bool conjugate) {
    MATSTACK_FOR_EACH_K {
      times_i(row.vectors[k], std::make_integer_sequence<int, Lanes>{});
      if (conjugate) row.vectors[k] = -row.vectors[k];
    }
  }

  /// Calls `take(at, parity)` for the entries of row i. The unrolled loop has an exit after each
  /// entry, not a second loop for the rest, so that a row's end costs one wrong guess at most.
  template <class Take>
  static void each_entry(const Panel<R>& panel, std::int64_t i, const Take& take) {
    constexpr int kInCacheLine = 64 / std::max(sizeof(std::int64_t), kParts * sizeof(R));
    constexpr int kUnroll = kIsOneColumn ? kInCacheLine : Count == 1 ? 2 : 1;
    std::int64_t at = panel.starts[i];
    for (std::int64_t left = panel.ends[i] - at;; left -= kUnroll, at += kUnroll) {
      if constexpr (Count == 1) {
        prefetch(panel.columns, at + kEntriesAhead);
        prefetch(panel.values, kParts * (at + kEntriesAhead));
      }
#pragma GCC unroll 8
      for (int k = 0; k < kUnroll; ++k) {
        if (left == k) return;
        take(at + k, k % 2);
      }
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
      // With one vector to a row, a single sum would wait for each addition in turn.
      Sum odd;
      each_entry(panel, i, [&](std::int64_t at, int parity) {
        if (parity == 0) {
          sum.add_entry(panel, at, dense_stride);
        } else {
          odd.add_entry(panel, at, dense_stride);
        }
      });
      if constexpr (Count == 1) {
        add_multiple(sum.parts[0], 1, odd.parts[0]);
        if constexpr (IsComplex) add_multiple(sum.parts[1], 1, odd.parts[1]);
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
      if constexpr (Count > 1) {
        MATSTACK_FOR_EACH_K
        prefetch(panel.dense, (i + kRowsAhead) * panel.dense_stride + k * Lanes);
      }
      Row turned = dense;
      if constexpr (IsComplex) turn(turned, panel.conjugate);
      each_entry(panel, i, [&](std::int64_t at, int /*parity*/) {
        R* const target = panel.product + panel.columns[at] * product_stride;
        Row sum;
        load(sum, target, panel.width);
        add_multiple(sum, panel.values[kParts * at], dense);
        if constexpr (IsComplex) add_multiple(sum, panel.values[2 * at + 1], turned);
        store(sum, target, panel.width);
      });
    }
  }

  /// For rows too long for the registers. Panel after panel would leave gaps, which defeat the
  /// processor's prefetching, so this finishes each row in turn.
  static void gather_long_rows(const Panel<R>& panel) {
    constexpr int kStep = Lanes * Count;
    Panel<R> piece = panel;
    piece.rows = 1;
    piece.width = kStep;
    for (std::int64_t i = 0; i < panel.rows; ++i, ++piece.starts, ++piece.ends) {
      for (std::int64_t done = 0; done < panel.width; done += kStep) {
        const std::int64_t j = std::min(done, panel.width - kStep);
        piece.dense = panel.dense + j;
        piece.product = panel.product + i * panel.product_stride + j;
        gather_rows(piece, panel.dense_stride);
      }
    }
  }

  /// Also for long rows. Each is streamed whole, while the next is prefetched.
  static void scatter_long_rows(const Panel<R>& panel) {
    constexpr int kStep = Lanes * Count;
    const std::int64_t last = panel.width - kStep;
    for (std::int64_t i = 0; i < panel.rows; ++i) {
      const R* const source = panel.dense + i * panel.dense_stride;
      const std::int64_t end = panel.ends[i];
      for (std::int64_t at = panel.starts[i]; at < end; ++at) {
        R* const target = panel.product + panel.columns[at] * panel.product_stride;
        const std::int64_t next = panel.columns[std::min(at + 1, end - 1)] * panel.product_stride;
        const R re = panel.values[kParts * at];
        const R im = panel.values[kParts * at + kParts - 1];
        const auto updated = [&](Row& sum, std::int64_t j) {
          Row dense;
          prefetch(panel.product, next + j);
          prefetch(source, kRowsAhead * panel.dense_stride + j);
          load(dense, source + j, kStep);
          load(sum, target + j, kStep);
          add_multiple(sum, re, dense);
          if constexpr (IsComplex) {
            turn(dense, panel.conjugate);
            add_multiple(sum, im, dense);
          }
        };
        Row tail;
        updated(tail, last);
#pragma GCC unroll 2
        for (std::int64_t j = 0; j < last; j += kStep) {
          Row sum;
          updated(sum, j);
          store(sum, target + j, kStep);
        }
        store(tail, target + last, kStep);
      }
    }
  }

  template <Loop Which>
  static void run(const Panel<R>& given) {
    // The stores could alias the caller's panel, but not a copy.
    const Panel<R> panel = given;
    if constexpr (Which == Loop::gather_long) {
      gather_long_rows(panel);
    } else if constexpr (Which == Loop::scatter_long) {
      scatter_long_rows(panel);
    } else {
      constexpr auto rows = Which == Loop::scatter ? scatter_rows : gather_rows;
      const std::int64_t stride =
          Which == Loop::scatter ? panel.product_stride : panel.dense_stride;
      // A constant stride saves a contiguous vector a multiplication for each entry.
      if (kIsOneColumn && stride == kParts) return rows(panel, kParts);
      rows(panel, stride);
    }
  }

  template <Loop Which>
  [[gnu::flatten]] static void baseline(const Panel<R>& panel) {
    run<Which>(panel);
  }
#if defined(__x86_64__)
  template <Loop Which>
  [[gnu::target("avx2,fma"), gnu::flatten]] static void avx2(const Panel<R>& panel) {
    run<Which>(panel);
  }
  template <Loop Which>
  [[gnu::target("avx2,fma,avx512f,avx512dq"), gnu::flatten]] static void avx512(
      const Panel<R>& panel) {
    run<Which>(panel);
  }
#endif

  template <InstructionSet Set, Loop Which>
  static constexpr auto built_for() {
#if defined(__x86_64__)
    if constexpr (sizeof(Vector) == 64) {
      return &avx512<Which>;
    } else if constexpr (Set != InstructionSet::baseline) {
      return &avx2<Which>;
    } else
#endif
    {
      return &baseline<Which>;
    }
  }

  template <InstructionSet Set>
  static PanelKernel<R> kernel(bool transpose, std::int64_t remaining) {
    return {transpose ? built_for<Set, Loop::scatter>() : built_for<Set, Loop::gather>(),
            std::min<std::int64_t>(Lanes * Count, remaining)};
  }
};

#undef MATSTACK_FOR_EACH_K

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
    if (width * sizeof(R) > kLongRowBytes) {
      using Piece = Kernels<R, IsComplex, Lanes, 4>;
      using CacheLine = Kernels<R, IsComplex, Lanes, 64 / sizeof(R) / Lanes>;
      return {transpose ? CacheLine::template built_for<Set, Loop::scatter_long>()
                        : Piece::template built_for<Set, Loop::gather_long>(),
              width};
    }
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
