#include "vendor_route/chunk.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "matstack/error.h"

namespace matstack::detail::vendor_route {
namespace {

/// More than any machine has, and little enough that sums of such sizes cannot overflow.
constexpr double kMostBytes = 0x1p48;
/// Columns that lie a multiple of this apart map to a few sets of a CPU's cache.
constexpr std::size_t kAliasingPitch = 512;

}  // namespace

// The address is never followed. It is not null, because that would mean an absent matrix.
Chunk::Chunk(const Launch& launch) : launch_(launch), first_(0), count_(0), address_(kAlignment) {}

Chunk::Chunk(const Launch& launch, Index first, Index count, std::span<std::byte> scratch)
    : launch_(launch),
      first_(first),
      count_(count),
      address_(reinterpret_cast<std::uintptr_t>(scratch.data())),
      capacity_(scratch.size()) {}

void* Chunk::take(Index rows, Index cols, std::size_t element_bytes) {
  const double bytes = static_cast<double>(rows) * static_cast<double>(cols) *
                       static_cast<double>(std::max<Index>(count_, 1) * element_bytes);
  if (bytes > kMostBytes) {
    throw OutOfMemoryError("out of memory: no room for a working copy of a " +
                           std::to_string(rows) + " x " + std::to_string(cols) + " matrix");
  }
  const std::uintptr_t start = address_ + used_;
  used_ += (static_cast<std::size_t>(bytes) + kAlignment - 1) / kAlignment * kAlignment;
  if (!is_workspace_query() && used_ > capacity_) {
    throw Error("the LAPACK library asked for more workspace than it had announced");
  }
  return reinterpret_cast<void*>(start);
}

Index Chunk::leading_dimension(Index rows, Index cols, std::size_t element_bytes) const {
  const bool aliases = !launch_.execution.device.is_cuda() && cols > 1 &&
                       static_cast<std::size_t>(rows) * element_bytes % kAliasingPitch == 0;
  return aliases ? rows + static_cast<Index>(kAlignment / element_bytes) : rows;
}

}  // namespace matstack::detail::vendor_route
