// Learns a blur and two edge detectors from their noisy outputs, by gradient descent. It runs on
// the CPU and on any GPU, and fails if their losses differ.
#include <matstack/toolkit.h>

#include <cmath>
#include <cstdio>

namespace ms = matstack;

namespace {

double learn_on(ms::Device device) {
  const ms::Tensor known = ms::tensor({{1.0, 2.0, 1.0, 2.0, 4.0, 2.0, 1.0, 2.0, 1.0},
                                       {-1.0, 0.0, 1.0, -2.0, 0.0, 2.0, -1.0, 0.0, 1.0},
                                       {-1.0, -2.0, -1.0, 0.0, 0.0, 0.0, 1.0, 2.0, 1.0}},
                                      {.device = device});
  const ms::Tensor truth = ms::reshape(known, {3, 1, 3, 3});
  const ms::ConvolutionOptions layer{.padding = {1}, .accumulate = true};
  ms::Generator random(1);
  const ms::Tensor images = random.normal({8, 1, 32, 32}, 0, 1, {.device = device});
  const ms::Tensor targets = random.normal({8, 3, 32, 32}, 0, 0.1, {.device = device});
  ms::convolution_into(images, truth, targets, layer);

  const ms::Tensor filter = ms::zeros(truth.shape(), {.device = device});
  const double rate = 0.5 / static_cast<double>(images.size());
  for (int step = 0; step < 30; ++step) {
    const ms::Tensor errors = ms::convolution(images, filter, layer) - targets;
    ms::convolution_filter_gradient_into(images, errors * -rate, filter, layer);
  }
  const ms::Tensor errors = ms::convolution(images, filter, layer) - targets;
  const auto loss = ms::item<double>(ms::mean(ms::square(errors)));
  std::printf("%s: loss %.10f, filter within %.4f\n", ms::to_string(device).c_str(), loss,
              ms::item<double>(ms::max(ms::abs(filter - truth))));
  return loss;
}

}  // namespace

int main() try {
  const double on_cpu = learn_on(ms::Device::cpu());
  if (ms::cuda_device_count() == 0) {
    std::puts("no CUDA device");
    return 0;
  }
  const bool agree = std::abs(learn_on(ms::Device::cuda()) - on_cpu) < 1e-9 * on_cpu;
  std::puts(agree ? "the losses agree" : "the losses differ");
  return agree ? 0 : 1;
} catch (const ms::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
