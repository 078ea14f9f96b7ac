// One call of a PyTorch operator that matstack has taken: its tensors, its work and its failures.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "matstack/context.h"
#include "task.h"
#include "torch_arguments.h"

namespace matstack::python::accelerate {

/// Thrown to give the whole call to PyTorch.
struct Declined {
  Verdict verdict;
};

inline void require(bool condition) {
  if (!condition) throw Declined{Verdict::arguments};
}

/// PyTorch's own kernel of an operator, for one device.
struct Original {
  void* kernel = nullptr;
  const Parameters* parameters = nullptr;
  int results = 0;

  Results operator()(const Arguments& arguments) const {
    return parameters->call(kernel, arguments, results);
  }
};

/// Of the last two axes. Compiled code relies on each result having PyTorch's own.
enum class Layout { row_major, column_major };

/// An input, by its place among the arguments.
struct Operand {
  std::size_t place;
  const Array& array;
  int core_rank = 2;
};

class TorchCall final : private Allocator {
 public:
  TorchCall(const Arguments& arguments, const Original& original, const Workload& workload);

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] bool on_gpu() const { return device_.is_cuda(); }
  [[nodiscard]] DType dtype() const { return dtype_; }

  /// Declines unless the argument is on the call's device, and has this type and this many axes.
  [[nodiscard]] Array input(std::size_t place, DType dtype, int least_rank) const;
  [[nodiscard]] Array matrices(std::size_t place) const { return input(place, dtype_, 2); }
  [[nodiscard]] Array squares(std::size_t place) const;

  /// Allocates the next result. An empty one gives an absent Array.
  Array result(DType dtype, const Dims& batch, const Dims& core, Layout layout = Layout::row_major);
  /// For a result that the call's options leave out.
  Array empty_result(DType dtype) { return result(dtype, {}, {0}); }
  Array scratch(DType dtype, const Dims& shape);
  [[nodiscard]] const Tensor& result_tensor(std::size_t place) const { return results_[place]; }
  [[nodiscard]] const Tensor& last_scratch() const { return scratch_.back(); }

  /// Runs a task, and looks at no status.
  void run(const Task& task) const { accelerate::run(task, context_); }
  /// On the CPU it also notes the doubtful members. It never waits for a GPU.
  void run_guarded(const Task& task);
  /// The same, except that it waits for a GPU, as PyTorch does, and declines if a member fails.
  void run_checked(Task task);

  /// Overwrites the doubtful members of `results`, which are in the operator's order, with those
  /// that PyTorch finds for the same members of `operands`.
  void hand_back(std::initializer_list<Operand> operands, const std::vector<Array>& results);

  [[nodiscard]] std::int64_t handed_back() const { return std::ssize(doubtful_); }
  Results take_results() { return std::move(results_); }

 private:
  void* allocate(std::size_t bytes, Device device, void* stream) override;
  void deallocate(void* data, std::size_t bytes, Device device, void* stream) noexcept override;

  [[nodiscard]] Tensor make(DType dtype, const Dims& shape, Layout layout) const;

  const Arguments& arguments_;
  const Original& original_;
  DType dtype_;
  Device device_ = Device::cpu();
  Context context_;
  Results results_;
  std::size_t result_count_ = 0;
  std::vector<Tensor> scratch_;
  /// What the back end has asked for, by address.
  std::vector<std::pair<void*, Tensor>> blocks_;
  /// The batch of the guarded task, and places in it.
  Dims batch_;
  std::vector<std::int64_t> doubtful_;
};

}  // namespace matstack::python::accelerate
