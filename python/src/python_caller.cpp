#include "python_caller.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <utility>

#include "frontend/copy.h"
#include "frontend/status.h"
#include "matstack/error.h"
#include "shutdown.h"

namespace matstack::python {

bool PythonCaller::flag(const char* name) const {
  const nb::object value = options_[name];
  // Numbers pass, for 0, 1 and numpy.bool. A string such as "no" must not count as true.
  if (!PyNumber_Check(value.ptr())) throw TypeError(complaint(name, "True or False"));
  return static_cast<bool>(nb::bool_(value));
}

std::int64_t PythonCaller::integer(const char* name) const {
  const nb::object value = options_[name];
  if (!PyIndex_Check(value.ptr())) throw TypeError(complaint(name, "an integer"));
  std::int64_t result = 0;
  if (!nb::try_cast(value, result)) throw ArgumentError(complaint(name, "an integer of 64 bits"));
  return result;
}

std::optional<double> PythonCaller::optional_real(const char* name) const {
  std::optional<double> result;
  if (!nb::try_cast(options_[name], result)) throw TypeError(complaint(name, "a real number"));
  return result;
}

std::size_t PythonCaller::choice(const char* name, std::span<const char* const> words) const {
  if (std::string word; nb::try_cast(options_[name], word)) {
    const auto found = std::find(words.begin(), words.end(), word);
    if (found != words.end()) return found - words.begin();
  }
  std::string wanted;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) wanted += i + 1 < words.size() ? ", " : " or ";
    wanted += std::string("'") + words[i] + "'";
  }
  throw ArgumentError(complaint(name, wanted));
}

Array PythonCaller::output(const detail::OutputRequest& request) {
  const Handle result =
      out_ != nullptr ? *std::exchange(out_, nullptr) : allocate(workspace_, request);
  results_.append(result.owner);
  return result.array;
}

std::optional<Array> PythonCaller::status(const detail::OutputRequest& request,
                                          const detail::FailureText& text) {
  if (report_ == Report::nothing) return std::nullopt;
  failure_text_ = text;
  const Device device = request.device;
  if (!status_is_provisional(device, request.shape)) {
    status_.emplace(allocate(workspace_, request));
  } else if (!device.is_cuda()) {
    status_.emplace(allocate(Workspace(), request));
  } else {
    status_ = {nb::none(), Array::contiguous(nullptr, request.dtype, request.shape, device)};
  }
  Array& status = status_->array;
  if (report_ == Report::failures && device.is_cuda()) watch_.emplace(status, context());
  return status;
}

void PythonCaller::perform(detail::FunctionRef<void()> work) {
  const nb::gil_scoped_release released;
  work();
}

void PythonCaller::poll_interrupt() {
  constexpr std::chrono::milliseconds kInterval{100};
  const auto now = std::chrono::steady_clock::now();
  if (!next_poll_) next_poll_ = now + kInterval;
  if (now < *next_poll_) return;
  next_poll_ = now + kInterval;
  if (must_stop_for_exit()) throw Error("the interpreter is exiting");
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

nb::object PythonCaller::outcome() {
  if (!status_) return nb::make_tuple(results_, nb::none(), nb::none());
  const Array& status = status_->array;
  std::optional<std::string> failures;
  if (watch_) {
    bool is_raised = false;
    perform([&] {
      is_raised = watch_->is_raised();
      // A raised flag proves nothing, as an abandoned call's kernel can still raise it.
      if (is_raised && needs_status_)
        failures = detail::describe_failures(status, context(), failure_text_);
    });
    if (is_raised && !needs_status_) return nb::none();
  } else if (report_ == Report::failures) {
    failures = detail::describe_failures(status, context(), failure_text_);
  }
  if (failures && status_is_provisional(status.device, status.shape)) {
    const Handle kept = allocate(workspace_, {"status", status.dtype, status.shape, status.device});
    detail::copy_array(status, kept.array, context());
    return nb::make_tuple(results_, kept.owner, failures);
  }
  return nb::make_tuple(results_, status_->owner, failures);
}

Handle PythonCaller::allocate(const Workspace& source, const detail::OutputRequest& request) {
  std::optional<Handle> handle = source.new_array(request.dtype, request.shape);
  if (!handle) {
    throw OutOfMemoryError("out of memory on " + to_string(request.device) + " for " +
                           request.name + ", " + to_string(request.dtype) + " of shape " +
                           to_string(request.shape));
  }
  return std::move(*handle);
}

std::string PythonCaller::complaint(const char* option, const std::string& wanted) const {
  return std::string(function_) + ": " + option + " must be " + wanted + ", got " +
         nb::repr(options_[option]).c_str();
}

}  // namespace matstack::python
