// Convolution on the CPU. A panel has a row for each channel and place in the window, and a column
// for each of a band of the output's positions. Each of the three results is then a product:
//
//   output = filter·panel      panel = filterᵀ·output      filter = Σ output·panelᵀ
//
// A thread has one panel, which stays in cache.
#include <algorithm>
#include <vector>

#include "cpu/lapack/blas_threads.h"
#include "cpu/parallel.h"
#include "matstack/linalg.h"
#include "toolkit/convolution/problem.h"

namespace matstack::detail::toolkit {
namespace {

constexpr std::int64_t kPanelBytes = 512 << 10;
constexpr std::int64_t kBandUnit = 64;
/// Where threads share out the channels, a block of them has about this many rows in a panel.
constexpr std::int64_t kBlockRows = 288;
/// A filter's gradient is summed in parts that do not depend on the count of threads.
constexpr std::int64_t kGradientTasks = 32;

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

struct Span {
  std::int64_t first;
  std::int64_t count;
};

Span span_of(std::int64_t index, std::int64_t length, std::int64_t total) {
  return {index * length, std::min(length, total - index * length)};
}

template <class T>
class ByProducts {
 public:
  ByProducts(const Execution& execution, const ConvolutionProblem& problem)
      : execution_(execution),
        g_(problem.geometry),
        input_(static_cast<T*>(problem.input)),
        filter_(static_cast<T*>(problem.filter)),
        output_(static_cast<T*>(problem.output)),
        accumulate_(problem.accumulate),
        window_(g_.window[0] * g_.window[1]),
        depth_(g_.input_channels * window_),
        pixels_(g_.input[0] * g_.input[1]),
        positions_(g_.output[0] * g_.output[1]),
        block_(g_.wanted == Wanted::output
                   ? g_.input_channels
                   : std::min(divide_up(kBlockRows, window_), g_.input_channels)),
        blocks_(divide_up(g_.input_channels, block_)) {
    const std::int64_t column_bytes = (block_ * window_ + g_.output_channels) * sizeof(T);
    band_ = std::min(std::max<std::int64_t>(kPanelBytes / column_bytes / kBandUnit, 1) * kBandUnit,
                     positions_);
    bands_ = divide_up(positions_, band_);
    alone_.context = execution.context;
    alone_.context.threads = 1;
  }

  void run() const {
    if (g_.wanted == Wanted::output) return find_output();
    if (g_.wanted == Wanted::input) return find_input();
    find_filter();
  }

 private:
  void find_output() const {
    share(g_.batch * bands_, 1, g_.output_channels * band_,
          [&](std::int64_t task, T* panel, T* spare) {
            const Span band = span_of(task % bands_, band_, positions_);
            const Span channels{0, g_.input_channels};
            const MutableView target = output_part(task / bands_, band);
            const View patches = unfold(task / bands_, channels, band, panel);
            if (!accumulate_) return matmul_into(filter_part(channels), patches, target, alone_);
            matmul_into(filter_part(channels), patches, {spare, target.shape()}, alone_);
            for (std::int64_t o = 0; o < g_.output_channels; ++o) {
              add(spare + o * band.count, band.count, target.data<T>() + o * positions_);
            }
          });
  }

  /// Bands overlap in the input, so one thread takes all those of an image's block of channels.
  void find_input() const {
    share(g_.batch * blocks_, bands_, 0, [&](std::int64_t task, T* panel, T* /*spare*/) {
      const std::int64_t image = task / blocks_;
      const Span channels = span_of(task % blocks_, block_, g_.input_channels);
      T* const planes = input_part(image, channels);
      if (!accumulate_) std::fill_n(planes, channels.count * pixels_, T{0});
      for (std::int64_t i = 0; i < bands_; ++i) {
        const Span band = span_of(i, band_, positions_);
        matmul_into(filter_part(channels).transposed(), output_part(image, band),
                    {panel, {channels.count * window_, band.count}}, alone_);
        for_each_run(channels.count, band,
                     [&](std::int64_t at, std::int64_t pixel, std::int64_t count) {
                       if (pixel < 0) return;
                       if (g_.stride[1] == 1) return add(panel + at, count, planes + pixel);
                       for (std::int64_t k = 0; k < count; ++k)
                         planes[pixel + k * g_.stride[1]] += panel[at + k];
                     });
      }
    });
  }

  /// The bands' products are added in double precision, so that a long batch loses nothing.
  void find_filter() const {
    const std::int64_t steps = g_.batch * bands_;
    const std::int64_t parts = std::min(divide_up(kGradientTasks, blocks_), steps);
    const std::int64_t size = g_.output_channels * depth_;
    const Buffer memory(parts * size * sizeof(double), execution_);
    auto* const sums = static_cast<double*>(memory.data());
    std::fill_n(sums, parts * size, 0.0);
    const std::int64_t spare_size = g_.output_channels * block_ * window_;
    share(parts * blocks_, steps / parts, spare_size, [&](std::int64_t task, T* panel, T* spare) {
      const std::int64_t part = task / blocks_;
      const Span channels = span_of(task % blocks_, block_, g_.input_channels);
      const std::int64_t rows = channels.count * window_;
      double* const own = sums + part * size + channels.first * window_;
      for (std::int64_t step = steps * part / parts; step < steps * (part + 1) / parts; ++step) {
        const Span band = span_of(step % bands_, band_, positions_);
        matmul_into(output_part(step / bands_, band),
                    unfold(step / bands_, channels, band, panel).transposed(),
                    {spare, {g_.output_channels, rows}}, alone_);
        for (std::int64_t o = 0; o < g_.output_channels; ++o)
          add(spare + o * rows, rows, own + o * depth_);
      }
    });
    for (std::int64_t part = 1; part < parts; ++part) add(sums + part * size, size, sums);
    if (accumulate_) add(filter_, size, sums);
    std::transform(sums, sums + size, filter_, [](double sum) { return static_cast<T>(sum); });
  }

  /// Calls `task(index, panel, spare)`. Each multiplies about `panels` panels.
  void share(std::int64_t tasks, std::int64_t panels, std::int64_t spare_size,
             FunctionRef<void(std::int64_t, T*, T*)> task) const {
    const std::int64_t panel_size = divide_up(block_ * window_ * band_, kBandUnit) * kBandUnit;
    const double per_element = 0.2 + 0.02 * static_cast<double>(g_.output_channels);
    const cpu::Workload workload{
        .items = tasks,
        .nanoseconds_per_item =
            static_cast<double>(panels) * (500 + per_element * static_cast<double>(panel_size)),
        .scratch_bytes = (panel_size + spare_size) * sizeof(T),
        .max_threads = cpu::lapack::most_blas_callers()};
    cpu::parallel_for(execution_, workload,
                      [&](std::int64_t begin, std::int64_t end, void* scratch) {
                        T* const panel = static_cast<T*>(scratch);
                        for (std::int64_t i = begin; i < end; ++i)
                          task(i, panel, panel + panel_size);
                      });
  }

  View unfold(std::int64_t image, Span channels, Span band, T* panel) const {
    const T* const planes = input_part(image, channels);
    for_each_run(channels.count, band,
                 [&](std::int64_t at, std::int64_t pixel, std::int64_t count) {
                   if (pixel < 0) {
                     std::fill_n(panel + at, count, T{0});
                   } else if (g_.stride[1] == 1) {
                     std::copy_n(planes + pixel, count, panel + at);
                   } else {
                     for (std::int64_t k = 0; k < count; ++k)
                       panel[at + k] = planes[pixel + k * g_.stride[1]];
                   }
                 });
    return {panel, {channels.count * window_, band.count}};
  }

  /// Calls `visit(place in the panel, place in the input or -1 for padding, count)` for the runs of
  /// a panel that lie along one row of the input.
  template <class Visit>
  void for_each_run(std::int64_t channels, Span band, const Visit& visit) const {
    struct Run {
      std::int64_t at, pixel, count;
    };
    // Every channel has the same runs.
    std::vector<Run> runs;
    const std::int64_t width = g_.output[1];
    for (std::int64_t place = 0; place < window_; ++place) {
      const std::int64_t down = place / g_.window[1] - g_.padding[0];
      const std::int64_t right = place % g_.window[1] - g_.padding[1];
      const std::int64_t first_inside = divide_up(std::max<std::int64_t>(-right, 0), g_.stride[1]);
      const std::int64_t end_inside =
          divide_up(std::max<std::int64_t>(g_.input[1] - right, 0), g_.stride[1]);
      for (std::int64_t y = band.first / width; y * width < band.first + band.count; ++y) {
        const std::int64_t begin = std::max<std::int64_t>(band.first - y * width, 0);
        const std::int64_t end = std::min(band.first + band.count - y * width, width);
        const std::int64_t row = y * g_.stride[0] + down;
        const std::int64_t low =
            row >= 0 && row < g_.input[0] ? std::clamp(first_inside, begin, end) : end;
        const std::int64_t high = std::clamp(end_inside, low, end);
        const std::int64_t at = place * band.count + y * width - band.first;
        if (begin < low) runs.push_back({at + begin, -1, low - begin});
        if (low < high)
          runs.push_back({at + low, row * g_.input[1] + low * g_.stride[1] + right, high - low});
        if (high < end) runs.push_back({at + high, -1, end - high});
      }
    }
    for (std::int64_t c = 0; c < channels; ++c) {
      for (const auto& [at, pixel, count] : runs) {
        visit(c * window_ * band.count + at, pixel < 0 ? pixel : c * pixels_ + pixel, count);
      }
    }
  }

  template <class From, class To>
  static void add(const From* __restrict from, std::int64_t count, To* __restrict to) {
    for (std::int64_t i = 0; i < count; ++i) to[i] += from[i];
  }

  [[nodiscard]] T* input_part(std::int64_t image, Span channels) const {
    return input_ + (image * g_.input_channels + channels.first) * pixels_;
  }
  [[nodiscard]] View filter_part(Span channels) const {
    return {filter_ + channels.first * window_,
            {g_.output_channels, channels.count * window_},
            {depth_, 1}};
  }
  [[nodiscard]] MutableView output_part(std::int64_t image, Span band) const {
    return {output_ + image * g_.output_channels * positions_ + band.first,
            {g_.output_channels, band.count},
            {positions_, 1}};
  }

  const Execution& execution_;
  const ConvolutionGeometry& g_;
  T* input_;
  T* filter_;
  T* output_;
  bool accumulate_;
  std::int64_t window_;
  std::int64_t depth_;
  std::int64_t pixels_;
  std::int64_t positions_;
  std::int64_t block_;
  std::int64_t blocks_;
  std::int64_t band_;
  std::int64_t bands_;
  MatmulOptions alone_;
};

}  // namespace

void convolve_on_cpu(const Execution& execution, const ConvolutionProblem& problem) {
  if (problem.geometry.dtype == DType::float32) return ByProducts<float>(execution, problem).run();
  ByProducts<double>(execution, problem).run();
}

}  // namespace matstack::detail::toolkit
