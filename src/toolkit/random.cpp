#include "matstack/toolkit/random.h"

#include <cmath>
#include <limits>

#include "matstack/toolkit/elementwise.h"
#include "matstack/toolkit/reductions.h"
#include "toolkit/engines.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;

struct Domain {
  double least;
  double most;
  const char* words;
};

constexpr double kHuge = std::numeric_limits<double>::max();
constexpr Domain kFinite{-kHuge, kHuge, "a finite number"};
constexpr Domain kNotNegative{0, kHuge, "a finite number, 0 or more"};
constexpr Domain kPositive{std::numeric_limits<double>::denorm_min(), kHuge,
                           "a finite number above 0"};
constexpr Domain kProbability{0, 1, "from 0 to 1"};
/// Beyond this, the logarithm of a count's probability cancels to too few digits.
constexpr Domain kCount{0, 1e9, "from 0 to 1e9"};

/// One call of a Generator.
class Draw {
 public:
  Draw(const char* name, const Dims& shape, const MakeOptions& options)
      : request_(name, options.context), shape_(shape), options_(options) {
    request_.run_on(options.device);
  }

  /// Checks the next parameter, and returns it as float64.
  ArrayOrNumber parameter(const char* name, const ArrayOrNumber& given, const Domain& domain) {
    const auto require_within = [&](double value) {
      if (value >= domain.least && value <= domain.most) return;
      request_.reject(std::string(name) + " holds " + text_of(value) + ", expected " +
                      domain.words);
    };
    if (given.array() == nullptr) {
      parameters_.push_back(request_.argument(name, given, DType::float64));
      require_within(parameters_.back().constant.as<double>());
      return given;
    }
    const Array array = request_.input(name, *given.array(), kInteger | kReal);
    request_.require_fit(name, array, shape_);
    const Tensor& values = copies_.emplace_back(converted(request_, array, DType::float64));
    parameters_.emplace_back(values);
    if (!array.empty()) {
      require_within(item<double>(min(values, {options_.context}), {options_.context}));
      require_within(item<double>(max(values, {options_.context}), {options_.context}));
    }
    return values;
  }

  void require_all(const Tensor& condition, const char* complaint) const {
    if (!item<bool>(all(condition, {options_.context}), {options_.context}))
      request_.reject(complaint);
  }

  /// Adds its count of elements to `drawn`.
  template <class Distribution>
  Tensor sample(std::uint64_t seed, std::uint64_t& drawn) const {
    const bool counts = (Distribution::kKinds & kInteger) != 0;
    const DType dtype = options_.dtype.value_or(counts ? DType::int64 : DType::float64);
    request_.require_kind("the result", dtype, Distribution::kKinds);
    Tensor result = request_.make(dtype, shape_);
    const Array out = Array::of(result);
    map(request_, Sample<Distribution>{seed, drawn}, dtype,
        {Argument::positions_in(out), parameters_.front(), parameters_.back()}, out);
    drawn += static_cast<std::uint64_t>(result.size());
    return result;
  }

 private:
  Request request_;
  Dims shape_;
  MakeOptions options_;
  std::vector<Argument> parameters_;
  std::vector<Tensor> copies_;
};

}  // namespace

Tensor Generator::uniform(const Dims& shape, const ArrayOrNumber& low, const ArrayOrNumber& high,
                          const MakeOptions& options) {
  Draw draw("uniform", shape, options);
  const ArrayOrNumber from = draw.parameter("low", low, kFinite);
  const ArrayOrNumber to = draw.parameter("high", high, kFinite);
  draw.require_all(less_equal(from, to, {options.context}),
                   "low is above high, expected at most high");
  return draw.sample<Uniform>(seed_, drawn_);
}

Tensor Generator::normal(const Dims& shape, const ArrayOrNumber& mean,
                         const ArrayOrNumber& deviation, const MakeOptions& options) {
  Draw draw("normal", shape, options);
  draw.parameter("mean", mean, kFinite);
  draw.parameter("deviation", deviation, kNotNegative);
  return draw.sample<Normal>(seed_, drawn_);
}

Tensor Generator::gamma(const Dims& shape, const ArrayOrNumber& concentration,
                        const ArrayOrNumber& scale, const MakeOptions& options) {
  Draw draw("gamma", shape, options);
  draw.parameter("concentration", concentration, kPositive);
  draw.parameter("scale", scale, kNotNegative);
  return draw.sample<Gamma>(seed_, drawn_);
}

Tensor Generator::poisson(const Dims& shape, const ArrayOrNumber& rate,
                          const MakeOptions& options) {
  Draw draw("poisson", shape, options);
  draw.parameter("rate", rate, kCount);
  return draw.sample<Poisson>(seed_, drawn_);
}

Tensor Generator::binomial(const Dims& shape, const ArrayOrNumber& trials,
                           const ArrayOrNumber& probability, const MakeOptions& options) {
  Draw draw("binomial", shape, options);
  const ArrayOrNumber count = draw.parameter("trials", trials, kCount);
  draw.require_all(equal(remainder(count, 1.0, {options.context}), 0, {options.context}),
                   "trials holds a fraction, expected a whole number");
  draw.parameter("probability", probability, kProbability);
  return draw.sample<Binomial>(seed_, drawn_);
}

}  // namespace matstack
