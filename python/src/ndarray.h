// NumPy arrays and dtypes, through NumPy's C API: it costs a tenth of going through Python.
#pragma once

#include <optional>

#include "handle.h"

namespace matstack::python {

void import_numpy();

nb::object to_numpy_dtype(DType dtype);
/// Throws TypeError unless `dtype` is a numpy.dtype that the core has.
DType from_numpy_dtype(nb::handle dtype);

/// Nothing unless `object` is an ndarray, and no subclass, that the core can use as it is.
std::optional<Handle> borrow_plain_ndarray(nb::handle object, Access access);
/// Throws unless `object` is an aligned ndarray of a type that the core has.
Handle borrow_ndarray(nb::handle object);
Handle allocate_ndarray(DType dtype, const Dims& shape);

}  // namespace matstack::python
