// LAPACK and BLAS from SciPy, so that the package needs no system library.
#pragma once

namespace matstack::python {

/// Imports SciPy now rather than at first need. After that, no thread takes the GIL for LAPACK.
void load_lapack();

}  // namespace matstack::python
