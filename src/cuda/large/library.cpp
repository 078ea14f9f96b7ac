#include "cuda/large/library.h"

#include <dlfcn.h>

#include <cctype>

#include "matstack/error.h"

namespace matstack::detail::cuda::large {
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

/// Prefers a copy that is loaded already, such as PyTorch's: two in one process waste a gigabyte.
void* open_library(const std::string& stem, int version, const std::string& users) {
  const std::string soname = "lib" + stem + ".so." + std::to_string(version);
  const std::string in_toolkit = MATSTACK_CUDA_LIBRARY_DIR "/" + soname;
  void* library = dlopen(soname.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) library = dlopen(soname.c_str(), RTLD_LAZY);
  if (library == nullptr) library = dlopen(in_toolkit.c_str(), RTLD_LAZY);
  if (library != nullptr) return library;
  const char* const reason = dlerror();
  throw Error(users + " need " + soname + " on the GPU, which could not be loaded (" +
              (reason != nullptr ? reason : "no reason given") +
              "). Install the CUDA toolkit's libraries, and add their folder to LD_LIBRARY_PATH.");
}

void check_status(cublasStatus_t status, const std::string& routine) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(routine, status, status == CUBLAS_STATUS_ALLOC_FAILED);
}

void check_status(cusolverStatus_t status, const std::string& routine) {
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
  name[letter] = static_cast<char>(std::toupper(staged::letter_of(dtype)));
  // Real matrices are orthogonal where complex ones are unitary.
  if (!is_complex(dtype) && name.compare(letter + 1, 2, "un") == 0)
    name.replace(letter + 1, 2, "or");
  return name;
}

}  // namespace matstack::detail::cuda::large
