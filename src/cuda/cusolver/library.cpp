#include "cuda/cusolver/library.h"

#include <dlfcn.h>

#include <cctype>

namespace matstack::detail::cuda::cusolver {
namespace {

void* cublas() {
  static void* const library = open_library("cublas", CUBLAS_VER_MAJOR, "matrices of this size");
  return library;
}

void* cusolver() {
  static void* const library =
      open_library("cusolver", CUSOLVER_VER_MAJOR, "matrices of this size");
  return library;
}

void* look_up(const std::string& name) {
  return dlsym(name.starts_with("cublas") ? cublas() : cusolver(), name.c_str());
}

[[noreturn]] void fail(const std::string& routine, int status, bool out_of_memory) {
  if (out_of_memory) throw OutOfMemoryError("out of memory on the GPU, in " + routine);
  throw Error(routine + " failed with status " + std::to_string(status));
}

}  // namespace

void check_status(cublasStatus_t status, const std::string& routine) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(routine, status, status == CUBLAS_STATUS_ALLOC_FAILED);
}

void check_status(cusolverStatus_t status, const std::string& routine) {
  // Our arguments are valid, so this is how a query says that it cannot count so far.
  if (status == CUSOLVER_STATUS_INVALID_VALUE && routine.ends_with("_bufferSize")) {
    throw ArgumentError(routine + " refuses matrices of this size");
  }
  if (status == CUSOLVER_STATUS_INTERNAL_ERROR)
    throw InternalError(routine + " failed with an internal error");
  if (status != CUSOLVER_STATUS_SUCCESS) {
    fail(routine, status, status == CUSOLVER_STATUS_ALLOC_FAILED);
  }
}

void* find_routine(const std::string& name) {
  void* const routine = look_up(name);
  if (routine == nullptr) throw Error("the installed CUDA libraries have no routine " + name);
  return routine;
}

bool has_routine(const std::string& name) { return look_up(name) != nullptr; }

std::string name_for(std::string name, DType dtype) {
  const std::size_t letter = name.find('Z');
  name[letter] = static_cast<char>(std::toupper(vendor_route::letter_of(dtype)));
  if (is_complex(dtype)) return name;
  // Real matrices are orthogonal or symmetric where complex ones are unitary or Hermitian.
  if (name.compare(letter + 1, 2, "un") == 0) name.replace(letter + 1, 2, "or");
  if (name.compare(letter + 1, 2, "he") == 0) name.replace(letter + 1, 2, "sy");
  return name;
}

}  // namespace matstack::detail::cuda::cusolver
