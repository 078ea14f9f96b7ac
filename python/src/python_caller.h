// One call from Python: its arguments on the way in, and its results on the way out.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "frontend/status.h"
#include "handle.h"
#include "ops/spec.h"
#include "workspace.h"

namespace matstack::python {

/// What to do about failed matrices. The values are shared with matstack._arguments.
enum class Report { nothing = 0, failures = 1, status = 2 };

class PythonCaller : public detail::ops::SpecCaller {
 public:
  PythonCaller(const char* function, const nb::dict& options, Report report,
               const Workspace& workspace)
      : function_(function), options_(options), report_(report), workspace_(workspace) {}

  void set_out(const Handle& out) { out_ = &out; }

  [[nodiscard]] const Context& context() const override { return workspace_.context(); }
  [[nodiscard]] bool flag(const char* name) const override;
  [[nodiscard]] std::int64_t integer(const char* name) const override;
  [[nodiscard]] std::optional<double> optional_real(const char* name) const override;
  [[nodiscard]] std::size_t choice(const char* name,
                                   std::span<const char* const> words) const override;

  Array output(const detail::OutputRequest& request) override;
  std::optional<Array> status(const detail::OutputRequest& request,
                              const detail::FailureText& text) override;
  void perform(detail::FunctionRef<void()> work) override;
  void poll_interrupt() override;

  /// For a fused kernel, which raises the error flag with no status to write. A GPU's failure then
  /// has no outcome.
  void do_without_status() { needs_status_ = false; }

  /// (results, status or None, a message about failed matrices or None), or None.
  [[nodiscard]] nb::object outcome();

 private:
  /// Whether the status is kept out of the user's library, whose arrays are slow to make, unless a
  /// matrix fails. It is then an ndarray, or lies beside a GPU's error flag.
  [[nodiscard]] bool status_is_provisional(Device device, const Dims& shape) const {
    return report_ == Report::failures &&
           (!device.is_cuda() || !needs_status_ || detail::StatusWatch::fits_beside_flag(shape));
  }
  [[nodiscard]] static Handle allocate(const Workspace& source,
                                       const detail::OutputRequest& request);
  [[nodiscard]] std::string complaint(const char* option, const std::string& wanted) const;

  const char* function_;
  const nb::dict& options_;
  Report report_;
  const Workspace& workspace_;
  const Handle* out_ = nullptr;
  nb::list results_;
  std::optional<Handle> status_;
  std::optional<detail::StatusWatch> watch_;
  bool needs_status_ = true;
  detail::FailureText failure_text_{};
  /// For the whole call, which may be made of many launches that are each too short to poll.
  std::optional<std::chrono::steady_clock::time_point> next_poll_;
};

}  // namespace matstack::python
