// New arrays, and changes of element type.
#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "matstack/tensor.h"
#include "matstack/toolkit/number.h"

namespace matstack {

struct MakeOptions {
  Context context{};
  /// By default that of the numbers given, and float64 where there are none.
  std::optional<DType> dtype{};
  Device device = Device::cpu();
};

Tensor zeros(const Dims& shape, const MakeOptions& options = {});
Tensor ones(const Dims& shape, const MakeOptions& options = {});
Tensor full(const Dims& shape, const Number& value, const MakeOptions& options = {});
/// Ones on the diagonal of each matrix of `shape`.
Tensor eye(const Dims& shape, const MakeOptions& options = {});
/// 0, 1, ... up to but not including `stop`.
Tensor arange(const Number& stop, const MakeOptions& options = {});
Tensor arange(const Number& start, const Number& stop, const Number& step,
              const MakeOptions& options = {});

namespace detail {
/// Not part of the API.
Tensor stacked_rows(const std::vector<View>& rows, bool is_matrix, const MakeOptions& options);
}  // namespace detail

/// `tensor({1.0, 2.0})`.
template <class T>
Tensor tensor(std::initializer_list<T> values, const MakeOptions& options = {}) {
  return detail::stacked_rows({View(values.begin(), {std::ssize(values)})}, false, options);
}

/// `tensor({{1.0, 2.0}, {3.0, 4.0}})`.
template <class T>
Tensor tensor(std::initializer_list<std::initializer_list<T>> rows,
              const MakeOptions& options = {}) {
  std::vector<View> views;
  for (const auto& row : rows) views.emplace_back(row.begin(), Dims{std::ssize(row)});
  return detail::stacked_rows(views, true, options);
}

struct CastOptions {
  Context context{};
};

/// Always a new, contiguous array. Reals become integers by truncation, stopping at the ends of the
/// type, and NaN becomes 0. Complex numbers do not become real: use `real` or `abs`.
Tensor cast(const View& a, DType dtype, const CastOptions& options = {});
/// Sets `out` to a number, or to an array that broadcasts to it, cast to its type.
void assign(const MutableView& out, const ArrayOrNumber& value, const CastOptions& options = {});

/// The only element of an array, cast to T. Waits for the context's stream.
template <class T>
T item(const View& a, const CastOptions& options = {});

}  // namespace matstack
