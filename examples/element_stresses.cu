// Computes finite-element stresses in one kernel of our own, through <matstack/device.h>, and
// checks them against the batched functions.
#include <matstack/matstack.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "element_stresses.cuh"

namespace ms = matstack;

constexpr int kCount = 100'000;
constexpr double kMu = 80;
constexpr double kLambda = 120;

/// The edges of unit tetrahedra, each coordinate moved by up to `jitter`.
static ms::Tensor random_edges(double jitter, std::mt19937& generator) {
  std::uniform_real_distribution<double> move(-jitter, jitter);
  std::vector<double> edges(kCount * 9);
  for (std::size_t i = 0; i < edges.size(); ++i) edges[i] = (i % 9 % 4 == 0) + move(generator);
  return {ms::View(edges.data(), {kCount, 3, 3}), ms::Device::cuda(0)};
}

static std::vector<double> in_one_kernel(const ms::Tensor& rest, const ms::Tensor& deformed) {
  ms::Tensor stresses(ms::DType::float64, {kCount, 3, 3}, rest.device());
  ms::Tensor statuses(ms::DType::int32, {kCount}, rest.device());
  constexpr int kThreads = 128;
  element_stresses<<<(kCount + kThreads - 1) / kThreads, kThreads>>>(
      rest.data<double>(), deformed.data<double>(), kMu, kLambda, kCount, stresses.data<double>(),
      statuses.data<int>());
  if (const cudaError_t error = cudaGetLastError()) throw ms::Error(cudaGetErrorString(error));
  ms::check_status(statuses);
  return stresses.to_vector<double>();
}

/// R·(2μ·(S - I) + λ·tr(S - I)·I), in the form 2μ·(F - R) + λ·(tr S - 3)·R.
static std::vector<double> by_batched_calls(const ms::Tensor& rest, const ms::Tensor& deformed) {
  const ms::Tensor gradient = ms::matmul(deformed, ms::inv(rest).value());
  const auto [rotation, stretch] = ms::polar(gradient, {.rotation = true}).value();
  std::vector<double> stresses = gradient.to_vector<double>();
  const std::vector<double> r = rotation.to_vector<double>();
  const std::vector<double> s = stretch.to_vector<double>();
  for (std::size_t i = 0; i < stresses.size(); ++i) {
    const double* const own = &s[i / 9 * 9];
    stresses[i] = 2 * kMu * (stresses[i] - r[i]) + kLambda * (own[0] + own[4] + own[8] - 3) * r[i];
  }
  return stresses;
}

int main() try {
  if (ms::cuda_device_count() == 0) {
    std::puts("no CUDA device");
    return 0;
  }
  std::mt19937 generator(0);
  const ms::Tensor rest = random_edges(0.2, generator);
  const ms::Tensor deformed = random_edges(0.4, generator);
  const std::vector<double> ours = in_one_kernel(rest, deformed);
  const std::vector<double> batched = by_batched_calls(rest, deformed);
  const auto near = [](double x, double y) { return std::abs(x - y) < 1e-11 * kMu; };
  const bool agree = std::ranges::equal(ours, batched, near);
  std::printf("%d stresses %s the batched calls\n", kCount, agree ? "agree with" : "DIFFER from");
  return agree ? 0 : 1;
} catch (const ms::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
