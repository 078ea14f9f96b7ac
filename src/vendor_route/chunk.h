// The base of each back end's Vendor, which contract.h describes.
#pragma once

#include <cstddef>
#include <span>

#include "core/execution.h"
#include "vendor_route/matrices.h"

namespace matstack::detail::vendor_route {

/// Consecutive matrices of a launch, and the scratch for them.
class Chunk {
 public:
  static constexpr std::size_t kAlignment = 64;

  /// A workspace query, which holds no matrices and counts the scratch for one.
  explicit Chunk(const Launch& launch);
  /// `scratch` is aligned, and has `count` times the query's bytes.
  Chunk(const Launch& launch, Index first, Index count, std::span<std::byte> scratch);

  [[nodiscard]] const Launch& launch() const { return launch_; }
  [[nodiscard]] Index first() const { return first_; }
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool is_workspace_query() const { return count_ == 0; }
  [[nodiscard]] std::size_t scratch_bytes() const { return used_; }

  /// Uninitialised, and valid as long as the chunk. In a launch of one matrix the stride is 0, so
  /// that the chunks of another launch can all share it.
  template <class T>
  Matrices<T> allocate(Index rows = 1, Index cols = 1) {
    const Index ld = leading_dimension(rows, cols, sizeof(T));
    T* const data = static_cast<T*>(take(ld, cols, sizeof(T)));
    return {data, rows, cols, ld, launch_.grid.count == 1 ? 0 : ld * cols};
  }

 protected:
  void* take(Index rows, Index cols, std::size_t element_bytes);

 private:
  [[nodiscard]] Index leading_dimension(Index rows, Index cols, std::size_t element_bytes) const;

  const Launch& launch_;
  Index first_;
  Index count_;
  std::size_t address_;
  std::size_t capacity_ = 0;
  std::size_t used_ = 0;
};

}  // namespace matstack::detail::vendor_route
