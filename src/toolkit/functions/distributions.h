// One draw from each distribution, whose parameters have been checked.
#pragma once

#include "toolkit/functions/philox.h"
#include "toolkit/functions/special.h"

namespace matstack::detail::toolkit {

/// Box and Muller's method (1958).
MATSTACK_HD inline double standard_normal(RandomStream& random) {
  const double radius = math::sqrt(-2 * math::log(random.next()));
  return radius * math::cos(2 * kPi * random.next());
}

/// Marsaglia and Tsang's method (2000).
MATSTACK_HD inline double standard_gamma(RandomStream& random, double concentration) {
  const bool small = concentration < 1;
  const double lowered = small ? math::pow(random.next(), 1 / concentration) : 1;
  const double d = concentration + (small ? 2.0 / 3 : -1.0 / 3);
  while (true) {
    const double x = standard_normal(random);
    const double root = 1 + x / (3 * math::sqrt(d));
    if (root <= 0) continue;
    const double v = root * root * root;
    if (math::log(random.next()) < x * x / 2 + d * (1 - v + math::log(v))) return d * v * lowered;
  }
}

/// Below this mean, counts are found by inversion.
inline constexpr double kLeastMeanToReject = 10;

/// `mass` is the probability of 0, and `ratio(k)` that of k over that of k - 1.
template <class Ratio>
MATSTACK_INLINE double count_by_inversion(RandomStream& random, double mass, Ratio ratio) {
  while (true) {
    double rest = random.next();
    for (double k = 0, term = mass; term > 0; term *= ratio(++k)) {
      if ((rest -= term) <= 0) return k;
    }
  }
}

/// Hörmann's transformed rejection (1993), with his names for the constants of the hat.
struct Hat {
  double a, b, centre, height, squeeze, most;

  template <class LogMass>
  MATSTACK_INLINE double draw(RandomStream& random, LogMass log_mass) const {
    while (true) {
      const double u = random.next() - 0.5;
      const double v = random.next();
      const double edge = 0.5 - math::fabs(u);
      const double k = math::floor((2 * a / edge + b) * u + centre);
      if (k < 0 || k > most) continue;
      if (edge >= 0.07 && v <= squeeze) return k;
      if (math::log(v * height / (a / (edge * edge) + b)) <= log_mass(k)) return k;
    }
  }
};

MATSTACK_HD inline double poisson_count(RandomStream& random, double rate) {
  if (rate < kLeastMeanToReject) {
    return count_by_inversion(random, math::exp(-rate), [=](double k) { return rate / k; });
  }
  const double b = 0.931 + 2.53 * math::sqrt(rate);
  const Hat hat{.a = -0.059 + 0.02483 * b,
                .b = b,
                .centre = rate + 0.43,
                .height = 1.1239 + 1.1328 / (b - 3.4),
                .squeeze = 0.9277 - 3.6224 / (b - 2),
                .most = Limits<double>::infinity};
  return hat.draw(random, [=](double k) { return k * math::log(rate) - rate - log_gamma(k + 1); });
}

/// For p up to 1/2.
MATSTACK_HD inline double binomial_count(RandomStream& random, double n, double p) {
  const double odds = p / (1 - p);
  if (n * p < kLeastMeanToReject) {
    return count_by_inversion(random, math::exp(n * math::log1p(-p)),
                              [=](double k) { return odds * (n - k + 1) / k; });
  }
  const double deviation = math::sqrt(n * p * (1 - p));
  const double b = 1.15 + 2.53 * deviation;
  const Hat hat{.a = -0.0873 + 0.0248 * b + 0.01 * p,
                .b = b,
                .centre = n * p + 0.5,
                .height = (2.83 + 5.1 / b) * deviation,
                .squeeze = 0.92 - 4.2 / b,
                .most = n};
  const double mode = math::floor((n + 1) * p);
  const auto log_factorials = [=](double k) { return log_gamma(k + 1) + log_gamma(n - k + 1); };
  return hat.draw(random, [=](double k) {
    return log_factorials(mode) - log_factorials(k) + (k - mode) * math::log(odds);
  });
}

struct Uniform {
  static constexpr Kinds kKinds = kReal;
  template <class T>
  MATSTACK_INLINE static T draw(RandomStream& random, double low, double high) {
    const double u = random.next();
    // high - low can overflow, and rounding can reach either end.
    const T x = max(T(low), T(low * (1 - u) + high * u));
    return x < T(high) ? x : math::nextafter(T(high), T(low));
  }
};

struct Normal {
  static constexpr Kinds kKinds = kReal;
  template <class T>
  MATSTACK_INLINE static T draw(RandomStream& random, double mean, double deviation) {
    return T(mean + deviation * standard_normal(random));
  }
};

struct Gamma {
  static constexpr Kinds kKinds = kReal;
  template <class T>
  MATSTACK_INLINE static T draw(RandomStream& random, double concentration, double scale) {
    return T(scale * standard_gamma(random, concentration));
  }
};

struct Poisson {
  static constexpr Kinds kKinds = kInteger | kReal;
  template <class T>
  MATSTACK_INLINE static T draw(RandomStream& random, double rate, double /*unused*/) {
    return T(poisson_count(random, rate));
  }
};

struct Binomial {
  static constexpr Kinds kKinds = kInteger | kReal;
  template <class T>
  MATSTACK_INLINE static T draw(RandomStream& random, double trials, double p) {
    const double rarer = binomial_count(random, trials, min(p, 1 - p));
    return T(p > 0.5 ? trials - rarer : rarer);
  }
};

/// Of an element's position and two parameters.
template <class Distribution>
struct Sample {
  static constexpr Kinds kKinds = Distribution::kKinds;
  static constexpr Cost kCost = Cost::arithmetic;
  template <class T>
  using Inputs = Types<std::int64_t, double, double>;

  std::uint64_t seed;
  std::uint64_t drawn;

  template <class T>
  MATSTACK_INLINE T operator()(std::int64_t position, double first, double second) const {
    RandomStream random(seed, drawn + static_cast<std::uint64_t>(position));
    return Distribution::template draw<T>(random, first, second);
  }
};

}  // namespace matstack::detail::toolkit
