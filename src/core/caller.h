// What differs between the ways into an operation: allocating C++, `_into` C++, and Python.
#pragma once

#include <optional>

#include "core/array.h"
#include "core/function_ref.h"
#include "matstack/result.h"

namespace matstack::detail {

struct OutputRequest {
  const char* name;
  DType dtype;
  const Dims& shape;
  Device device;
};

class Caller {
 public:
  virtual ~Caller() = default;

  /// The next result, in the order of the operation's public results. Call checks what comes back,
  /// so a user's `out` can be handed over as it is.
  virtual Array output(const OutputRequest& request) = 0;
  /// Asked once, after the results, if matrices can fail. Nothing means that nobody wants it.
  virtual std::optional<Array> status(const OutputRequest& request, const FailureText& text) = 0;
  /// Runs the work, once all checks and requests are done.
  virtual void perform(FunctionRef<void()> work) { work(); }
  /// Called on the calling thread, now and then, during long CPU work. Throws to stop it.
  virtual void poll_interrupt() {}
};

}  // namespace matstack::detail
