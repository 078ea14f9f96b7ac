// Views of Eigen's matrices, which copy nothing. It needs Eigen 3.4 or later.
//
// Each function gives a MutableView if the elements can be written, and otherwise a View. The
// device is for a Map or span over a GPU's memory.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <ranges>
#include <type_traits>

#include "matstack/error.h"
#include "matstack/view.h"

namespace matstack {
namespace detail {

// Not part of the API.

template <class Derived>
void takes_eigen(const Eigen::DenseBase<Derived>&);

template <class T>
concept EigenDense = requires(const T& x) {
  detail::takes_eigen(x);
};

template <class Range>
concept EigenStack = !EigenDense<Range> && std::ranges::contiguous_range<Range> &&
                     EigenDense<std::ranges::range_value_t<Range>>;

template <class Dense>
auto view_of_eigen(Dense& x, Device device) {
  static_assert((Dense::Flags & Eigen::DirectAccessBit) != 0,
                "this Eigen expression has no memory to view, so evaluate it first");
  return view_like(x.data(), {x.rows(), x.cols()}, {x.rowStride(), x.colStride()}, device);
}

template <EigenStack Range>
auto view_of_eigen(Range& stack, Device device) {
  using Member = std::ranges::range_value_t<Range>;
  static_assert(std::is_base_of_v<Eigen::PlainObjectBase<Member>, Member> &&
                    Member::SizeAtCompileTime != Eigen::Dynamic,
                "only matrices of a fixed size lie in one stack, so give others to a Ragged");
  constexpr std::int64_t kRows = Member::RowsAtCompileTime;
  constexpr std::int64_t kCols = Member::ColsAtCompileTime;
  constexpr std::size_t kStep = sizeof(Member) / sizeof(typename Member::Scalar);
  return view_like(std::ranges::empty(stack) ? nullptr : std::ranges::data(stack)->data(),
                   {std::ranges::size(stack), kRows, kCols},
                   {kStep, Member::IsRowMajor ? kCols : 1, Member::IsRowMajor ? 1 : kRows}, device);
}

template <class T>
concept OfEigen = EigenDense<std::remove_cvref_t<T>> || EigenStack<T>;

}  // namespace detail

/// Of a matrix, array, Map, Ref or block, with the shape (rows, cols). Or of a std::vector, array
/// or span of fixed-size ones, with the shape (count, rows, cols). As in Eigen, a vector is a
/// matrix of one column.
template <detail::OfEigen T>
[[nodiscard]] auto view_of(T&& x, Device device = Device::cpu()) {
  return detail::view_of_eigen(x, device);
}

/// The same of a single row or column, with the shape (n) or (count, n). That is the shape of
/// eigenvalues, pivots and bands.
template <detail::OfEigen T>
[[nodiscard]] auto vector_view_of(T&& x, Device device = Device::cpu()) {
  const auto matrices = view_of(x, device);
  Dims shape;
  Dims strides;
  const int dropped = matrices.rank() - (matrices.shape()[-1] == 1 ? 1 : 2);
  if (matrices.shape()[dropped] != 1) {
    throw ArgumentError("vector_view_of: x has shape " + to_string(matrices.shape()) +
                        ", expected one row or one column");
  }
  for (int axis = 0; axis < matrices.rank(); ++axis) {
    if (axis == dropped) continue;
    shape.push_back(matrices.shape()[axis]);
    strides.push_back(matrices.strides()[axis]);
  }
  return std::remove_const_t<decltype(matrices)>(matrices.raw_data(), matrices.dtype(), shape,
                                                 strides, device);
}

}  // namespace matstack
