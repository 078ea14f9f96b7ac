// What the interpreter asks of an instruction set. Only plain data and function pointers cross.
//
// A workspace is an array of packs, and `code` holds counts, and offsets into it in bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/instruction_set.h"
#include "fusion/maps.h"
#include "kernels/operand.h"
#include "matstack/types.h"

namespace matstack::detail::cpu::fused {

using Routine = void (*)(const int* code, char* workspace);
/// Returns whether any lane is left to the step's own kernel, and makes its status there not 0.
using QuickRoutine = bool (*)(const int* code, char* workspace);
using Transfer = void (*)(const Grid& grid, std::int64_t first, const Operand& operand, char* tile);
/// For a whole pack of matrices that lie end to end, each of at least 16 bytes.
using DenseTransfer = void (*)(void* matrices, std::ptrdiff_t scalars, char* tile);

/// Of a product's tile. The sums, a row of one factor and an element of the other fill 16
/// registers.
inline constexpr int kMostTileRows = 4;
inline constexpr int kMostTileCols = 3;
/// So few sums would wait for themselves, so each is made in two halves.
inline constexpr int kMostSplitSums = 6;
inline constexpr int kQuickOrders = 8;

struct Routines {
  int lanes;
  /// count, and for each element: result, arguments.
  Routine maps[fusion::kMapCount];
  /// Indexed like the maps. count, length, and for each row: result, elements.
  Routine reductions[fusion::kMapCount];
  /// By rows and columns, from 1. terms; for each: negate the sums first, depth, then start, stride
  /// and stride in depth of each factor; negate the sums; then start, row stride and column stride
  /// of the result; the addend's sign or 0, and the same of the addend.
  Routine products[kMostTileRows][kMostTileCols];
  /// Real and then complex, by order from 1. Each of a, b and x as its start and its strides in
  /// packs; columns, status.
  QuickRoutine solves[2][kQuickOrders];
  /// a, u and p likewise; rotation, whether p is wanted, status.
  QuickRoutine polar;
  /// start, count. Turns int32s that a kernel stored into reals.
  Routine from_indices;
  /// Adds the first lanes of `count` packs to as many sums.
  void (*accumulate)(void* sums, const void* packs, int count, int lanes);
  /// Whether any lane of a pack is not 0.
  bool (*any)(const void* pack);
  /// Real and then complex.
  Transfer loads[2];
  Transfer stores[2];
  DenseTransfer dense_load;
  DenseTransfer dense_store;
};

template <InstructionSet Set>
Routines routines(DType precision);

}  // namespace matstack::detail::cpu::fused
