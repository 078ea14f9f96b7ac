// The part of Matrices that needs the library, which the tests of teams do without.
#include <type_traits>

#include "support/matrices.h"

namespace matstack::test {
namespace {

template <class Visitor>
auto visit_dtype(DType dtype, const Visitor& visitor) {
  if (dtype == DType::float32) return visitor(float{});
  if (dtype == DType::float64) return visitor(double{});
  if (dtype == DType::complex64) return visitor(std::complex<float>{});
  if (dtype == DType::complex128) return visitor(Scalar{});
  return visitor(std::int32_t{});
}

Index extent(const Tensor& tensor, int axis) {
  return axis < tensor.rank() ? tensor.shape()[axis] : 1;
}

}  // namespace

Matrices::Matrices(const Tensor& tensor)
    : count_(extent(tensor, 0)), rows_(extent(tensor, 1)), cols_(extent(tensor, 2)) {
  visit_dtype(tensor.dtype(), [&]<class T>(T /*type*/) {
    for (const T value : tensor.to_vector<T>()) values_.emplace_back(value);
  });
}

Tensor Matrices::to_tensor(DType dtype) const {
  Tensor tensor(dtype, {count_, rows_, cols_});
  visit_dtype(dtype, [&]<class T>(T /*type*/) {
    T* next = tensor.data<T>();
    for (const Scalar value : values_) {
      if constexpr (std::is_arithmetic_v<T>) {
        *next++ = static_cast<T>(value.real());
      } else {
        *next++ = static_cast<T>(value);
      }
    }
  });
  return tensor;
}

}  // namespace matstack::test
