// Arrays that borrow the caller's memory. A matrix is the last two axes.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "matstack/types.h"

namespace matstack {

/// A read-only array. Strides count elements and may be zero, negative or overlapping.
class View {
 public:
  /// Row-major and contiguous.
  View(const void* data, DType dtype, const Dims& shape, Device device = Device::cpu());
  View(const void* data, DType dtype, const Dims& shape, const Dims& strides,
       Device device = Device::cpu());
  template <class T>
  View(const T* data, const Dims& shape, Device device = Device::cpu())
      : View(data, dtype_of<T>(), shape, device) {}
  template <class T>
  View(const T* data, const Dims& shape, const Dims& strides, Device device = Device::cpu())
      : View(data, dtype_of<T>(), shape, strides, device) {}

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] const Dims& strides() const { return strides_; }
  [[nodiscard]] int rank() const { return shape_.size(); }
  /// The count of elements.
  [[nodiscard]] std::int64_t size() const;
  /// Whether elements are conjugated as they are read.
  [[nodiscard]] bool is_conjugated() const { return conjugated_; }

  [[nodiscard]] const void* raw_data() const { return data_; }
  /// Throws TypeError unless T is the element type.
  template <class T>
  [[nodiscard]] const T* data() const {
    require_dtype(dtype_of<T>());
    return static_cast<const T*>(data_);
  }
  /// One element on the CPU, with an index for each axis. A negative one counts from the end. All
  /// of that is checked, so a hot loop is better off with data().
  template <class T, std::integral... Indices>
  [[nodiscard]] T element(Indices... indices) const {
    const T value = *static_cast<const T*>(address_of(dtype_of<T>(), Dims{indices...}));
    if constexpr (std::is_class_v<T>) {
      if (conjugated_) return std::conj(value);
    }
    return value;
  }

  /// These three reinterpret the same memory, and copy nothing.
  [[nodiscard]] View transposed() const;
  [[nodiscard]] View conjugated() const;
  [[nodiscard]] View adjoint() const { return transposed().conjugated(); }

 private:
  friend class MutableView;

  void require_dtype(DType wanted) const;
  [[nodiscard]] const void* address_of(DType wanted, const Dims& index) const;

  const void* data_;
  Dims shape_;
  Dims strides_;
  Device device_;
  DType dtype_;
  bool conjugated_ = false;
};

/// A writable array. No two of its elements may share memory.
class MutableView {
 public:
  MutableView(void* data, DType dtype, const Dims& shape, Device device = Device::cpu())
      : view_(data, dtype, shape, device) {}
  MutableView(void* data, DType dtype, const Dims& shape, const Dims& strides,
              Device device = Device::cpu())
      : view_(data, dtype, shape, strides, device) {}
  template <class T>
  MutableView(T* data, const Dims& shape, Device device = Device::cpu())
      : MutableView(data, dtype_of<T>(), shape, device) {}
  template <class T>
  MutableView(T* data, const Dims& shape, const Dims& strides, Device device = Device::cpu())
      : MutableView(data, dtype_of<T>(), shape, strides, device) {}

  [[nodiscard]] const View& view() const { return view_; }
  operator const View&() const { return view_; }

  [[nodiscard]] DType dtype() const { return view_.dtype(); }
  [[nodiscard]] Device device() const { return view_.device(); }
  [[nodiscard]] const Dims& shape() const { return view_.shape(); }
  [[nodiscard]] const Dims& strides() const { return view_.strides(); }
  [[nodiscard]] int rank() const { return view_.rank(); }
  [[nodiscard]] std::int64_t size() const { return view_.size(); }

  /// These borrow the memory, and are read-only.
  [[nodiscard]] View transposed() const { return view_.transposed(); }
  [[nodiscard]] View conjugated() const { return view_.conjugated(); }
  [[nodiscard]] View adjoint() const { return view_.adjoint(); }
  /// For a result that is wanted transposed.
  [[nodiscard]] MutableView mutable_transposed() const {
    MutableView result = *this;
    result.view_ = view_.transposed();
    return result;
  }

  [[nodiscard]] void* raw_data() const { return const_cast<void*>(view_.raw_data()); }
  /// Throws TypeError unless T is the element type.
  template <class T>
  [[nodiscard]] T* data() const {
    return const_cast<T*>(view_.data<T>());
  }
  /// As View::element(), and writable.
  template <class T, std::integral... Indices>
  [[nodiscard]] T& element(Indices... indices) const {
    return *static_cast<T*>(const_cast<void*>(view_.address_of(dtype_of<T>(), Dims{indices...})));
  }

 private:
  View view_;
};

namespace detail {

/// Not part of the API: a view that is writable if `data` is.
template <class T>
auto view_like(T* data, const Dims& shape, const Dims& strides, Device device) {
  return std::conditional_t<std::is_const_v<T>, View, MutableView>(data, shape, strides, device);
}

}  // namespace detail
}  // namespace matstack
