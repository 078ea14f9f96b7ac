// Products through gemm, which reads and writes the operands in place wherever it can.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>

#include "kernels/matmul.h"
#include "vendor_route/operands.h"
#include "vendor_route/steps.h"

namespace matstack::detail::vendor_route {

/// The operand's own memory, if that is column-major and aligned. Ignores conjugation. The answer
/// depends on the launch alone, so a workspace query gets the same one.
template <class T, class Vendor>
std::optional<Matrices<T>> in_place(const Vendor& vendor, const Operand& operand) {
  const Grid& grid = vendor.launch().grid;
  if (kIsComplex<T> && operand.imag_offset != 1) return std::nullopt;
  if (reinterpret_cast<std::uintptr_t>(operand.data) % alignof(T) != 0) return std::nullopt;
  if (operand.rows > 1 && operand.row_stride != kParts<T>) return std::nullopt;

  const Index pitch = operand.cols > 1 ? operand.col_stride : operand.rows * kParts<T>;
  const Index ld = pitch / kParts<T>;
  if (pitch % kParts<T> != 0 || ld < operand.rows || ld > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }

  for (int axis = 0; axis < grid.rank; ++axis) {
    if (operand.step(axis) % kParts<T> != 0) return std::nullopt;
  }
  const Index stride = Vendor::kOneMatrixAtATime ? 0 : uniform_stride(operand, grid).value_or(-1);
  if (stride < 0) return std::nullopt;
  T* const data = static_cast<T*>(matrix_of<T>(operand, grid, vendor.first()).data);
  return Matrices<T>{data, operand.rows, operand.cols, ld, stride / kParts<T>};
}

struct GemmInput {
  Op op;
  AnyMatrices matrices;
};

template <class T, class Vendor>
GemmInput gemm_input(Vendor& vendor, const Operand& operand) {
  const bool conjugate = kIsComplex<T> && operand.conjugate;
  // BLAS can conjugate only what it transposes.
  if (const auto direct = in_place<T>(vendor, operand); direct && !conjugate) {
    return {Op::none, *direct};
  }
  if (const auto flipped = in_place<T>(vendor, operand.transposed())) {
    return {conjugate ? Op::adjoint : Op::transpose, *flipped};
  }
  return {Op::none, load<T>(vendor, operand)};
}

/// The same product, restated so that the output is not conjugated, and is column-major if it can
/// be. A vector becomes a column.
inline MatmulProblem oriented_for_gemm(MatmulProblem problem) {
  if (problem.product.conjugate) {
    for (Operand* operand : {&problem.a, &problem.b, &problem.product}) {
      operand->conjugate = !operand->conjugate;
    }
  }
  const Operand& product = problem.product;
  const bool by_rows =
      product.cols > 1 && (product.rows == 1 || std::abs(product.col_stride) < product.row_stride);
  return by_rows ? transposed(problem) : problem;
}

template <class T, class Vendor>
void run(const Launch& launch, const MatmulProblem& given) {
  const MatmulProblem problem = oriented_for_gemm(given);
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) {
    const GemmInput a = gemm_input<T>(vendor, problem.a);
    const GemmInput b = gemm_input<T>(vendor, problem.b);
    auto direct = in_place<T>(vendor, problem.product);
    // cuBLAS does not promise to write matrices that interleave.
    if (direct && direct->stride != 0 && direct->stride < direct->ld * direct->cols) direct.reset();
    const Matrices<T> product =
        direct ? *direct : vendor.template allocate<T>(problem.product.rows, problem.product.cols);
    vendor.gemm(a.op, a.matrices, b.op, b.matrices, product);
    if (!direct) vendor.write(product, problem.product);
  });
}

}  // namespace matstack::detail::vendor_route
