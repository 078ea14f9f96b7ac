#include "torch_call.h"

#include <new>
#include <span>

#include "core/dtype.h"
#include "doubts.h"
#include "entry.h"
#include "frontend/copy.h"
#include "frontend/status.h"
#include "threads.h"

namespace matstack::python::accelerate {
namespace {

constexpr std::align_val_t kHostAlignment{64};

Dims after(const Dims& dims, int count) {
  return Dims(std::span(dims.begin() + count, dims.end()));
}

/// The member at a place in the flattened batch, which is the first `batch_rank` axes.
Array member_of(const Array& stack, int batch_rank, std::int64_t place) {
  std::int64_t offset = 0;
  for (int axis = batch_rank - 1; axis >= 0; --axis) {
    offset += place % stack.shape[axis] * stack.strides[axis];
    place /= stack.shape[axis];
  }
  Array member = stack;
  const auto scalar = static_cast<std::int64_t>(detail::scalar_size(stack.dtype));
  member.data = static_cast<char*>(stack.data) + offset * scalar;
  member.shape = after(stack.shape, batch_rank);
  member.strides = after(stack.strides, batch_rank);
  return member;
}

}  // namespace

TorchCall::TorchCall(const Arguments& arguments, const Original& original, const Workload& workload)
    : arguments_(arguments), original_(original), dtype_(workload.dtype) {
  if (!workload.on_gpu) {
    context_.threads = threads_for_tensors();
    context_.executor = libtorch::executor();
    return;
  }
  const std::optional<Array> first = arguments.tensor(0).array();
  require(first && first->device.is_cuda());
  device_ = first->device;
  context_.stream = libtorch::current_stream(device_);
  context_.allocator = this;
}

Array TorchCall::input(std::size_t place, DType dtype, int least_rank) const {
  const std::optional<Array> array = arguments_.tensor(place).array();
  require(array && array->dtype == dtype && array->device == device_ &&
          array->rank() >= least_rank);
  return *array;
}

Array TorchCall::squares(std::size_t place) const {
  const Array array = matrices(place);
  require(array.rows() == array.cols());
  return array;
}

Tensor TorchCall::make(DType dtype, const Dims& shape, Layout layout) const {
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  if (layout == Layout::column_major && shape.size() >= 2) {
    strides[-2] = 1;
    strides[-1] = shape[-2];
  }
  return Tensor::empty(dtype, shape, strides, device_);
}

Array TorchCall::result(DType dtype, const Dims& batch, const Dims& core, Layout layout) {
  Tensor& made = results_.at(result_count_++);
  made = make(dtype, detail::concatenate(batch, core), layout);
  return made.array().value_or(Array());
}

Array TorchCall::scratch(DType dtype, const Dims& shape) {
  return scratch_.emplace_back(make(dtype, shape, Layout::row_major)).array().value_or(Array());
}

void TorchCall::run_guarded(const Task& task) {
  if (on_gpu()) return run(task);
  batch_ = task.batch();
  doubtful_ = run_and_doubt(task, context_);
  // Beyond this share, copying the members out and back costs more than doing the others again.
  if (3 * std::ssize(doubtful_) > detail::element_count(batch_)) throw Declined{Verdict::doubtful};
}

void TorchCall::run_checked(Task task) {
  if (!on_gpu()) return run_guarded(task);
  if (task.status.data == nullptr) task.status = scratch(DType::int32, task.batch());
  detail::StatusWatch watch(task.status, context_);
  run(task);
  if (watch.is_raised() && detail::describe_failures(task.status, context_,
                                                     {name_of(task.routine), "failed at pivot"})) {
    throw Declined{Verdict::doubtful};
  }
}

void TorchCall::hand_back(std::initializer_list<Operand> operands,
                          const std::vector<Array>& results) {
  if (doubtful_.empty()) return;
  const std::int64_t count = std::ssize(doubtful_);
  const int rank = batch_.size();
  Arguments few = arguments_;
  for (const Operand& operand : operands) {
    const Array whole = expanded(operand.array, operand.core_rank, batch_);
    // Whether PyTorch saves the LU of a matrix or of its transpose depends on the layout.
    const bool is_row_major =
        operand.core_rank < 2 || arguments_.tensor(operand.place).is_contiguous();
    const Tensor& part = scratch_.emplace_back(
        make(whole.dtype, detail::concatenate({count}, after(whole.shape, rank)),
             is_row_major ? Layout::row_major : Layout::column_major));
    const Array gathered = part.array().value();
    for (std::int64_t i = 0; i < count; ++i) {
      detail::copy_array(member_of(whole, rank, doubtful_[i]), member_of(gathered, 1, i), context_);
    }
    few.values[operand.place] = part.value();
  }

  Results theirs;
  try {
    const HandingBack handing_back;
    theirs = original_(few);
  } catch (const std::exception&) {
    // PyTorch's message names a place in the batch, so it must come from the whole call.
    throw Declined{Verdict::doubtful};
  }
  for (std::size_t place = 0; place < results.size(); ++place) {
    const Array& ours = results[place];
    if (ours.data == nullptr) continue;
    const std::optional<Array> found = theirs[place].array();
    require(found && found->dtype == ours.dtype &&
            found->shape == detail::concatenate({count}, after(ours.shape, rank)));
    for (std::int64_t i = 0; i < count; ++i) {
      detail::copy_array(member_of(*found, 1, i), member_of(ours, rank, doubtful_[i]), context_);
    }
  }
}

// PyTorch's allocator orders reuse by the current stream, which is the call's. So a block may be
// dropped while work on it is still queued.
void* TorchCall::allocate(std::size_t bytes, Device device, void* /*stream*/) {
  if (!device.is_cuda()) return ::operator new(bytes, kHostAlignment, std::nothrow);
  const auto words = static_cast<std::int64_t>(bytes / sizeof(std::int32_t) + 1);
  Tensor block = make(DType::int32, {words}, Layout::row_major);
  void* const data = block.array().value().data;
  blocks_.emplace_back(data, std::move(block));
  return data;
}

void TorchCall::deallocate(void* data, std::size_t /*bytes*/, Device device,
                           void* /*stream*/) noexcept {
  if (!device.is_cuda()) return ::operator delete(data, kHostAlignment);
  std::erase_if(blocks_, [data](const auto& block) { return block.first == data; });
}

}  // namespace matstack::python::accelerate
