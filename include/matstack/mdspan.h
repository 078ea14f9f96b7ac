// Views of std::mdspan, which copy nothing. It asks only for that class's interface, so it needs no
// C++23 itself.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "matstack/view.h"

namespace matstack {
namespace detail {

/// Not part of the API.
template <class T>
concept Mdspan = requires(const T& x) {
  x.data_handle();
  x.mapping();
};

}  // namespace detail

/// A View if the elements are const, and otherwise a MutableView. The device says where they lie.
template <detail::Mdspan Span>
[[nodiscard]] auto view_of(const Span& x, Device device = Device::cpu()) {
  using Element = typename Span::element_type;
  static_assert(Span::is_always_strided(), "this mdspan's layout has no strides");
  static_assert(std::is_same_v<typename Span::data_handle_type, Element*> &&
                    std::is_same_v<typename Span::reference, Element&>,
                "this mdspan's accessor does more than index a pointer");
  Dims shape;
  Dims strides;
  if constexpr (Span::rank() > 0) {
    for (std::size_t axis = 0; axis < Span::rank(); ++axis) {
      shape.push_back(static_cast<std::int64_t>(x.extent(axis)));
      strides.push_back(static_cast<std::int64_t>(x.stride(axis)));
    }
  }
  // A layout of the user's need not begin at the handle.
  Element* const first = x.empty() ? x.data_handle() : &x[std::array<int, Span::rank()>{}];
  return detail::view_like(first, shape, strides, device);
}

}  // namespace matstack
