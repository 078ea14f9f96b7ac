// One call from Python: its arguments on the way in, and its results on the way out.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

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

  /// (results, status or None, a message about failed matrices or None).
  [[nodiscard]] nb::tuple outcome() const;

 private:
  /// Whether the status stays in an ndarray, the cheapest array to make, unless a matrix fails.
  [[nodiscard]] bool status_is_provisional(Device device) const {
    return report_ == Report::failures && !device.is_cuda();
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
  std::shared_ptr<int> error_flag_;
  detail::FailureText failure_text_{};
  /// For the whole call, which may be made of many launches that are each too short to poll.
  std::optional<std::chrono::steady_clock::time_point> next_poll_;
};

}  // namespace matstack::python
