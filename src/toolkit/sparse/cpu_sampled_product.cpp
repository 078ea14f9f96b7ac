// The dense product at a sparse pattern, on the CPU.
#include "core/visit.h"
#include "cpu/parallel.h"
#include "toolkit/sparse/parts.h"
#include "toolkit/sparse/products.h"

namespace matstack::detail::toolkit {
namespace {

template <class T>
T sum_of_products(const T* x, const T* y, std::int64_t count) {
  // Separate sums, which the compiler can keep in vectors.
  constexpr int kSums = 32 / sizeof(T);
  T sums[kSums] = {};
  std::int64_t k = 0;
  for (; k + kSums <= count; k += kSums) {
#pragma GCC unroll 8
    for (int s = 0; s < kSums; ++s) sums[s] = add_product(sums[s], x[k + s], y[k + s]);
  }
  T total = constant<T>(0);
  for (; k < count; ++k) total = add_product(total, x[k], y[k]);
#pragma GCC unroll 8
  for (const T& sum : sums) total = total + sum;
  return total;
}

template <class T>
void sample(const Execution& execution, const SampledProduct& problem) {
  const auto pattern = CompressedRows<T>::of(problem.result);
  const T* const left = elements_of<T>(problem.left);
  const T* const right = elements_of<T>(problem.right);
  T* const values = elements_of<T>(problem.result.values());
  const std::int64_t depth = problem.left.shape()[1];
  const auto sample_rows = [=](std::int64_t begin, std::int64_t end, void*) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t at = pattern.offsets[row]; at < pattern.offsets[row + 1]; ++at) {
        values[at] =
            sum_of_products(left + row * depth, right + pattern.columns[at] * depth, depth);
      }
    }
  };
  const double row_length = static_cast<double>(problem.result.nonzeros()) / pattern.rows;
  const double cost = 2 + row_length * (2 + 0.2 * static_cast<double>(depth));
  cpu::parallel_for(execution, {.items = pattern.rows, .nanoseconds_per_item = cost}, sample_rows);
}

}  // namespace

void sample_on_cpu(const Execution& execution, const SampledProduct& problem) {
  visit_floating(problem.result.dtype(),
                 [&]<class T>(std::type_identity<T>) { sample<T>(execution, problem); });
}

}  // namespace matstack::detail::toolkit
