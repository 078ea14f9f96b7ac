// The use of matio, which is not safe from several threads and reports errors through a global log.
#pragma once

#include <matio.h>

#include <memory>
#include <mutex>
#include <string>

namespace matstack::detail::toolkit {

struct MatioDeleter {
  void operator()(mat_t* file) const { Mat_Close(file); }
  void operator()(matvar_t* variable) const { Mat_VarFree(variable); }
};
using MatFile = std::unique_ptr<mat_t, MatioDeleter>;
using MatVariable = std::unique_ptr<matvar_t, MatioDeleter>;

/// Has matio to itself, and keeps the errors that matio and HDF5 log. It must outlive the files
/// that are opened during it.
class MatioSession {
 public:
  MatioSession();
  MatioSession(const MatioSession&) = delete;
  MatioSession& operator=(const MatioSession&) = delete;
  ~MatioSession();

  /// Fails unless the step succeeded and no error has been logged.
  void require(bool succeeded, const std::string& place, const std::string& cause) const;
  void forget_errors() { error_.clear(); }

 private:
  std::scoped_lock<std::mutex> lock_;
  std::string error_;
};

}  // namespace matstack::detail::toolkit
