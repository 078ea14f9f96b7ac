#include "ndarray.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/dtype.h"
#include "matstack/error.h"

namespace matstack::python {
namespace {

/// In the order of DType.
constexpr std::array<int, 5> kTypeNumbers{NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128,
                                          NPY_INT32};

int type_number(DType dtype) { return kTypeNumbers[static_cast<std::size_t>(dtype)]; }

std::optional<DType> find_dtype(const PyArray_Descr* descriptor) {
  const auto* found = std::find(kTypeNumbers.begin(), kTypeNumbers.end(), descriptor->type_num);
  if (found == kTypeNumbers.end() || !PyArray_ISNBO(descriptor->byteorder)) return std::nullopt;
  return static_cast<DType>(found - kTypeNumbers.begin());
}

PyArrayObject* as_ndarray(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

nb::object to_numpy_dtype(DType dtype) {
  return nb::steal(reinterpret_cast<PyObject*>(PyArray_DescrFromType(type_number(dtype))));
}

DType from_numpy_dtype(nb::handle dtype) {
  if (PyArray_DescrCheck(dtype.ptr())) {
    if (const auto found = find_dtype(reinterpret_cast<PyArray_Descr*>(dtype.ptr()))) return *found;
  }
  throw TypeError(std::string("expected float32, float64, complex64, complex128 or int32, got ") +
                  nb::str(dtype).c_str());
}

std::optional<Handle> borrow_plain_ndarray(nb::handle object, Access access) {
  if (!PyArray_CheckExact(object.ptr())) return std::nullopt;
  PyArrayObject* ndarray = as_ndarray(object);
  const bool plain = find_dtype(PyArray_DESCR(ndarray)) && PyArray_ISALIGNED(ndarray) &&
                     PyArray_NDIM(ndarray) <= kMaxAxes &&
                     (access == Access::read || PyArray_ISWRITEABLE(ndarray));
  if (!plain) return std::nullopt;
  return borrow_ndarray(object);
}

Handle borrow_ndarray(nb::handle object) {
  if (!PyArray_Check(object.ptr())) {
    throw TypeError(std::string("expected a NumPy array, got ") + nb::inst_name(object).c_str());
  }
  PyArrayObject* ndarray = as_ndarray(object);
  if (!PyArray_ISALIGNED(ndarray)) throw ArgumentError("expected an aligned array");

  Handle handle{nb::borrow(object), {}};
  Array& array = handle.array;
  array.data = PyArray_DATA(ndarray);
  array.dtype = from_numpy_dtype(reinterpret_cast<PyObject*>(PyArray_DESCR(ndarray)));
  array.imag_offset = detail::is_complex(array.dtype) ? 1 : 0;
  const auto scalar_bytes = static_cast<npy_intp>(detail::scalar_size(array.dtype));
  for (int axis = 0; axis < PyArray_NDIM(ndarray); ++axis) {
    array.shape.push_back(PyArray_DIM(ndarray, axis));
    array.strides.push_back(PyArray_STRIDE(ndarray, axis) / scalar_bytes);
  }
  return handle;
}

Handle allocate_ndarray(DType dtype, const Dims& shape) {
  std::array<npy_intp, kMaxAxes> extents{};
  std::copy(shape.begin(), shape.end(), extents.begin());
  const nb::object ndarray =
      nb::steal(PyArray_SimpleNew(shape.size(), extents.data(), type_number(dtype)));
  if (!ndarray.is_valid()) {
    // NumPy has a ValueError for a size that overflows, which is out of memory all the same.
    PyErr_NoMemory();
    throw nb::python_error();
  }
  return borrow_ndarray(ndarray);
}

}  // namespace matstack::python
