// Times 3×3 filters over 64 channels of 56×56. convolution.py runs this beside PyTorch.
//
// usage: toolkit_convolution_bench cpu|cuda BATCH THREADS
#include <matstack/toolkit.h>

#include <cstdio>
#include <functional>
#include <string>

#include "timer.h"

namespace ms = matstack;

int main(int count, char** arguments) try {
  if (count != 4) {
    std::fputs("usage: toolkit_convolution_bench cpu|cuda BATCH THREADS\n", stderr);
    return 2;
  }
  const ms::Device device =
      std::string(arguments[1]) == "cuda" ? ms::Device::cuda() : ms::Device::cpu();
  const ms::Dims shape{std::stoll(arguments[2]), 64, 56, 56};
  ms::set_num_threads(std::stoi(arguments[3]));
  const ms::ConvolutionOptions layer{.padding = {1}};
  // On a GPU, several calls share one wait.
  const int calls = device.is_cuda() ? 20 : 1;

  for (const ms::DType dtype : {ms::DType::float32, ms::DType::float64}) {
    ms::Generator random(1);
    const auto normal = [&](const ms::Dims& extents) {
      return random.normal(extents, 0, 1, {.dtype = dtype, .device = device});
    };
    const ms::Tensor x = normal(shape), y = normal(shape), w = normal({64, 64, 3, 3}),
                     one = normal({});
    const auto report = [&](const char* name, const std::function<ms::Tensor()>& call) {
      const auto run = [&] {
        for (int i = 0; i < calls; ++i) call();
        ms::item<double>(one);
      };
      run();
      std::printf("%s %s %.9f\n", name, ms::to_string(dtype).c_str(),
                  bench::fastest(run, 0.3) / calls);
    };
    report("convolution", [&] { return ms::convolution(x, w, layer); });
    report("convolution_transpose", [&] { return ms::convolution_transpose(y, w, layer); });
    report("convolution_filter_gradient",
           [&] { return ms::convolution_filter_gradient(x, y, w.shape(), layer); });
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
