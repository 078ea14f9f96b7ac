#include "task.h"

#include <span>
#include <string>
#include <string_view>

#include "../shutdown.h"
#include "matstack/error.h"
#include "ops/spec.h"

namespace matstack::python::accelerate {
namespace {

class TaskCaller final : public detail::ops::SpecCaller {
 public:
  TaskCaller(const Task& task, const Context& context) : task_(task), context_(context) {
    for (const Array& input : task.inputs) add_input(input);
  }

  [[nodiscard]] const Context& context() const override { return context_; }

  [[nodiscard]] bool flag(const char* name) const override {
    const Options& options = task_.options;
    const std::pair<std::string_view, bool> flags[] = {
        {"upper", options.upper},
        {"left", options.left},
        {"unit_diagonal", options.unit_diagonal},
        {"adjoint", options.adjoint},
        {"full_matrices", options.full_matrices},
        {"positive_definite", options.positive_definite},
        {"full_rank", options.full_rank},
        {"pivot", true}};
    for (const auto& [known, value] : flags) {
      if (known == name) return value;
    }
    // The options that no other library has are off by default.
    return false;
  }
  [[nodiscard]] std::int64_t integer(const char* name) const override {
    throw Error(std::string("there is no value for the option ") + name);
  }
  [[nodiscard]] std::optional<double> optional_real(const char* /*name*/) const override {
    return task_.options.rtol;
  }
  [[nodiscard]] std::size_t choice(const char* /*name*/,
                                   std::span<const char* const> /*words*/) const override {
    return static_cast<std::size_t>(task_.options.mode);
  }

  Array output(const detail::OutputRequest& /*request*/) override {
    return task_.results.at(next_result_++);
  }
  std::optional<Array> status(const detail::OutputRequest& /*request*/,
                              const detail::FailureText& /*text*/) override {
    return task_.status.data == nullptr ? std::nullopt : std::optional(task_.status);
  }
  void poll_interrupt() override {
    if (must_stop_for_exit()) throw Error("the interpreter is exiting");
  }

 private:
  const Task& task_;
  const Context& context_;
  std::size_t next_result_ = 0;
};

}  // namespace

Dims Task::batch() const {
  Dims batch;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const int axes = inputs[i].rank() - core_rank(i);
    const auto joint =
        axes < 0 ? std::nullopt : detail::broadcast(batch, leading(inputs[i].shape, axes));
    if (!joint) throw ArgumentError("expected stacks of matrices that broadcast");
    batch = *joint;
  }
  return batch;
}

bool run(const Task& task, const Context& context) {
  const detail::ops::OpSpec& spec = detail::ops::find_spec(name_of(task.routine));
  TaskCaller caller(task, context);
  spec.run(caller);
  return spec.can_fail;
}

Dims leading(const Dims& dims, int count) {
  return Dims(std::span(dims.begin(), static_cast<std::size_t>(count)));
}

Array expanded(const Array& array, int core_rank, const Dims& batch) {
  Array result = array;
  while (result.rank() < batch.size() + core_rank) result = result.with_axis(result.rank());
  for (int axis = 0; axis < batch.size(); ++axis) {
    if (result.shape[axis] == batch[axis]) continue;
    result.shape[axis] = batch[axis];
    result.strides[axis] = 0;
  }
  return result;
}

}  // namespace matstack::python::accelerate
