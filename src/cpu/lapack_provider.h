// Where LAPACK and BLAS come from: SciPy in the Python module, a linked library in C++.
#pragma once

namespace matstack::detail::cpu {

struct LapackProvider {
  /// The address of a routine such as "dgetrf", with SciPy's signature: Fortran's, without hidden
  /// string lengths. Throws if there is none.
  void* (*find)(const char* name);
  /// 4, or 8 for an ILP64 library.
  int integer_bytes;
  /// A dlopen handle whose dependencies include the library, for finding its thread controls.
  void* library;
};

/// Defined by whichever binary links the core. It is called, and `find` too, only on a thread that
/// called into matstack, at first need and with no lock held, so it may take Python's GIL.
LapackProvider lapack_provider();

}  // namespace matstack::detail::cpu
