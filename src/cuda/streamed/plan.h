// How the kernels that read straight from device memory share out their work.
#pragma once

namespace matstack::detail::cuda {

/// Three columns most often come with three rows.
constexpr int patch_rows(int cols) { return cols == 3 ? 3 : 4; }

/// A product's result is cut into `down` × `across` patches of up to four columns.
struct ProductPatches {
  int cols = 0;
  unsigned down = 0;
  unsigned across = 0;
  /// The threads that share each patch's sums: a power of two up to a warp, or 0 if another kernel
  /// is to take the product.
  int lanes = 0;
};

}  // namespace matstack::detail::cuda
