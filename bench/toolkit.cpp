// The toolkit's bandwidth on large arrays, as a share of a plain copy's on the same device.
//
// Copies and calls alternate, and the quickest of each counts. A call's bytes are those that it
// must read and write once.
//
// usage: toolkit_bench cpu|cuda
#include <matstack/toolkit.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <thread>
#include <vector>

#if BENCH_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include "operands.h"
#include "timer.h"

namespace {

namespace ms = matstack;

constexpr std::int64_t kBytes = 512 << 20;
constexpr std::int64_t kColumns = 8192;
constexpr int kRounds = 4;

/// Keeps freed memory, as the copy keeps its target, so that neither pays for fresh pages.
class Recycler final : public ms::Allocator {
 public:
  void* allocate(std::size_t bytes, ms::Device device, void* /*stream*/) override {
    if (auto spare = spares_.extract(bytes)) return spare.mapped();
    const ms::Dims shape{static_cast<std::int64_t>(bytes)};
    return owned_.emplace_back(ms::DType::boolean, shape, device).raw_data();
  }
  void deallocate(void* data, std::size_t bytes, ms::Device, void*) noexcept override {
    spares_.emplace(bytes, data);
  }

 private:
  std::multimap<std::size_t, void*> spares_;
  std::vector<ms::Tensor> owned_;
};

struct Arrays {
  ms::Tensor a, b, out;
  ms::Context context;
};

void plain_copy(const Arrays& x) {
#if BENCH_WITH_CUDA
  if (x.a.device().is_cuda()) {
    cudaMemcpyAsync(x.out.raw_data(), x.a.raw_data(), kBytes, cudaMemcpyDeviceToDevice);
    return;
  }
#endif
  const std::int64_t share = kBytes / ms::get_num_threads();
  std::vector<std::jthread> threads;
  for (std::int64_t at = 0; at + share <= kBytes; at += share) {
    threads.emplace_back([&, at] {
      std::memcpy(static_cast<char*>(x.out.raw_data()) + at,
                  static_cast<char*>(x.a.raw_data()) + at, share);
    });
  }
}

using Work = std::function<void(const Arrays&)>;

double seconds_for(const Work& work, const Arrays& x) {
  return bench::fastest([&] {
    work(x);
#if BENCH_WITH_CUDA
    if (x.a.device().is_cuda()) cudaDeviceSynchronize();
#endif
  });
}

struct Case {
  const char* name;
  /// Whole arrays read and written.
  double passes;
  Work work;
  bool takes_complex = true;
};

#define WORK(...) [](const Arrays& x) { __VA_ARGS__; }

const std::vector<Case> kCases = {
    {"add", 3, WORK(ms::add_into(x.a, x.b, x.out))},
    {"add_fresh_memory", 3, WORK(x.a + x.b)},
    {"add_in_place", 3, WORK(x.out += x.a)},
    {"add_row", 2, WORK(ms::add_into(x.a, ms::at(x.b, 0, 0), x.out))},
    {"add_column", 2, WORK(ms::add_into(x.a, ms::slice(x.b, 1, {0, 1}), x.out))},
    {"scale", 2, WORK(ms::multiply_into(x.a, 2, x.out))},
    {"multiply", 3, WORK(ms::multiply_into(x.a, x.b, x.out))},
    {"divide", 3, WORK(ms::divide_into(x.a, x.b, x.out))},
    {"sum", 1, WORK(ms::sum(x.a, {x.context}))},
    {"sum_rows", 1, WORK(ms::sum(x.a, {x.context, 1}))},
    {"sum_columns", 1, WORK(ms::sum(x.a, {x.context, 0}))},
    {"sum_rows_of_4", 1.25, WORK(ms::sum(ms::reshape(x.a, {-1, 4}), {x.context, 1}))},
    {"sum_rows_of_16", 1.0625, WORK(ms::sum(ms::reshape(x.a, {-1, 16}), {x.context, 1}))},
    {"max", 1, WORK(ms::max(x.a, {x.context})), false},
    {"argmax", 1, WORK(ms::argmax(x.a, {x.context})), false},
    {"dot", 2, WORK(ms::dot(x.a, x.b, {x.context}))},
    {"norm", 1, WORK(ms::norm(x.a, {x.context}))},
    {"variance", 1, WORK(ms::variance(x.a, {x.context}))},
    {"cumulative_sum", 2, WORK(ms::cumulative_sum(ms::reshape(x.a, {-1}), {x.context}))},
    {"cumulative_sum_rows", 2, WORK(ms::cumulative_sum(x.a, {x.context, 1}))},
    {"cumulative_sum_columns", 2, WORK(ms::cumulative_sum(x.a, {x.context, 0}))},
};

void measure(ms::DType dtype, ms::Device device) {
  const ms::Dims shape{kBytes / static_cast<std::int64_t>(ms::size_of(dtype)) / kColumns, kColumns};
  std::mt19937 random;
  const auto drawn = [&](std::int64_t rows, std::int64_t cols) {
    const std::vector<double> values = bench::gaussian<double>(rows * cols, random);
    return ms::cast(ms::Tensor(ms::View(values.data(), {rows, cols}), device), dtype);
  };
  // An outer product, so that the device itself makes the large array.
  const auto filled = [&] { return drawn(shape[0], 1) * drawn(1, kColumns); };
  Recycler recycler;
  const Arrays arrays{filled(), filled(), filled(), {.allocator = &recycler}};
  const bool is_complex = dtype == ms::DType::complex64 || dtype == ms::DType::complex128;
  for (const Case& chosen : kCases) {
    if (is_complex && !chosen.takes_complex) continue;
    double copy = std::numeric_limits<double>::infinity();
    double call = copy;
    for (int round = 0; round < kRounds; ++round) {
      copy = std::min(copy, seconds_for(plain_copy, arrays));
      call = std::min(call, seconds_for(chosen.work, arrays));
    }
    std::printf("| %s | %s | %.4g | %.4g |\n", chosen.name, to_string(dtype).c_str(),
                chosen.passes * kBytes / call / 1e9, 2 * kBytes / copy / 1e9);
    std::fflush(stdout);
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("usage: toolkit_bench cpu|cuda\n", stderr);
    return 2;
  }
  const ms::Device device =
      std::string(arguments[1]) == "cuda" ? ms::Device::cuda() : ms::Device::cpu();
  std::puts("| Case | Type | matstack, GB/s | Copy, GB/s |\n|---|---|---|---|");
  for (const ms::DType dtype :
       {ms::DType::float32, ms::DType::float64, ms::DType::complex64, ms::DType::complex128}) {
    measure(dtype, device);
  }
}
