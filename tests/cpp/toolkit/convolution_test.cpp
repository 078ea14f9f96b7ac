#include <algorithm>

#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Convolutions);

struct Layer {
  Dims input;
  Dims filter;
  Dims stride{1};
  Dims padding{0};

  [[nodiscard]] std::int64_t slack(int axis) const {
    return input[axis] + 2 * padding[axis == -1 ? -1 : 0] - filter[axis];
  }
  [[nodiscard]] Dims output() const {
    Dims shape{input[0], filter[0]};
    if (input.size() == 4) shape.push_back(slack(-2) / stride[0] + 1);
    shape.push_back(slack(-1) / stride[-1] + 1);
    return shape;
  }
  [[nodiscard]] ConvolutionOptions options() const {
    Dims extra;
    if (input.size() == 4) extra.push_back(slack(-2) % stride[0]);
    extra.push_back(slack(-1) % stride[-1]);
    return {.stride = stride, .padding = padding, .output_padding = extra};
  }
};

/// The output from x and w, the input from y and w, and the filter from x and y.
std::array<Tensor, 3> direct_sums(const Layer& layer, const View& x, const View& w, const View& y) {
  const auto on_host = [](const View& a) { return Tensor(cast(a, DType::float64), Device::cpu()); };
  const std::array given{on_host(x), on_host(w), on_host(y)};
  std::array sums{zeros(y.shape()), zeros(x.shape()), zeros(w.shape())};
  const double *xs = given[0].data<double>(), *ws = given[1].data<double>(),
               *ys = given[2].data<double>();
  double *to_y = sums[0].data<double>(), *to_x = sums[1].data<double>(),
         *to_w = sums[2].data<double>();
  const bool flat = x.rank() == 3;
  const auto height = [&](const View& a) { return flat ? 1 : a.shape()[2]; };
  const int64_t channels = x.shape()[1], filters = w.shape()[0], xh = height(x), xw = x.shape()[-1],
                wh = height(w), ww = w.shape()[-1], yh = height(y), yw = y.shape()[-1];
  const int64_t down = layer.stride[0], across = layer.stride[-1],
                top = flat ? 0 : layer.padding[0], left = layer.padding[-1];
  for (int64_t at = 0, end = y.size(); at < end; ++at) {
    const int64_t q = at % yw, p = at / yw % yh, o = at / yw / yh % filters,
                  n = at / yw / yh / filters;
    for (int64_t tap = 0; tap < channels * wh * ww; ++tap) {
      const int64_t i = p * down + tap / ww % wh - top, j = q * across + tap % ww - left;
      if (i < 0 || i >= xh || j < 0 || j >= xw) continue;
      const int64_t pixel = ((n * channels + tap / ww / wh) * xh + i) * xw + j;
      const int64_t weight = o * channels * wh * ww + tap;
      to_y[at] += xs[pixel] * ws[weight];
      to_x[pixel] += ys[at] * ws[weight];
      to_w[weight] += xs[pixel] * ys[at];
    }
  }
  return sums;
}

/// TF32 would be a hundred times further off than this allows.
testing::AssertionResult close(const View& found, const View& expected) {
  if (found.shape() != expected.shape())
    return testing::AssertionFailure() << to_string(found.shape());
  if (found.size() == 0) return testing::AssertionSuccess();
  const auto on_host = [](const View& a) { return Tensor(cast(a, DType::float64), Device::cpu()); };
  const auto error = item<double>(norm(on_host(found) - on_host(expected)));
  const double allowed = 25 * epsilon_of(found.dtype()) * item<double>(norm(expected));
  if (error <= allowed) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the error is " << error << ", above " << allowed;
}

Tensor normal(const Dims& shape, DType dtype, Device device) {
  static Generator random(1);
  return random.normal(shape, 0, 1, {.dtype = dtype, .device = device});
}

/// A copy with its channels last in memory.
Tensor channels_last(const Tensor& a) {
  const bool flat = a.rank() == 3;
  const Tensor moved(permute(a, flat ? Dims{0, 2, 1} : Dims{0, 2, 3, 1}), a.device());
  return permute(moved, flat ? Dims{0, 2, 1} : Dims{0, 3, 1, 2});
}

TEST_P(Convolutions, MatchDirectSums) {
  const Layer layers[] = {{{2, 3, 11}, {4, 3, 3}},
                          {{2, 2, 13}, {3, 2, 4}, {3}, {2}},
                          {{1, 1, 1}, {1, 1, 1}},
                          {{3, 2, 7, 9}, {4, 2, 3, 2}, {2, 3}, {1, 0}},
                          {{2, 3, 6, 5}, {2, 3, 1, 1}, {2}, {0}},
                          {{1, 2, 2, 3}, {2, 2, 4, 5}, {1}, {1}},
                          {{2, 1, 4, 4}, {2, 1, 2, 2}, {1, 2}, {2, 3}},
                          // These have several bands of positions, and several blocks of channels.
                          {{2, 37, 23, 21}, {3, 37, 3, 3}, {1}, {1}},
                          {{1, 70, 1400}, {2, 70, 5}, {2}, {1}},
                          {{0, 2, 5}, {3, 2, 2}},
                          {{2, 0, 5}, {3, 0, 2}},
                          {{2, 2, 5}, {0, 2, 2}}};
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (const Layer& layer : layers) {
      SCOPED_TRACE(to_string(dtype) + to_string(layer.input) + to_string(layer.filter));
      const Tensor x = normal(layer.input, dtype, device()),
                   w = normal(layer.filter, dtype, device()),
                   y = normal(layer.output(), dtype, device());
      const auto [to_y, to_x, to_w] = direct_sums(layer, x, w, y);
      ConvolutionOptions options = layer.options();
      EXPECT_TRUE(close(convolution(x, w, options), to_y));
      EXPECT_TRUE(close(convolution_transpose(y, w, options), to_x));
      EXPECT_TRUE(close(convolution_filter_gradient(x, y, w.shape(), options), to_w));

      for (const bool accumulate : {false, true}) {
        options.accumulate = accumulate;
        const auto check = [&](auto function, const Tensor& a, const Tensor& b, const Tensor& sum) {
          const Tensor out = channels_last(
              full(sum.shape(), accumulate ? 2 : kNan, {.dtype = dtype, .device = device()}));
          function(channels_last(a), channels_last(b), out, options);
          return close(out, sum + (accumulate ? 2 : 0));
        };
        EXPECT_TRUE(check(convolution_into, x, w, to_y));
        EXPECT_TRUE(check(convolution_transpose_into, y, w, to_x));
        EXPECT_TRUE(check(convolution_filter_gradient_into, x, y, to_w));
      }
    }
  }
}

TEST_P(Convolutions, AreAdjointsAndKeepSinglePrecision) {
  for (const Layer& layer : {Layer{{2, 64, 28, 28}, {64, 64, 3, 3}, {1}, {1}},
                             Layer{{3, 40, 30, 17}, {24, 40, 5, 3}, {2, 3}, {2, 1}}}) {
    const auto single = [](const Tensor& a) { return cast(a, DType::float32); };
    const auto random = [&](const Dims& shape) {
      return cast(normal(shape, DType::float32, device()), DType::float64);
    };
    const Tensor x = random(layer.input), w = random(layer.filter), y = random(layer.output());
    const ConvolutionOptions options = layer.options();
    const Tensor to_y = convolution(x, w, options), to_x = convolution_transpose(y, w, options),
                 to_w = convolution_filter_gradient(x, y, w.shape(), options);
    const auto expected = item<double>(dot(to_y, y));
    const double tolerance = 1e-15 * item<double>(norm(to_y) * norm(y));
    EXPECT_NEAR(item<double>(dot(to_x, x)), expected, tolerance);
    EXPECT_NEAR(item<double>(dot(to_w, w)), expected, tolerance);
    EXPECT_TRUE(close(convolution(single(x), single(w), options), to_y));
    EXPECT_TRUE(close(convolution_transpose(single(y), single(w), options), to_x));
    EXPECT_TRUE(close(convolution_filter_gradient(single(x), single(y), w.shape(), options), to_w));
  }
}

TEST_P(Convolutions, OutMayBeTheInput) {
  const Tensor x = normal({2, 3, 300}, DType::float64, device()),
               w = normal({3, 3, 3}, DType::float64, device());
  const Tensor expected = x + convolution_transpose(x, w, {.padding = {1}});
  convolution_transpose_into(x, w, x, {.padding = {1}, .accumulate = true});
  EXPECT_TRUE(close(x, expected));
}

TEST(Convolution, HasTheSameBitsOnAnyThreads) {
  const Tensor x = normal({5, 40, 30, 30}, DType::float32, Device::cpu()),
               w = normal({40, 40, 3, 3}, DType::float32, Device::cpu());
  const auto results = [&](int threads) {
    const ConvolutionOptions options{.context = {.threads = threads}, .padding = {1}};
    return std::array{convolution(x, w, options).to_vector<float>(),
                      convolution_transpose(x, w, options).to_vector<float>(),
                      convolution_filter_gradient(x, x, w.shape(), options).to_vector<float>()};
  };
  EXPECT_TRUE(results(1) == results(3));
}

class PeakAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes, Device /*device*/, void* /*stream*/) override {
    peak = std::max(peak, held_ += bytes);
    return ::operator new(bytes);
  }
  void deallocate(void* data, std::size_t bytes, Device /*device*/,
                  void* /*stream*/) noexcept override {
    held_ -= bytes;
    ::operator delete(data);
  }

  std::size_t peak = 0;

 private:
  std::size_t held_ = 0;
};

TEST(Convolution, ScratchDoesNotGrowWithTheBatch) {
  // A broadcast input must be copied, and these batches take several pieces.
  const Tensor image = small_numbers(DType::float32, {1, 1, 1 << 17}, Device::cpu());
  const Tensor w = ones({1, 1, 2}, {.dtype = DType::float32});
  const ConvolutionOptions plain{.stride = {64}, .output_padding = {62}};
  const Tensor one_output = convolution(image, w, plain);
  const auto peak_for = [&](std::int64_t batch) {
    PeakAllocator allocator;
    ConvolutionOptions options = plain;
    options.context = {.threads = 1, .allocator = &allocator};
    const View x = broadcast_to(image, {batch, 1, image.size()});
    const Tensor y(DType::float32, {batch, 1, one_output.size()}),
        gradient(DType::float32, w.shape());
    convolution_into(x, w, y, options);
    EXPECT_TRUE(item<bool>(all(y == one_output)));
    convolution_filter_gradient_into(x, y, gradient, options);
    EXPECT_TRUE(
        close(gradient, convolution_filter_gradient(image, one_output, w.shape(), plain) * batch));
    convolution_transpose_into(y, w, Tensor(DType::float32, x.shape()), options);
    return allocator.peak;
  };
  EXPECT_EQ(peak_for(35), peak_for(70));
}

TEST_P(Convolutions, Misuse) {
  const auto array = [&](const Dims& shape) { return ones(shape, {.device = device()}); };
  const Tensor x = array({1, 2, 5}), w = array({3, 2, 2}), y = array({1, 3, 4});
  const auto refuses = [](const auto& call, std::initializer_list<const char*> words) {
    expect_error<ArgumentError>([&] { call(); }, words);
  };
  refuses(
      [&] {
        return convolution(array({2, 5}), w);
      },
      {"convolution: input", "(batch, channels"});
  refuses([&] { return convolution(x, array({3, 2, 2, 2})); }, {"filter", "as many axes"});
  refuses([&] { return convolution(y, w); }, {"filter", "second axis of 3"});
  refuses([&] { return convolution(x, array({3, 2, 6})); }, {"filter", "fits in the padded input"});
  refuses([&] { return convolution(x, array({3, 2, 0})); }, {"filter", "at least one element"});
  refuses([&] { return convolution(x, w, {.stride = {0}}); }, {"stride is (0,)"});
  refuses([&] { return convolution(x, w, {.padding = {1, 1}}); }, {"padding is (1, 1)"});
  refuses([&] { return convolution(x, cast(w, DType::float32)); }, {"filter has type float32"});
  refuses([&] { return convolution(cast(x, DType::complex64), w); }, {"float32 or float64"});
  refuses([&] { convolution_into(x, w, x); }, {"out has shape (1, 2, 5), expected (1, 3, 4)"});
  refuses([&] { return convolution_transpose(x, w); }, {"filter", "first axis of 2"});
  refuses([&] { return convolution_transpose(y, w, {.output_padding = {1}}); },
          {"less than the stride"});
  refuses([&] { return convolution_transpose(y, w, {.padding = {3}}); }, {"output has shape"});
  refuses([&] { return convolution_filter_gradient(x, y, {3, 2, 3}); }, {"output", "(1, 3, 3)"});
  refuses([&] { return convolution_filter_gradient(x, y, {2}); }, {"the filter", "as many axes"});
}

}  // namespace
}  // namespace matstack::test
