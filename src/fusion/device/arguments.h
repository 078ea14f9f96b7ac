// The one parameter of a generated kernel.
#pragma once

#include <cstdint>

#include "kernels/operand.h"

namespace matstack::detail {

/// Where an input, an output or the status is. Strides count scalars.
struct Place {
  void* data;
  /// For an input that is a number, the first two are the bits of its parts, as doubles.
  std::int64_t batch_strides[kGridAxes];
  std::int64_t row_stride;
  std::int64_t col_stride;
  std::int64_t imag_offset;
  std::int64_t round_stride;
};

/// A kernel is given only as many places as it has ports.
template <int Ports>
struct Arguments {
  Grid grid;
  std::int64_t rounds;
  int* error_flag;
  Place status;
  Place steps;
  /// The inputs, and then the outputs.
  Place ports[Ports];
};

/// A kernel's parameters may take 4 KiB.
inline constexpr int kMostPorts = 53;
static_assert(sizeof(Arguments<kMostPorts>) <= 4096);

}  // namespace matstack::detail
