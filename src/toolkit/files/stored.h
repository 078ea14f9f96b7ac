// What the readers of all formats give back, and the checks that they share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/function_ref.h"
#include "matstack/toolkit/files.h"

namespace matstack::detail::toolkit {

/// Deflate shrinks data by at most this factor.
constexpr std::size_t kMostInflation = 1032;

/// A sparse matrix's entries, on the host. Indices count from 0 and lie within the shape.
struct Entries {
  Dims shape;
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> cols;
  Tensor values;
};

/// An array on the host, dense or sparse as its file has it.
using Stored = std::variant<Tensor, Entries>;

/// Throws a FileError, to which the public functions add the file's name.
[[noreturn]] void fail(const std::string& place, const std::string& cause);
std::string at_byte(std::size_t offset);
/// The start of some text from a file, in quotes and safe to print.
std::string quote(std::string_view text);

/// The count of elements. Fails if the extents, zeros aside, multiply to more than can be
/// addressed.
std::int64_t checked_count(const Dims& shape, const std::string& place);
void require_within_limit(const Dims& shape, std::size_t element_bytes, const ReadOptions& options,
                          const std::string& place);
/// Fails if a row-major array on the host has an integer that float64 would round.
void require_exact_in_float64(const Tensor& values,
                              FunctionRef<std::string(std::int64_t index)> place_of);
/// What an entry of this type takes while it is being read.
std::size_t entry_bytes(DType dtype);

/// A row-major copy on the host. The context's allocator is not asked for it.
Tensor host_copy(const View& array, const Context& context);
Dims reversed(const Dims& dims);
/// The same memory with the axes in the opposite order, which turns column-major into row-major.
View with_axes_reversed(const View& array);
/// A scalar as 1×1 and a vector as a column, for the formats that have neither.
View with_matrix_axes(const View& array);

}  // namespace matstack::detail::toolkit
