#include "suite.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <limits>
#include <random>

#include "dense.h"
#include "matstack/types.h"

namespace bench {
namespace {

constexpr std::size_t kStackBytes = 2 << 20;

std::string name_of(Op op) {
  const char* const names[] = {"matmul", "solve", "inv", "cholesky", "qr", "qr_r", "svd", "eigh"};
  return names[static_cast<int>(op)];
}

template <class T>
Dense make_input(Op op, int n, bool pivots, std::mt19937& random) {
  Dense a = Dense::gaussian(n, n, kIsComplex<T>, random);
  if (op == Op::cholesky) return a * a.adjoint() + Dense::identity(n, n);
  if (op == Op::eigh) return a + a.adjoint();
  if (op != Op::solve && op != Op::inv) return a;
  // Well conditioned, and shuffled so that every matrix pivots its own way.
  a = a + Dense::identity(n, 5 * std::sqrt(n));
  return pivots ? Dense::permutation(n, random) * a : a;
}

template <class T>
Stacks<T> make_stacks(Op op, int n, bool pivots) {
  // Too many distinct matrices for a branch predictor to learn, and few enough to make quickly.
  const std::size_t distinct = std::max(32, 40'000 / (n * n));
  const std::size_t count = kStackBytes / sizeof(T) / (n * n) / 16 * 16;
  Stacks<T> stacks{.n = n, .count = static_cast<std::ptrdiff_t>(count)};
  std::mt19937 random;
  for (std::size_t k = 0; k < std::min(distinct, count); ++k) {
    make_input<T>(op, n, pivots, random).append_to(stacks.a);
    Dense::gaussian(n, op == Op::matmul ? n : 1, kIsComplex<T>, random).append_to(stacks.b);
  }
  for (std::vector<T>* input : {&stacks.a, &stacks.b}) {
    const std::size_t period = input->size();
    input->resize(period / std::min(distinct, count) * count);
    for (std::size_t i = period; i < input->size(); ++i) (*input)[i] = (*input)[i - period];
  }
  stacks.first = stacks.second = std::vector<T>(stacks.a.size());
  stacks.values.resize(count * n);
  return stacks;
}

/// Relative, for matrix k.
template <class T>
double residual(Op op, const Stacks<T>& stacks, std::ptrdiff_t k) {
  const int n = stacks.n;
  const auto matrix = [&](const auto& stack, int cols) {
    return Dense(&stack[k * n * cols], n, cols);
  };
  const Dense a = matrix(stacks.a, n);
  const Dense first = matrix(stacks.first, n);
  const Dense second = matrix(stacks.second, n);
  const Dense r = second.upper_triangle();
  const Dense values = matrix(stacks.values, 1).as_diagonal();
  switch (op) {
    case Op::matmul:
      return first.distance_from(a * matrix(stacks.b, n));
    case Op::solve:
      return (a * matrix(stacks.first, 1)).distance_from(matrix(stacks.b, 1));
    case Op::inv:
      return (a * first).distance_from(Dense::identity(n, 1));
    case Op::cholesky: {
      const Dense u = first.adjoint().upper_triangle();
      return (u.adjoint() * u).distance_from(a);
    }
    case Op::qr:
      return (first * r).distance_from(a);
    case Op::qr_r:
      return (r.adjoint() * r).distance_from(a.adjoint() * a);
    case Op::svd:
      return (first * values * second).distance_from(a);
    case Op::eigh:
      return (first * values * first.adjoint()).distance_from(a);
  }
  return std::numeric_limits<double>::infinity();
}

}  // namespace

template <class T>
void add(const std::string& contender, Op op, int n, Prepare<T> prepare, bool pivots) {
  const std::string name = name_of(op) + "/" + matstack::to_string(matstack::dtype_of<T>()) + "/" +
                           std::to_string(n) + "/" + contender;
  benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
    Stacks<T> stacks = make_stacks<T>(op, n, pivots);
    const std::function<void()> run = prepare(stacks);
    run();
    for (const std::ptrdiff_t k : {std::ptrdiff_t{0}, stacks.count / 2, stacks.count - 1}) {
      const double bound = 30 * n * std::numeric_limits<Real<T>>::epsilon();
      if (!(residual(op, stacks, k) < bound)) return state.SkipWithError("wrong answer");
    }
    while (state.KeepRunningBatch(stacks.count)) run();
  });
}

template void add(const std::string&, Op, int, Prepare<float>, bool);
template void add(const std::string&, Op, int, Prepare<double>, bool);
template void add(const std::string&, Op, int, Prepare<std::complex<float>>, bool);
template void add(const std::string&, Op, int, Prepare<std::complex<double>>, bool);

}  // namespace bench
