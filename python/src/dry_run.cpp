#include "dry_run.h"

#include <cstdint>
#include <optional>

#include "ndarray.h"
#include "ops/spec.h"
#include "python_caller.h"

namespace matstack::python {
namespace {

class DryRun final : public PythonCaller {
 public:
  using PythonCaller::PythonCaller;

  Array output(const detail::OutputRequest& request) override {
    results_.append(nb::make_tuple(to_numpy_dtype(request.dtype), to_tuple(request.shape)));
    // Nothing is written there, but results must not seem to overlap.
    void* const address = to_pointer(next_address_);
    const Array result = Array::contiguous(address, request.dtype, request.shape, request.device);
    const auto count = static_cast<std::uintptr_t>(detail::element_count(request.shape));
    next_address_ += (count * size_of(request.dtype) + kAlignment) / kAlignment * kAlignment;
    return result;
  }

  std::optional<Array> status(const detail::OutputRequest& /*request*/,
                              const detail::FailureText& text) override {
    pivot_cause_ = nb::str(text.pivot_cause);
    return std::nullopt;
  }

  void perform(detail::FunctionRef<void()> /*work*/) override {}

  [[nodiscard]] nb::tuple findings() const { return nb::make_tuple(results_, pivot_cause_); }

 private:
  static constexpr std::uintptr_t kAlignment = 16;

  /// The inputs are at address 0, and far smaller than this.
  std::uintptr_t next_address_ = std::uintptr_t{1} << 60;
  nb::list results_;
  nb::object pivot_cause_ = nb::none();
};

}  // namespace

nb::tuple dry_run(const char* function, const nb::list& inputs, const nb::dict& options) {
  const Workspace unused;
  DryRun call(function, options, Report::nothing, unused);
  for (const nb::handle input : inputs) {
    const Dims shape = to_dims(nb::cast<nb::tuple>(input[1]));
    call.add_input(Array::contiguous(nullptr, from_numpy_dtype(input[0]), shape, Device::cpu()));
  }
  detail::ops::find_spec(function).run(call);
  return call.findings();
}

}  // namespace matstack::python
