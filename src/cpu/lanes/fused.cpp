// The interpreter's routines, on packs.
#include "cpu/fused/routines.h"
#include "cpu/lanes/dense_packing.h"
#include "cpu/lanes/elementary.h"
#include "cpu/lanes/pack_team.h"
#include "cpu/lanes/this_set.h"
#include "fusion/device/quick.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace {

using cpu::fused::Routines;
using fusion::Map;

template <class S>
struct Interpreted {
  using V = Pack<S>;
  using F = Elementary<S>;
  using Indices = Native<std::int32_t, 4 * V::kLanes>;

  MATSTACK_INLINE static V& at(char* workspace, int offset) {
    return *reinterpret_cast<V*>(workspace + offset);
  }
  MATSTACK_INLINE static V truth(MaskOf<V> mask) { return select(mask, V(1), V(0)); }

  template <class Function>
  MATSTACK_INLINE static V by_lane(V x, V y, Function function) {
    for (int lane = 0; lane < V::kLanes; ++lane) x.native[lane] = function(x[lane], y[lane]);
    return x;
  }

  MATSTACK_INLINE static V to_index(V x) {
    const V held = select((x > V(-1)) & (x < V(1 << 20)), x, V(-1));
    store_unaligned(&x.native, __builtin_convertvector(held.native, Indices));
    return x;
  }

  template <Map Function>
  MATSTACK_INLINE static V apply(V x, V y, V z) {
    constexpr bool kSingle = sizeof(S) == 4;
    switch (Function) {
      // clang-format off
      case Map::copy: return x;
      case Map::to_index: return to_index(x);
      case Map::negative: return -x;
      case Map::abs: return abs(x);
      case Map::sqrt: return sqrt(x);
      case Map::floor: return F::floor(x);
      case Map::ceil: return -F::floor(-x);
      case Map::trunc: return F::copysign(F::floor(abs(x)), x);
      case Map::round: return F::round(x);
      case Map::exp: return F::exp(x);
      case Map::expm1: return F::expm1(x);
      case Map::log: return F::log(x);
      case Map::log1p: return F::log1p(x);
      case Map::log2: return F::log(x, 1, 1.44269504088896340736);
      case Map::log10: return F::log(x, 0.301029995663981195214, 0.434294481903251827651);
      case Map::sin: return F::sin(x, 0);
      case Map::cos: return F::sin(x, 1);
      case Map::tan: return F::sin(x, 0) / F::sin(x, 1);
      case Map::asin: return F::atan2(x, sqrt((V(1) - x) * (V(1) + x)));
      case Map::acos: return F::atan2(sqrt((V(1) - x) * (V(1) + x)), x);
      case Map::atan: return F::atan2(x, V(1));
      case Map::sinh: return F::sinh(x);
      case Map::cosh: return F::cosh(x);
      case Map::tanh: return F::tanh(x);
      case Map::asinh: return F::asinh(x);
      case Map::acosh: return F::acosh(x);
      case Map::atanh: return F::atanh(x);
      case Map::add: return x + y;
      case Map::subtract: return x - y;
      case Map::multiply: return x * y;
      case Map::divide: return x / y;
      case Map::maximum: return select(is_nan(y), y, max(x, y));
      case Map::minimum: return select(is_nan(y), y, min(x, y));
      case Map::equal: return truth(x == y);
      case Map::not_equal: return truth(!(x == y));
      case Map::less: return truth(x < y);
      case Map::less_equal: return truth((x < y) | (x == y));
      case Map::copysign: return F::copysign(x, y);
      case Map::hypot: return F::hypot(x, y);
      case Map::atan2: return F::atan2(x, y);
      case Map::where: return select(is_zero(x), z, y);
      case Map::first_failure: return select(is_zero(x) & !is_zero(y), y + z, x);
      // clang-format on
      case Map::pow:
        return by_lane(x, y, [](S a, S b) -> S {
          return kSingle ? __builtin_powf(a, b) : __builtin_pow(a, b);
        });
      case Map::fmod:
        return by_lane(x, y, [](S a, S b) -> S { return __builtin_fmod(a, b); });
      case Map::nextafter:
        return by_lane(x, y, [](S a, S b) -> S {
          return kSingle ? __builtin_nextafterf(a, b) : __builtin_nextafter(a, b);
        });
    }
    return x;
  }

  template <Map Function, int Arity>
  static void map(const int* code, char* workspace) {
    const int* const end = code + 1 + code[0] * (Arity + 1);
    for (++code; code != end; code += Arity + 1) {
      at(workspace, code[0]) =
          apply<Function>(at(workspace, code[1]), at(workspace, code[Arity > 1 ? 2 : 1]),
                          at(workspace, code[Arity]));
    }
  }

  /// A row has two elements or more, and two chains of them overlap in the pipeline.
  template <Map Function>
  static void reduce(const int* code, char* workspace) {
    const int length = code[1];
    const int* row = code + 2;
    for (int rows = code[0]; rows > 0; --rows, row += length + 1) {
      V even = at(workspace, row[1]);
      V odd = at(workspace, row[2]);
      for (int k = 3; k < length; k += 2) {
        even = apply<Function>(even, at(workspace, row[k]), even);
        odd = apply<Function>(odd, at(workspace, row[k + 1]), odd);
      }
      if (length % 2 == 1) even = apply<Function>(even, at(workspace, row[length]), even);
      at(workspace, row[0]) = apply<Function>(even, odd, even);
    }
  }

  /// GCC would load a number again for each product that it is in, and loads are the bound.
  template <bool IsReused>
  MATSTACK_INLINE static V held(V x) {
#if defined(__AVX2__)
    if constexpr (IsReused) asm("" : "+v"(x.native));
#endif
    return x;
  }

  template <int Rows, int Cols>
  static void product(const int* code, char* workspace) {
    V sums[Rows][Cols];
    const auto for_each_sum = [&](auto use) __attribute__((always_inline)) {
      MATSTACK_UNROLL
      for (int i = 0; i < Rows; ++i) {
        MATSTACK_UNROLL
        for (int j = 0; j < Cols; ++j) use(sums[i][j], i, j);
      }
    };
    const auto negate = [](V& sum, int, int) { sum = -sum; };
    for_each_sum([](V& sum, int, int) { sum = V(0); });
    for (int terms = *code++; terms > 0; --terms, code += 8) {
      if (code[0] != 0) for_each_sum(negate);
      char* a = workspace + code[2];
      char* b = workspace + code[5];
      const std::ptrdiff_t a_stride = code[3];
      const std::ptrdiff_t b_stride = code[6];
      const std::ptrdiff_t a_step = code[4];
      const std::ptrdiff_t b_step = code[7];
      const auto add_next = [&](V(&to)[Rows][Cols]) __attribute__((always_inline)) {
        V row[Cols];
        MATSTACK_UNROLL
        for (int j = 0; j < Cols; ++j) row[j] = held<(Rows > 1)>(at(b + j * b_stride, 0));
        MATSTACK_UNROLL
        for (int i = 0; i < Rows; ++i) {
          const V factor = held<(Cols > 1)>(at(a + i * a_stride, 0));
          MATSTACK_UNROLL
          for (int j = 0; j < Cols; ++j) to[i][j] = to[i][j] + factor * row[j];
        }
        a += a_step;
        b += b_step;
      };
      int depth = code[1];
      if constexpr (Rows * Cols <= cpu::fused::kMostSplitSums) {
        V others[Rows][Cols];
        for_each_sum([&](V&, int i, int j) { others[i][j] = V(0); });
        for (; depth > 1; depth -= 2) {
          add_next(sums);
          add_next(others);
        }
        if (depth > 0) add_next(sums);
        for_each_sum([&](V& sum, int i, int j) { sum = sum + others[i][j]; });
      } else {
        do {
          add_next(sums);
        } while (--depth > 0);
      }
    }
    if (code[0] != 0) for_each_sum(negate);
    if (code[4] != 0) {
      const V sign = index_lane<V>(code[4]);
      char* const addend = workspace + code[5];
      const std::ptrdiff_t down = code[6];
      const std::ptrdiff_t across = code[7];
      for_each_sum(
          [&](V& sum, int i, int j) { sum = sum + sign * at(addend + i * down + j * across, 0); });
    }
    char* const result = workspace + code[1];
    const std::ptrdiff_t down = code[2];
    const std::ptrdiff_t across = code[3];
    for_each_sum([&](V& sum, int i, int j) { at(result + i * down + j * across, 0) = sum; });
  }

  template <class T>
  MATSTACK_INLINE static Numbers<T> numbers(const int* code, char* workspace) {
    return {&at(workspace, code[0]), code[1], code[2], code[3]};
  }

  template <class T, int N>
  static bool solve(const int* code, char* workspace) {
    QuickCholesky<T, N> cholesky(numbers<T>(code, workspace));
    const Numbers<T> b = numbers<T>(code + 4, workspace);
    const Numbers<T> x = numbers<T>(code + 8, workspace);
    for (int j = 0, cols = code[12]; j < cols; ++j) cholesky.solve(b, x, j);
    at(workspace, code[13]) = truth(!cholesky.is_sound());
    return any(!cholesky.is_sound());
  }

  static bool polar(const int* code, char* workspace) {
    const Numbers<V> a = numbers<V>(code, workspace);
    const QuickPolar<V> factors(a, code[12] != 0);
    factors.store_u(numbers<V>(code + 4, workspace));
    if (code[13] != 0) factors.store_p(a, numbers<V>(code + 8, workspace));
    at(workspace, code[14]) = truth(!factors.is_sound());
    return any(!factors.is_sound());
  }

  static void accumulate(void* sums, const void* packs, int count, int lanes) {
    const auto counts = V::lane_numbers() < index_lane<V>(lanes);
    for (int i = 0; i < count; ++i) {
      V& sum = static_cast<V*>(sums)[i];
      sum = sum + select(counts, static_cast<const V*>(packs)[i], V(0));
    }
  }

  static bool any_lane_of(const void* pack) { return any(!is_zero(*static_cast<const V*>(pack))); }

  static void from_indices(const int* code, char* workspace) {
    V* const packs = &at(workspace, code[0]);
    for (int i = 0; i < code[1]; ++i) {
      packs[i] = __builtin_convertvector(load_unaligned<Indices>(&packs[i].native), Native<S>);
    }
  }

  template <class T>
  MATSTACK_INLINE static Tile<T> tile_for(const Operand& operand, char* data) {
    const auto cols = static_cast<int>(operand.cols);
    return {reinterpret_cast<T*>(data), static_cast<int>(operand.rows), cols, cols, 1};
  }
  template <class T>
  static void load(const Grid& grid, std::int64_t first, const Operand& from, char* tile) {
    PackTeam(grid, first).load(tile_for<T>(from, tile), from);
  }
  template <class T>
  static void store(const Grid& grid, std::int64_t first, const Operand& to, char* tile) {
    PackTeam(grid, first).store(to, tile_for<T>(to, tile));
  }

  template <Map Function>
  static void add_reduction(Routines& all) {
    all.reductions[static_cast<int>(Function)] = reduce<Function>;
  }

  template <int... I>
  static void add_products(Routines& all, std::integer_sequence<int, I...> /*tiles*/) {
    constexpr int kCols = cpu::fused::kMostTileCols;
    ((all.products[I / kCols][I % kCols] = product<I / kCols + 1, I % kCols + 1>), ...);
  }

  template <class T, int... I>
  static void add_solves(Routines& all, std::integer_sequence<int, I...> /*orders*/) {
    static_assert(sizeof...(I) <= cpu::fused::kQuickOrders);
    ((all.solves[kIsComplex<T>][I] = solve<T, I + 1>), ...);
  }

  static Routines all() {
    Routines all{};
    all.lanes = V::kLanes;
#define MATSTACK_ADD_MAP(name, arity, expression) \
  all.maps[static_cast<int>(Map::name)] = map<Map::name, arity>;
    MATSTACK_FOR_EACH_MAP(MATSTACK_ADD_MAP)
#undef MATSTACK_ADD_MAP
    add_reduction<Map::add>(all);
    add_reduction<Map::multiply>(all);
    add_reduction<Map::maximum>(all);
    add_reduction<Map::minimum>(all);
    constexpr int kTiles = cpu::fused::kMostTileRows * cpu::fused::kMostTileCols;
    add_products(all, std::make_integer_sequence<int, kTiles>{});
    add_solves<V>(all, std::make_integer_sequence<int, kMostQuickOrder>{});
    add_solves<Complex<V>>(all, std::make_integer_sequence<int, kMostQuickComplexOrder>{});
    all.polar = polar;
    all.accumulate = accumulate;
    all.any = any_lane_of;
    all.from_indices = from_indices;
    all.loads[0] = load<V>;
    all.loads[1] = load<Complex<V>>;
    all.stores[0] = store<V>;
    all.stores[1] = store<Complex<V>>;
    all.dense_load = DensePacker<S>::pack;
    all.dense_store = DensePacker<S>::unpack;
    return all;
  }
};

}  // namespace
}  // namespace MATSTACK_TARGET

namespace cpu::fused {

template <>
Routines routines<kThisSet>(DType precision) {
  return precision == DType::float32 ? Interpreted<float>::all() : Interpreted<double>::all();
}

}  // namespace cpu::fused
}  // namespace matstack::detail
