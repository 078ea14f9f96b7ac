// Prints the singular values of one small matrix, on each device present.
#include <matstack/matstack.h>

#include <cstdio>
#include <vector>

namespace ms = matstack;

static void print_singular_values(const ms::View& matrix, ms::Device device) {
  const ms::Tensor on_device(matrix, device);
  const std::vector<double> values = ms::svdvals(on_device).value().to_vector<double>();
  std::printf("%s: %.15f %.15f\n", to_string(device).c_str(), values[0], values[1]);
}

int main() {
  const double elements[3][2] = {{1, 2}, {4, 5}, {2, 1}};
  const ms::View matrix(&elements[0][0], {3, 2});
  try {
    print_singular_values(matrix, ms::Device::cpu());
    for (int gpu = 0; gpu < ms::cuda_device_count(); ++gpu) {
      print_singular_values(matrix, ms::Device::cuda(gpu));
    }
  } catch (const ms::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  if (ms::cuda_device_count() == 0) std::puts("no CUDA device");
}
