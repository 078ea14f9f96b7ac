// LAPACK and BLAS from the library that a C++ program links.
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "cpu/lapack_provider.h"
#include "matstack/error.h"

// Each routine's name, its count of arguments, and how many of those are characters.
#define MATSTACK_REAL(X, name, ...) X(s##name, __VA_ARGS__) X(d##name, __VA_ARGS__)
#define MATSTACK_COMPLEX(X, name, ...) X(c##name, __VA_ARGS__) X(z##name, __VA_ARGS__)
#define MATSTACK_BOTH(...) MATSTACK_REAL(__VA_ARGS__) MATSTACK_COMPLEX(__VA_ARGS__)
#define MATSTACK_ROUTINES(X)        \
  MATSTACK_BOTH(X, gemm, 13, 2)     \
  MATSTACK_BOTH(X, gemv, 11, 1)     \
  MATSTACK_BOTH(X, trsm, 11, 4)     \
  MATSTACK_BOTH(X, trsv, 8, 3)      \
  MATSTACK_BOTH(X, getrf, 6, 0)     \
  MATSTACK_BOTH(X, potrf, 5, 1)     \
  MATSTACK_BOTH(X, geqrf, 8, 0)     \
  MATSTACK_REAL(X, orgqr, 9, 0)     \
  MATSTACK_COMPLEX(X, ungqr, 9, 0)  \
  MATSTACK_BOTH(X, gebrd, 11, 0)    \
  MATSTACK_REAL(X, gesdd, 14, 1)    \
  MATSTACK_COMPLEX(X, gesdd, 15, 1) \
  MATSTACK_REAL(X, gesvd, 14, 2)    \
  MATSTACK_COMPLEX(X, gesvd, 15, 2) \
  MATSTACK_REAL(X, syev, 9, 2)      \
  MATSTACK_COMPLEX(X, heev, 10, 2)  \
  MATSTACK_REAL(X, syevd, 11, 2)    \
  MATSTACK_COMPLEX(X, heevd, 13, 2) \
  MATSTACK_BOTH(X, trmm, 11, 4)     \
  MATSTACK_REAL(X, geqp3, 9, 0)     \
  MATSTACK_COMPLEX(X, geqp3, 10, 0) \
  MATSTACK_BOTH(X, gees, 15, 2)     \
  MATSTACK_BOTH(X, geev, 14, 2)

#define MATSTACK_DECLARE(name, arguments, characters) void name##_();
extern "C" {
MATSTACK_ROUTINES(MATSTACK_DECLARE)
}

namespace matstack::detail::cpu {
namespace {

template <std::size_t>
using Pointer = const void*;
template <std::size_t>
using Length = std::size_t;

/// A function that calls `Symbol`, adding the length that Fortran expects for each character.
template <void (*Symbol)(), std::size_t... Arguments, std::size_t... Characters>
void* with_lengths(std::index_sequence<Arguments...>, std::index_sequence<Characters...>) {
  using Fortran = void(Pointer<Arguments>..., Length<Characters>...);
  return reinterpret_cast<void*>(+[](Pointer<Arguments>... arguments) {
    reinterpret_cast<Fortran*>(Symbol)(arguments..., Length<Characters>{1}...);
  });
}

void* find_routine(const char* wanted) {
#define MATSTACK_MATCH(name, arguments, characters)                       \
  if (std::string_view(wanted) == #name) {                                \
    return with_lengths<name##_>(std::make_index_sequence<arguments>(),   \
                                 std::make_index_sequence<characters>()); \
  }
  MATSTACK_ROUTINES(MATSTACK_MATCH)
  throw Error(std::string("matstack links no LAPACK or BLAS routine ") + wanted);
}

/// The program that links matstack chooses the library, so only the library can say. A workspace
/// query touches no matrix, its 64-bit arguments read the same at either width, and it clears as
/// much of `info` as an integer takes.
int measure_integer() {
  const std::int64_t one = 1;
  const std::int64_t query = -1;
  double a = 0;
  double tau = 0;
  double work = 0;
  std::int64_t info = -1;
  using Geqrf = void(const void*, const void*, const void*, const void*, const void*, const void*,
                     const void*, const void*);
  reinterpret_cast<Geqrf*>(find_routine("dgeqrf"))(&one, &one, &a, &one, &tau, &work, &query,
                                                   &info);
  return info == 0 ? 8 : 4;
}

/// The shared object that holds BLAS, or else the program itself.
void* open_library() {
  Dl_info place;
  void* library = nullptr;
  if (dladdr(reinterpret_cast<void*>(dgemm_), &place) != 0) {
    library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }
  return library != nullptr ? library : dlopen(nullptr, RTLD_LAZY);
}

}  // namespace

LapackProvider lapack_provider() {
  return {.find = find_routine, .integer_bytes = measure_integer(), .library = open_library()};
}

}  // namespace matstack::detail::cpu
