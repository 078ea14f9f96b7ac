// Sparse × dense on the CPU, against Eigen with its default 32-bit indices and with OpenMP. Prints
// a table of Eigen's time over matstack's, so above 1 matstack is faster.
//
// usage: toolkit_sparse_bench [THREADS [FILTER [WIDTH...]]]
// FILTER is a regular expression that picks rows of the table.
#include <matstack/toolkit.h>
#include <sched.h>

#include <Eigen/Dense>
#include <Eigen/Sparse>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <regex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "operands.h"
#include "timer.h"

namespace ms = matstack;

namespace {

struct Pattern {
  std::string name;
  int rows;
  int cols;
  std::vector<std::int64_t> row_indices{};
  std::vector<std::int64_t> column_indices{};

  void add(int row, int column) {
    row_indices.push_back(row);
    column_indices.push_back(column);
  }
};

Pattern uniform(const std::string& name, int rows, int cols, int entries) {
  Pattern pattern{name, rows, cols};
  std::mt19937 random(1);
  for (int i = 0; i < entries; ++i) {
    const int row = random() % rows;
    pattern.add(row, random() % cols);
  }
  return pattern;
}

/// A few rows and columns have most of the entries, as in ratings or word counts.
Pattern skewed(const std::string& name, int rows, int cols, int entries) {
  Pattern pattern{name, rows, cols};
  std::mt19937 random(2);
  const auto draw = [&](int count) {
    return static_cast<int>(count * std::pow(std::uniform_real_distribution()(random), 3));
  };
  for (int i = 0; i < entries; ++i) {
    const int row = draw(rows);
    pattern.add(row, draw(cols));
  }
  return pattern;
}

/// The five-point Laplacian of a square grid.
Pattern stencil(const std::string& name, int side) {
  Pattern pattern{name, side * side, side * side};
  for (int row = 0; row < pattern.rows; ++row) {
    for (const int step : {-side, -1, 0, 1, side}) {
      if (row + step >= 0 && row + step < pattern.cols) pattern.add(row, row + step);
    }
  }
  return pattern;
}

/// They take turns, so that both meet the same load on the machine.
double ratio_of_times(const std::function<void()>& first, const std::function<void()>& second) {
  constexpr double kSecondsPerTurn = 0.008;
  double times[] = {INFINITY, INFINITY};
  for (int turn = 0; turn < 3 || (turn < 6 && times[0] + times[1] < 0.02); ++turn) {
    times[0] = std::min(times[0], bench::fastest(first, kSecondsPerTurn));
    // Lets OpenMP's threads stop spinning.
    if (Eigen::nbThreads() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    times[1] = std::min(times[1], bench::fastest(second, kSecondsPerTurn));
  }
  return times[0] / times[1];
}

/// S is sparse and D dense. Every matrix is row-major.
enum class Form { s_d, st_d, d_s, d_st };
constexpr const char* kFormNames[] = {"S D", "S' D", "D S", "D S'"};

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Sparse = Eigen::SparseMatrix<T, Eigen::RowMajor>;

template <class T>
void eigen_product(Form form, const Sparse<T>& s, const Dense<T>& d, Dense<T>& product) {
  if (std::min(d.rows(), d.cols()) == 1) {
    // Eigen is much faster when it knows that it has a vector.
    using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
    const Eigen::Map<const Vector> x(d.data(), d.size());
    Eigen::Map<Vector> y(product.data(), product.size());
    if (form == Form::s_d || form == Form::d_st) {
      y.noalias() = s * x;
    } else {
      y.noalias() = s.transpose() * x;
    }
  } else if (form == Form::s_d) {
    product.noalias() = s * d;
  } else if (form == Form::st_d) {
    product.noalias() = s.transpose() * d;
  } else if (form == Form::d_s) {
    product.noalias() = d * s;
  } else {
    product.noalias() = d * s.transpose();
  }
}

template <class T>
double speedup(Form form, const ms::SparseMatrix& ours, const Sparse<T>& theirs, int width) {
  const bool sparse_first = form == Form::s_d || form == Form::st_d;
  const bool along_rows = form == Form::s_d || form == Form::d_st;
  const auto matrix = [&](std::int64_t length) {
    return sparse_first ? Dense<T>(length, width) : Dense<T>(width, length);
  };
  Dense<T> dense = matrix(along_rows ? ours.cols() : ours.rows());
  std::mt19937 random;
  std::ranges::copy(bench::gaussian<T>(dense.size(), random), dense.data());
  Dense<T> product = matrix(along_rows ? ours.rows() : ours.cols());
  Dense<T> their_product = product;
  const ms::View d(dense.data(), {dense.rows(), dense.cols()});
  const ms::MutableView out(product.data(), {product.rows(), product.cols()});
  const ms::SparseMatmulOptions options{.context = {.threads = Eigen::nbThreads()},
                                        .transpose = form == Form::st_d || form == Form::d_st};

  const auto our_run = [&] {
    sparse_first ? ms::matmul_into(ours, d, out, options) : ms::matmul_into(d, ours, out, options);
  };
  const double ratio =
      ratio_of_times([&] { eigen_product(form, theirs, dense, their_product); }, our_run);
  if (!product.isApprox(their_product)) throw std::runtime_error("the products differ");
  return ratio;
}

template <class T>
void print_rows(const Pattern& pattern, const std::regex& filter, const std::vector<int>& widths) {
  const auto count = std::ssize(pattern.row_indices);
  std::mt19937 random(3);
  const std::vector<T> values = bench::gaussian<T>(count, random);
  const ms::SparseMatrix ours =
      ms::sparse_from_triplets(ms::View(pattern.row_indices.data(), {count}),
                               ms::View(pattern.column_indices.data(), {count}),
                               ms::View(values.data(), {count}), pattern.rows, pattern.cols);
  const Sparse<T> theirs = Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor, std::int64_t>>(
      ours.rows(), ours.cols(), ours.nonzeros(), ours.row_offsets().data<std::int64_t>(),
      ours.column_indices().data<std::int64_t>(), ours.values().data<T>());

  for (const Form form : {Form::s_d, Form::st_d, Form::d_s, Form::d_st}) {
    const std::string name = "| " + pattern.name + " | " + to_string(ours.dtype()) + " | " +
                             kFormNames[static_cast<int>(form)] + " |";
    if (!std::regex_search(name, filter)) continue;
    std::printf("%s", name.c_str());
    for (const int width : widths) std::printf(" %.2f |", speedup(form, ours, theirs, width));
    std::printf("\n");
    std::fflush(stdout);
  }
}

/// Gives this thread one core, and both libraries' helpers the others. Left to the scheduler, two
/// threads may share a core, where OpenMP's stall each other for milliseconds.
void keep_helpers_off_this_core(int threads) {
  cpu_set_t own, others;
  CPU_ZERO(&own);
  CPU_SET(sched_getcpu(), &own);
  sched_getaffinity(0, sizeof(others), &others);
  CPU_XOR(&others, &others, &own);
  // Threads inherit the cores of the one that starts them.
  sched_setaffinity(0, sizeof(others), &others);
  (void)ms::ones({1 << 24}, {.context = {.threads = threads}});
#pragma omp parallel num_threads(threads)
  sched_yield();
  sched_setaffinity(0, sizeof(own), &own);
}

}  // namespace

int main(int argc, char** argv) {
  Eigen::setNbThreads(argc > 1 ? std::atoi(argv[1]) : 1);
  if (Eigen::nbThreads() > 1) keep_helpers_off_this_core(Eigen::nbThreads());
  const std::regex filter(argc > 2 ? argv[2] : "");
  std::vector<int> widths = {1, 3, 16, 100};
  if (argc > 3) widths.clear();
  for (int i = 3; i < argc; ++i) widths.push_back(std::atoi(argv[i]));
  std::printf("| Matrix | Type | Product |");
  for (const int width : widths) std::printf(" %d |", width);
  std::printf("\n|---|---|---|");
  for (std::size_t i = 0; i < widths.size(); ++i) std::printf("--:|");
  std::printf("\n");
  for (const Pattern& pattern :
       {uniform("small", 2000, 2000, 40'000), uniform("scattered", 100'000, 100'000, 1'000'000),
        skewed("ratings", 50'000, 10'000, 4'000'000), stencil("stencil", 500)}) {
    print_rows<float>(pattern, filter, widths);
    print_rows<double>(pattern, filter, widths);
    print_rows<std::complex<float>>(pattern, filter, widths);
    print_rows<std::complex<double>>(pattern, filter, widths);
  }
}
