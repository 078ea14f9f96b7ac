// Runs one of row_steps.h on either device.
#pragma once

#include <cstdint>

#include "cpu/parallel.h"
#include "cuda/backend.h"

namespace matstack::detail::toolkit {

/// for_each_row.cu lists the steps.
template <class Step>
void launch_for_each_row(const Execution& execution, std::int64_t rows, const Step& step);

/// `elements` is how many the rows have between them.
template <class Step>
void for_each_row(const Execution& execution, std::int64_t rows, std::int64_t elements,
                  const Step& step) {
  if (rows == 0) return;
  if (!execution.device.is_cuda()) {
    const double cost = 3 + static_cast<double>(elements) / static_cast<double>(rows);
    cpu::parallel_for(execution, {.items = rows, .nanoseconds_per_item = cost},
                      [&](std::int64_t begin, std::int64_t end, void*) {
                        for (std::int64_t row = begin; row < end; ++row) step(row);
                      });
  } else if constexpr (kWithCuda) {
    launch_for_each_row(execution, rows, step);
  }
}

}  // namespace matstack::detail::toolkit
