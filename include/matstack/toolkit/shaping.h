// Other arrangements of an array's elements. A negative axis counts from the end.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

#include "matstack/tensor.h"

namespace matstack {

/// As a Python slice: a negative end counts from the last element, and ends are clamped.
struct Range {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

namespace detail {

// Not part of the API.
template <class A>
concept AnyArray = std::same_as<A, View> || std::same_as<A, MutableView> || std::same_as<A, Tensor>;

}  // namespace detail

// These copy nothing, and return the kind of array that they are given. A part of a Tensor can be
// written to, and keeps the memory alive.

/// One extent may be -1. It is an error if the strides allow no such view.
template <detail::AnyArray A>
A reshape(const A& a, const Dims& shape);
/// Axis i of the result is axis `axes[i]` of `a`.
template <detail::AnyArray A>
A permute(const A& a, const Dims& axes);
/// Exchanges the last two axes.
template <detail::AnyArray A>
A transpose(const A& a);
template <detail::AnyArray A>
A slice(const A& a, int axis, const Range& range);
/// One position along `axis`, without that axis. A negative index counts from the end.
template <detail::AnyArray A>
A at(const A& a, int axis, std::int64_t index);
/// Of each matrix. A positive offset is above the main diagonal.
template <detail::AnyArray A>
A diagonal(const A& a, std::int64_t offset = 0);

/// Borrows the memory of `a`.
View broadcast_to(const View& a, const Dims& shape);

struct ConcatenateOptions {
  Context context{};
  int axis = 0;
};
Tensor concatenate(const std::vector<View>& arrays, const ConcatenateOptions& options = {});

struct DiagonalMatrixOptions {
  Context context{};
};
/// (..., n) to (..., n, n).
Tensor diagonal_matrix(const View& values, const DiagonalMatrixOptions& options = {});

struct KronOptions {
  Context context{};
};
/// The Kronecker product of each pair of matrices. The axes before them broadcast.
Tensor kron(const View& a, const View& b, const KronOptions& options = {});

}  // namespace matstack
