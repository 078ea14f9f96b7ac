// Fits U·Vᵀ to the stored entries of a sparse matrix by alternating least squares, on each device
// present, and saves the factors. The matrix may be real or complex.
//
// usage: alternating_least_squares MATRIX.mtx FACTORS.mat
#include <matstack/toolkit.h>

#include <cmath>
#include <cstdio>

namespace ms = matstack;

constexpr std::int64_t kRank = 8;
constexpr int kSweeps = 20;

/// Row i of the result is the u that minimises |r(i, j) - u·v(j)|² over row i's entries, plus
/// ridge·|u|². Two sparse products form all the normal equations, which are solved as one stack.
static ms::Tensor best_factor(const ms::SparseMatrix& r, const ms::Tensor& v, double ridge) {
  const ms::MakeOptions like_r{.dtype = r.dtype(), .device = r.device()};
  const ms::SparseMatrix pattern = with_values(r, ms::ones({r.nonzeros()}, like_r));
  const ms::Tensor outer = reshape(conj(v), {-1, kRank, 1}) * reshape(v, {-1, 1, kRank});
  const ms::Tensor gram =
      reshape(matmul(pattern, reshape(outer, {-1, kRank * kRank})), {-1, kRank, kRank});
  diagonal(gram) += ridge;
  const ms::Tensor right = reshape(matmul(r, conj(v)), {-1, kRank, 1});
  return reshape(cholesky_solve(cholesky(gram).value(), right).value(), {-1, kRank});
}

static double squared_norm(const ms::View& a) { return std::pow(ms::item<double>(norm(a)), 2); }

static void factorise(const char* input, const char* output, ms::Device device) {
  const ms::SparseMatrix r = ms::read_sparse(input, {.device = device});
  const ms::SparseMatrix r_transposed = transpose(r);
  const double typical_entry = std::sqrt(squared_norm(r.values()) / r.nonzeros());
  const double ridge = 0.1 * typical_entry;

  ms::Tensor v =
      ms::Generator(1).normal({r.cols(), kRank}, 0, std::sqrt(typical_entry), {.device = device});
  v = cast(v, r.dtype());
  for (int sweep = 1; sweep <= kSweeps; ++sweep) {
    const ms::Tensor u = best_factor(r, v, ridge);
    v = best_factor(r_transposed, u, ridge);
    const ms::Tensor error = r.values() - sampled_matmul(u, transpose(v), r).values();
    const double loss = squared_norm(error) + ridge * (squared_norm(u) + squared_norm(v));
    std::printf("%s sweep %d: loss %.12e\n", to_string(device).c_str(), sweep, loss);
    if (sweep == kSweeps) ms::write_variables(output, {{"U", u}, {"V", v}});
  }
}

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s MATRIX.mtx FACTORS.mat\n", argv[0]);
    return 2;
  }
  try {
    factorise(argv[1], argv[2], ms::Device::cpu());
    for (int gpu = 0; gpu < ms::cuda_device_count(); ++gpu) {
      factorise(argv[1], argv[2], ms::Device::cuda(gpu));
    }
  } catch (const ms::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
