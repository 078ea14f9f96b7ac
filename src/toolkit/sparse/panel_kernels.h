// The CPU's inner loops of sparse × dense. A panel is as many adjacent columns of the dense
// matrices as fit in registers.
#pragma once

#include <cstdint>

namespace matstack::detail::toolkit {

/// Some rows of the sparse matrix, times a panel. Widths and strides count real scalars.
template <class R>
struct Panel {
  std::int64_t rows;
  /// Row i has the entries from starts[i] up to ends[i].
  const std::int64_t* starts;
  const std::int64_t* ends;
  const std::int64_t* columns;
  const R* values;
  bool conjugate;
  const R* dense;
  std::int64_t dense_stride;
  R* product;
  std::int64_t product_stride;
  std::int64_t width;
};

template <class R>
struct PanelKernel {
  void (*run)(const Panel<R>& panel);
  std::int64_t width;
};

/// The kernel for the next panel, when `remaining` of a row's `width` scalars are still to do. A
/// long row is all one panel.
/// Without `transpose`, it sets product row i to the sum of value·(dense row `column`). With it,
/// it adds value·(dense row i) to product row `column`.
template <class R>
PanelKernel<R> next_panel_kernel(bool is_complex, bool transpose, std::int64_t width,
                                 std::int64_t remaining);

}  // namespace matstack::detail::toolkit
