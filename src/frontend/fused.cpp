#include "frontend/fused.h"

#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "cpu/backend.h"
#include "cuda/backend.h"
#include "frontend/checks.h"
#include "frontend/slicer.h"
#include "fusion/cuda_source.h"
#include "fusion/text.h"

namespace matstack::detail {
namespace {

using fusion::Binding;
using fusion::Port;

class FusedCall : Checks {
 public:
  FusedCall(const fusion::Compiled& compiled, Caller& caller, const Context& context, Wanted wanted)
      : Checks("fuse", context, &caller),
        program_(compiled.program()),
        caller_(caller),
        wanted_(wanted),
        pass_{compiled} {}

  void run(std::span<const FusedInput> inputs, const std::vector<bool>& summed) {
    if (inputs.size() != program_.inputs.size()) {
      reject("got " + std::to_string(inputs.size()) + " arguments, expected " +
             std::to_string(program_.inputs.size()));
    }
    pass_.inputs.resize(inputs.size());
    pass_.outputs.resize(program_.outputs.size());
    stacks_.reserve(inputs.size() + program_.outputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) add_input(i, inputs[i]);
    naming_function([&] {
      for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
        if (i < summed.size() && summed[i]) {
          add_sums(i);
        } else {
          add_output(i);
        }
      }
      if (wanted_ == Wanted::status || wanted_ == Wanted::status_and_steps) status_ = ask_status();
      if (wanted_ == Wanted::steps || wanted_ == Wanted::status_and_steps) steps_ = ask_status();
      if (element_count(batch_) > 0) caller_.perform([&] { launch(); });
    });
  }

 private:
  struct Stack {
    Array matrices;
    Binding* binding;
  };

  [[nodiscard]] DType dtype_of(const Port& port) const {
    return port.parts == 2 ? complex_dtype(program_.precision) : program_.precision;
  }

  static Dims core_of(const Port& port) {
    return port.axes == 2 ? Dims{port.rows, port.cols} : port.axes == 1 ? Dims{port.rows} : Dims{};
  }

  /// Takes off the axis of a scan's rounds, and makes the rest a stack of matrices.
  const Array& add_stack(const Array& array, const Port& port, bool has_rounds, Binding& binding) {
    Array& stack = stacks_.emplace_back(Stack{array, &binding}).matrices;
    if (has_rounds) {
      binding.round_stride = pass_.rounds > 1 ? array.strides[0] : 0;
      stack.shape = Dims(std::span(array.shape.begin() + 1, array.shape.end()));
      stack.strides = Dims(std::span(array.strides.begin() + 1, array.strides.end()));
      if (program_.scan.backwards && pass_.rounds > 1) {
        stack.data =
            static_cast<char*>(stack.data) +
            (pass_.rounds - 1) * binding.round_stride * static_cast<int>(scalar_size(array.dtype));
        binding.round_stride = -binding.round_stride;
      }
    }
    for (int axes = port.axes; axes < 2; ++axes) stack = stack.with_axis(0);
    return stack;
  }

  void add_input(std::size_t i, const FusedInput& input) {
    const Port& port = program_.inputs[i];
    const std::string name = "argument " + std::to_string(i);
    const bool is_item = program_.is_item(i);
    Binding& binding = pass_.inputs[i];
    if (input.array == nullptr) {
      if (port.rows * port.cols != 1 || is_item) reject(name + " is a number, expected an array");
      binding = {.is_number = true, .number = {input.number.real(), input.number.imag()}};
      return;
    }
    const Array& array = *input.array;
    if (array.dtype != dtype_of(port)) reject_dtype(name.c_str(), array, to_string(dtype_of(port)));
    require_addressable(name.c_str(), array);
    if (array.rank() < port.axes + int{is_item}) reject_shape(name.c_str(), array, "more axes");
    if (is_item) {
      if (static_cast<int>(i) == program_.scan.carries) pass_.rounds = array.shape[0];
      if (array.shape[0] != pass_.rounds) {
        reject_shape(name.c_str(), array, std::to_string(pass_.rounds) + " items");
      }
    }
    const Array& stack = add_stack(array, port, is_item, binding);
    if (stack.rows() != port.rows || stack.cols() != port.cols) {
      reject_shape(name.c_str(), array, "last axes of " + to_string(core_of(port)));
    }
    const std::optional<Dims> batch = broadcast(batch_, stack.batch_shape());
    if (!batch)
      reject_shape(name.c_str(), array, "batch axes that broadcast with " + to_string(batch_));
    batch_ = *batch;
  }

  void add_output(std::size_t i) {
    const Port& port = program_.outputs[i];
    const bool is_stacked = program_.is_stacked(i);
    const Dims shape =
        concatenate(is_stacked ? concatenate({pass_.rounds}, batch_) : batch_, core_of(port));
    const Array array = caller_.output({"a result", dtype_of(port), shape, execution().device});
    if (array.dtype != dtype_of(port) || array.shape != shape) {
      reject_shape("a result", array, to_string(shape) + " of " + to_string(dtype_of(port)));
    }
    add_stack(array, port, is_stacked, pass_.outputs[i]);
  }

  void add_sums(std::size_t i) {
    if (execution().device.is_cuda() || program_.failure >= 0 || program_.is_stacked(i)) {
      reject("this result cannot be summed in the pass");
    }
    const Port& port = program_.outputs[i];
    const std::int64_t count = (element_count(batch_) - 1) / fusion::kMembersPerSum + 1;
    const Dims shape = concatenate({count}, core_of(port));
    const Array sums = caller_.output({"a result", dtype_of(port), shape, execution().device});
    std::memset(sums.data, 0, element_count(shape) * size_of(sums.dtype));
    pass_.outputs[i] = {.operand = {sums.data}, .is_summed = true};
  }

  Array ask_status() {
    const OutputRequest request{"status", DType::int32, batch_, execution().device};
    const std::optional<Array> given = caller_.status(request, {"fuse", "failed at pivot"});
    return given ? given->with_axis(0).with_axis(0) : Array{};
  }

  void launch() {
    Slicer at;
    const auto bind = [&] {
      for (const Stack& stack : stacks_) stack.binding->operand = at(stack.matrices);
      pass_.status = at(status_);
      pass_.steps = at(steps_);
    };
    bind();
    while (at.next_slice()) {
      bind();
      const Launch slice{execution(), program_.precision, at.grid()};
      if (!execution().device.is_cuda()) {
        cpu::run(slice, pass_);
      } else if constexpr (kWithCuda) {
        const cuda::DeviceScope scope(execution().device);
        cuda::run(slice, pass_);
      }
    }
  }

  const fusion::Program& program_;
  Caller& caller_;
  Wanted wanted_;
  fusion::Pass pass_;
  Dims batch_;
  std::vector<Stack> stacks_;
  Array status_;
  Array steps_;
};

}  // namespace

void run_fused(const fusion::Compiled& compiled, Caller& caller, std::span<const FusedInput> inputs,
               const Context& context, Wanted wanted, const std::vector<bool>& summed) {
  FusedCall(compiled, caller, context, wanted).run(inputs, summed);
}

fusion::Engine engine_for(const fusion::Compiled& compiled, bool on_gpu) {
  if (!on_gpu) return cpu::engine_for(compiled);
  fusion::Engine engine = fusion::gpu_engine_for(compiled);
  if constexpr (kWithCuda) {
    if (engine.obstacle.empty() && !cuda::why_no_compiler().empty()) {
      throw fusion::Unavailable(cuda::why_no_compiler());
    }
  }
  return engine;
}

std::shared_ptr<const fusion::Compiled> find_compiled(std::string_view text) {
  constexpr std::size_t kMostKept = 256;
  static std::mutex mutex;
  // Never freed, as other threads may still call at exit.
  static auto& known =
      *new std::map<std::string, std::shared_ptr<const fusion::Compiled>, std::less<>>;
  const std::lock_guard lock(mutex);
  if (const auto found = known.find(text); found != known.end()) return found->second;
  if (known.size() == kMostKept) known.clear();
  auto compiled = std::make_shared<const fusion::Compiled>(fusion::parse_program(text));
  return known.emplace(text, std::move(compiled)).first->second;
}

}  // namespace matstack::detail
