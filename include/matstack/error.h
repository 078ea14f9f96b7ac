// Everything that matstack throws derives from Error.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "matstack/tensor.h"

namespace matstack {

/// A matrix's status is 0 for success, k > 0 for the failing pivot counted from 1, or one of these.
inline constexpr std::int32_t kNoConvergence = -1;
inline constexpr std::int32_t kNonFiniteInput = -2;
/// The logarithm, root or power has no principal value in the matrix's type.
inline constexpr std::int32_t kNoPrincipalValue = -3;

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong shape, layout, device or option.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A wrong element type.
class TypeError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

/// At least one matrix of a stack failed.
class LinAlgError : public Error {
 public:
  LinAlgError(const std::string& message, Tensor status)
      : Error(message), status_(std::move(status)) {}

  /// Every matrix's status, on the CPU.
  [[nodiscard]] const Tensor& status() const { return status_; }

 private:
  Tensor status_;
};

}  // namespace matstack
