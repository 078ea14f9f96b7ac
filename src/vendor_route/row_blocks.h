// Very tall matrices, a block of rows at a time: the TSQR of Demmel, Grigori, Hoemmen and Langou
// (2012). Each block is reduced to its R, within a cache or one GPU block, and the stack of these
// has the whole matrix's R. Every step is orthogonal, so the result is as accurate as one
// Householder QR, whatever the condition.
#pragma once

#include <algorithm>
#include <optional>

#include "vendor_route/householder.h"
#include "vendor_route/operands.h"

namespace matstack::detail::vendor_route {

class RowBlocks {
 public:
  /// Returns nothing, unless splitting `a` gives more parallel work than the batch has already.
  static std::optional<RowBlocks> of(const Launch& launch, const Operand& a) {
    const Index height = std::max(kLeastShrinkage * a.cols, kBlockElements / a.cols);
    const Index count = a.rows / height;
    if (a.cols > kMostColumns || count < kLeastBlocks || count <= launch.grid.count) {
      return std::nullopt;
    }
    return RowBlocks(with_count(launch, count), height, a.cols, a.rows % height);
  }

  /// A launch whose batch is the blocks of one matrix.
  [[nodiscard]] const Launch& launch() const { return launch_; }
  [[nodiscard]] Launch one_matrix() const { return with_count(launch_, 1); }

  /// A reduced matrix has `cols` rows for each block, and then the spare rows as they were.
  [[nodiscard]] Index reduced_rows() const { return launch_.grid.count * cols_ + spare_rows_; }
  [[nodiscard]] Operand blocks(const Operand& tall) const { return split(tall, height_); }
  [[nodiscard]] Operand reduced_blocks(const Operand& reduced) const {
    return split(reduced, cols_);
  }

  /// Copies the rows below the last block between a tall matrix and a reduced one, either way.
  template <class T, class Vendor>
  void copy_spare_rows(const Operand& from, const Operand& to) const {
    if (spare_rows_ == 0) return;
    Vendor::for_each_chunk(one_matrix(), [&](Vendor& vendor) {
      vendor.write(load<T>(vendor, spare_rows<T>(from)), spare_rows<T>(to));
    });
  }

 private:
  static constexpr Index kBlockElements = 16384;
  static constexpr Index kLeastShrinkage = 8;
  static constexpr Index kLeastBlocks = 8;
  /// Beyond this, the vendors' blocked QR spends its time in gemm already.
  static constexpr Index kMostColumns = 64;

  RowBlocks(const Launch& launch, Index height, Index cols, Index spare_rows)
      : launch_(launch), height_(height), cols_(cols), spare_rows_(spare_rows) {}

  static Operand split(Operand matrix, Index height) {
    matrix.rows = height;
    matrix.batch_strides[0] = height * matrix.row_stride;
    return matrix;
  }

  template <class T>
  [[nodiscard]] Operand spare_rows(const Operand& matrix) const {
    Operand result = advanced<T>(matrix, (matrix.rows - spare_rows_) * matrix.row_stride);
    result.rows = spare_rows_;
    return result;
  }

  Launch launch_;
  Index height_;
  Index cols_;
  Index spare_rows_;
};

/// Memory for a reduced matrix.
template <class T>
class Reduced {
 public:
  Reduced(const RowBlocks& blocks, Index cols)
      : buffer_(static_cast<std::size_t>(blocks.reduced_rows() * cols) * sizeof(T),
                blocks.launch().execution),
        matrix_{static_cast<T*>(buffer_.data()), blocks.reduced_rows(), cols,
                blocks.reduced_rows()} {}

  [[nodiscard]] Operand operand() const { return operand_of(matrix_, kParts<T>); }

 private:
  Buffer buffer_;
  Matrices<T> matrix_;
};

/// Calls `solve(launch, problem)` for each matrix of a least-squares problem, with a much shorter
/// `a` and `b` that have the same solution. A non-finite `a` stays so.
template <class T, class Vendor, class Problem, class Solve>
void solve_by_row_blocks(const Launch& launch, const RowBlocks& blocks, const Problem& problem,
                         const Solve& solve) {
  const Reduced<T> short_a(blocks, problem.a.cols);
  const Reduced<T> short_b(blocks, problem.b.cols);
  for (Index matrix = 0; matrix < launch.grid.count; ++matrix) {
    const Operand a = matrix_of<T>(problem.a, launch.grid, matrix);
    const Operand b = matrix_of<T>(problem.b, launch.grid, matrix);
    Vendor::for_each_chunk(blocks.launch(), [&](Vendor& vendor) {
      const Outcomes outcomes = start_outcomes(vendor);
      const auto [q, r] = decompose_qr(vendor, load<T>(vendor, blocks.blocks(a)), a.cols,
                                       /*with_q=*/true, outcomes);
      store_result(vendor, r, blocks.reduced_blocks(short_a.operand()), {outcomes});
      const auto sides = load<T>(vendor, blocks.blocks(b));
      const auto exponents = check_and_equilibrate(vendor, sides, kRightHandSides);
      const auto projected = multiply<T>(vendor, Term<T>{q}.adjoint(), {sides});
      scale(vendor, projected, -exponents);
      vendor.write(projected, blocks.reduced_blocks(short_b.operand()));
    });
    blocks.copy_spare_rows<T, Vendor>(a, short_a.operand());
    blocks.copy_spare_rows<T, Vendor>(b, short_b.operand());

    Problem shorter = problem;
    shorter.a = short_a.operand();
    shorter.b = short_b.operand();
    shorter.x = matrix_of<T>(problem.x, launch.grid, matrix);
    shorter.rank = matrix_of<std::int32_t>(problem.rank, launch.grid, matrix);
    shorter.status = matrix_of<std::int32_t>(problem.status, launch.grid, matrix);
    if constexpr (requires { problem.cutoff; }) {
      shorter.cutoff.per_matrix = matrix_of<T>(problem.cutoff.per_matrix, launch.grid, matrix);
    }
    solve(blocks.one_matrix(), shorter);
  }
}

}  // namespace matstack::detail::vendor_route
