// Every way to reduce a line. A reducer turns each pair of elements into a state with `lift`, joins
// states in any order with `combine`, beginning from `start`, and ends with `finish`.
//
// One that vectorises badly may name a quick `Prefilter`. The CPU runs that over a block first, and
// is done with the block if `absorb` can make use of the prefilter's state.
#pragma once

#include <variant>

#include "toolkit/functions/arithmetic.h"

namespace matstack::detail::toolkit {

template <class T>
using Total = std::conditional_t<(kKind<T> & kFloating) != 0, T, std::int64_t>;

/// For a state that is a sum.
struct Summing {
  template <class T>
  MATSTACK_INLINE auto start() const {
    return constant<Wide<T>>(0);
  }
  template <class State>
  MATSTACK_INLINE State combine(State x, State y) const {
    return Add{}(x, y);
  }
  template <class T>
  MATSTACK_INLINE Total<T> finish(Wide<T> sum) const {
    return convert<Total<T>>(sum);
  }
};

struct Sum : Summing {
  static constexpr Kinds kKinds = kAnyKind;
  static constexpr int kInputs = 1;

  template <class T>
  MATSTACK_INLINE Wide<T> lift(T x, T, std::int64_t) const {
    return convert<Wide<T>>(x);
  }
};

struct Mean : Sum {
  static constexpr Kinds kKinds = kFloating;
  double count = 1;

  template <class T>
  MATSTACK_INLINE T finish(Wide<T> sum) const {
    return convert<T>(sum / count);
  }
};

struct Product : Sum {
  template <class T>
  MATSTACK_INLINE auto start() const {
    return constant<Wide<T>>(1);
  }
  template <class State>
  MATSTACK_INLINE State combine(State x, State y) const {
    return Multiply{}(x, y);
  }
};

struct Dot : Summing {
  static constexpr Kinds kKinds = kNumeric;
  static constexpr int kInputs = 2;

  template <class T>
  MATSTACK_INLINE Wide<T> lift(T x, T y, std::int64_t) const {
    return Multiply{}(convert<Wide<T>>(conj(x)), convert<Wide<T>>(y));
  }
};

template <bool Greatest>
struct Extreme {
  static constexpr Kinds kKinds = kOrdered;
  static constexpr int kInputs = 1;

  template <class T>
  MATSTACK_INLINE T start() const {
    using Range = std::numeric_limits<T>;
    if constexpr (kKind<T> == kReal) {
      return Greatest ? -Range::infinity() : Range::infinity();
    } else {
      return Greatest ? Range::min() : Range::max();
    }
  }
  template <class T>
  MATSTACK_INLINE T lift(T x, T, std::int64_t) const {
    return x;
  }
  template <class T>
  MATSTACK_INLINE T combine(T x, T y) const {
    return Greatest ? Maximum{}(x, y) : Minimum{}(x, y);
  }
  template <class T>
  MATSTACK_INLINE T finish(T x) const {
    return x;
  }
};

template <class T>
struct Placed {
  T value;
  std::int64_t position;
};

template <bool Greatest>
struct PositionOfExtreme {
  static constexpr Kinds kKinds = kOrdered;
  static constexpr int kInputs = 1;
  static constexpr std::int64_t kNowhere = std::numeric_limits<std::int64_t>::max();
  using Prefilter = Extreme<Greatest>;

  template <class T>
  MATSTACK_INLINE static bool beats(T x, T y) {
    return y == y && !(Greatest ? x <= y : x >= y);
  }

  template <class T>
  MATSTACK_INLINE Placed<T> start() const {
    return {Prefilter{}.template start<T>(), kNowhere};
  }
  template <class T>
  MATSTACK_INLINE Placed<T> lift(T x, T, std::int64_t position) const {
    return {x, position};
  }
  template <class T>
  MATSTACK_INLINE Placed<T> combine(Placed<T> x, Placed<T> y) const {
    const bool second =
        y.position < x.position ? !beats(x.value, y.value) : beats(y.value, x.value);
    return {second ? y.value : x.value, second ? y.position : x.position};
  }
  template <class T>
  bool absorb(Placed<T>& earlier, T extreme, const T* block, std::int64_t position) const {
    if (earlier.position == kNowhere || beats(extreme, earlier.value)) {
      int first = 0;
      while (block[first] != extreme && block[first] == block[first]) ++first;
      earlier = {extreme, position + first};
    }
    return true;
  }
  template <class T>
  MATSTACK_INLINE std::int64_t finish(Placed<T> x) const {
    return x.position;
  }
};

/// For the reducers of x - y. A norm is the distance from 0.
struct OfDifferences : Summing {
  static constexpr Kinds kKinds = kFloating;
  static constexpr int kInputs = 2;

  template <class T>
  MATSTACK_INLINE static Wide<T> difference(T x, T y) {
    return convert<Wide<T>>(x) - convert<Wide<T>>(y);
  }
  template <class T>
  MATSTACK_INLINE static double distance(T x, T y) {
    if constexpr (std::is_same_v<T, Complex<float>>) {
      return math::sqrt(abs2(difference(x, y)));
    } else {
      return magnitude(difference(x, y));
    }
  }

  template <class T>
  MATSTACK_INLINE double start() const {
    return 0;
  }
  template <class T>
  MATSTACK_INLINE double lift(T x, T y, std::int64_t) const {
    return distance(x, y);
  }
  template <class T>
  MATSTACK_INLINE RealOf<T> finish(double total) const {
    return static_cast<RealOf<T>>(total);
  }
};

struct SumOfDistances : OfDifferences {};

struct GreatestDistance : OfDifferences {
  MATSTACK_INLINE double combine(double x, double y) const { return Maximum{}(x, y); }
};

/// Unscaled, which is safe for any float32.
struct SumOfSquares : OfDifferences {
  template <class T>
  MATSTACK_INLINE double lift(T x, T y, std::int64_t) const {
    return abs2(difference(x, y));
  }
  template <class T>
  MATSTACK_INLINE RealOf<T> finish(double total) const {
    return static_cast<RealOf<T>>(math::sqrt(total));
  }
};

/// y is an estimate of the mean, whose error the sum of the differences then takes out.
struct Variance : OfDifferences {
  template <class W>
  struct State {
    W sum;
    W squares;
  };
  double count = 1;
  double divisor = 1;

  template <class T>
  MATSTACK_INLINE State<Wide<T>> start() const {
    return {constant<Wide<T>>(0), constant<Wide<T>>(0)};
  }
  template <class T>
  MATSTACK_INLINE State<Wide<T>> lift(T x, T y, std::int64_t) const {
    const Wide<T> gap = difference(x, y);
    // Each part is squared in its own place, which keeps a vector's lanes apart.
    if constexpr (kIsComplex<T>) {
      return {gap, {gap.re * gap.re, gap.im * gap.im}};
    } else {
      return {gap, gap * gap};
    }
  }
  template <class W>
  MATSTACK_INLINE State<W> combine(State<W> x, State<W> y) const {
    return {x.sum + y.sum, x.squares + y.squares};
  }
  template <class T>
  MATSTACK_INLINE RealOf<T> finish(State<Wide<T>> x) const {
    const double squares = abs1(x.squares) - count * abs2(x.sum / count);
    return static_cast<RealOf<T>>(Maximum{}(0.0, squares) / divisor);
  }
};

/// Blue's method (1978), as in LAPACK's nrm2: huge and tiny numbers are scaled, and their squares
/// summed apart.
struct EuclideanDistance : OfDifferences {
  using Prefilter = SumOfSquares;
  struct State {
    double tiny, usual, huge;
  };
  static constexpr double kLimit = 0x1p450;
  static constexpr double kScale = 0x1p600;

  MATSTACK_INLINE static State squared(double part) {
    const double size = math::fabs(part);
    const double tiny = size < 1 / kLimit ? size * kScale : 0;
    const double huge = size > kLimit ? size : 0;
    const double usual = size < 1 / kLimit || size > kLimit ? 0 : size;
    return {tiny * tiny, usual * usual, abs2(huge * (1 / kScale))};
  }

  template <class T>
  MATSTACK_INLINE State start() const {
    return {0, 0, 0};
  }
  template <class T>
  MATSTACK_INLINE State lift(T x, T y, std::int64_t) const {
    const Wide<T> gap = difference(x, y);
    return kIsComplex<T> ? combine(squared(real(gap)), squared(imag(gap))) : squared(real(gap));
  }
  MATSTACK_INLINE State combine(State x, State y) const {
    return {x.tiny + y.tiny, x.usual + y.usual, x.huge + y.huge};
  }
  bool absorb(State& earlier, double squares, const void*, std::int64_t) const {
    const bool safe = squares > 1 / (kLimit * kLimit) && squares < kLimit * kLimit;
    if (safe) earlier.usual += squares;
    return safe;
  }
  template <class T>
  MATSTACK_INLINE RealOf<T> finish(State x) const {
    double total = math::sqrt(x.usual);
    if (x.huge > 0) {
      total = math::sqrt(x.huge + x.usual / kScale / kScale) * kScale;
    } else if (x.tiny > 0) {
      total = math::hypot(total, math::sqrt(x.tiny) / kScale);
    }
    return static_cast<RealOf<T>>(total);
  }
};

struct MinkowskiDistance : OfDifferences {
  /// The sum of the powers is sum·scale^p.
  struct State {
    double scale, sum;
  };
  double p = 2;

  template <class T>
  MATSTACK_INLINE State start() const {
    return {0, 0};
  }
  template <class T>
  MATSTACK_INLINE State lift(T x, T y, std::int64_t) const {
    return {distance(x, y), 1};
  }
  MATSTACK_HD State combine(State x, State y) const {
    const State large = x.scale < y.scale ? y : x;
    const State small = x.scale < y.scale ? x : y;
    const double ratio = x.scale == y.scale ? 1 : small.scale / large.scale;
    return {large.scale, large.sum + small.sum * math::pow(ratio, p)};
  }
  template <class T>
  MATSTACK_INLINE RealOf<T> finish(State x) const {
    // NOLINTNEXTLINE(misc-redundant-expression): it is false for NaN.
    const bool all_zero = x.scale == 0 && x.sum == x.sum;
    return static_cast<RealOf<T>>(all_zero ? 0 : x.scale * math::pow(x.sum, 1 / p));
  }
};

using Reducer = std::variant<Sum, Mean, Variance, Product, Dot, Extreme<false>, Extreme<true>,
                             PositionOfExtreme<false>, PositionOfExtreme<true>, SumOfDistances,
                             GreatestDistance, SumOfSquares, EuclideanDistance, MinkowskiDistance>;

/// A running sum has the type of its elements, so narrower integers are widened first.
struct RunningSum : Sum {
  static constexpr Kinds kKinds = kNumeric;
};
using Scanner = std::variant<RunningSum, Extreme<false>, Extreme<true>>;

template <class R, class T>
using StateOf = decltype(std::declval<R>().template start<T>());
template <class R, class T>
using FinishOf = decltype(std::declval<R>().template finish<T>(std::declval<StateOf<R, T>>()));

/// What a scanner carries along one line. It must be restarted before the first element.
template <class S, class T>
class RunningValue {
 public:
  MATSTACK_INLINE void restart() { state_ = S{}.template start<T>(); }

  MATSTACK_INLINE T advance(T x, std::int64_t key) {
    if (key != key_) restart();
    key_ = key;
    state_ = S{}.combine(state_, S{}.lift(x, x, 0));
    return convert<T>(state_);
  }

 private:
  StateOf<S, T> state_;
  std::int64_t key_ = 0;
};

}  // namespace matstack::detail::toolkit
