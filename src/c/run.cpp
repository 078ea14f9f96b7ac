#include "c/run.h"

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>

#include "c/context.h"
#include "c/errors.h"
#include "core/scratch.h"
#include "matstack/error.h"
#include "ops/spec.h"

namespace matstack::detail::c {
namespace {

struct Flag {
  int bit;
  const char* name;
  /// An operation with this option takes the flag.
  std::string_view option{};
  /// The option's value if the flag is set.
  bool value = true;
};

constexpr Flag kFlags[] = {{MATSTACK_CONJUGATE_A, "CONJUGATE_A"},
                           {MATSTACK_CONJUGATE_B, "CONJUGATE_B"},
                           {MATSTACK_UPPER, "UPPER", "upper"},
                           {MATSTACK_NO_PIVOT, "NO_PIVOT", "pivot", false},
                           {MATSTACK_POSITIVE_DEFINITE, "POSITIVE_DEFINITE", "positive_definite"},
                           {MATSTACK_ADJOINT, "ADJOINT", "adjoint"},
                           {MATSTACK_RIGHT, "RIGHT", "left", false},
                           {MATSTACK_UNIT_DIAGONAL, "UNIT_DIAGONAL", "unit_diagonal"},
                           {MATSTACK_DOWNDATE, "DOWNDATE", "downdate"},
                           {MATSTACK_COMPLETE, "COMPLETE", "mode"},
                           {MATSTACK_FULL_RANK, "FULL_RANK", "full_rank"},
                           {MATSTACK_REDUCED, "REDUCED", "full_matrices", false},
                           {MATSTACK_ROTATION, "ROTATION", "rotation"},
                           {MATSTACK_HERMITIAN, "HERMITIAN", "hermitian"}};

/// Refusing the rest is what lets a later release give them a meaning.
void require_flags(int flags, const ops::OpSpec& spec, std::initializer_list<Input> inputs) {
  int others = flags & ~MATSTACK_COLUMN_MAJOR;
  for (const Input& input : inputs) others &= ~input.conjugating_flag;
  for (const Flag& flag : kFlags) {
    if ((others & flag.bit) != 0 && std::ranges::count(spec.options, flag.option) == 0) {
      throw ArgumentError(std::string("flags has MATSTACK_") + flag.name +
                          ", which this operation does not take");
    }
    others &= ~flag.bit;
  }
  if (others != 0) {
    throw ArgumentError("flags has the bits " + std::to_string(others) +
                        ", which are unknown to matstack " MATSTACK_VERSION);
  }
}

DType dtype_for(int code) {
  if (code < MATSTACK_FLOAT32 || code > MATSTACK_COMPLEX128) {
    throw ArgumentError("dtype is " + std::to_string(code) +
                        ", expected MATSTACK_FLOAT32, _FLOAT64, _COMPLEX64 or _COMPLEX128");
  }
  return static_cast<DType>(code - MATSTACK_FLOAT32);
}

/// Strides that span more than this would overflow the library's sums of bytes.
bool is_addressable(const Dims& shape, const Dims& strides) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max() / 64;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t most = kMost / std::max<std::int64_t>(shape[axis], 1);
    if (strides[axis] > most || strides[axis] < -most) return false;
  }
  return true;
}

class PlainCaller final : public ops::SpecCaller {
 public:
  PlainCaller(const Request& request, std::initializer_list<Output> outputs, std::int32_t* status,
              const Numbers& numbers)
      : flags_(request.flags), outputs_(outputs), status_(status), numbers_(numbers) {
    if (request.context != nullptr) {
      execution_ = {request.context->device, request.context->settings};
    }
  }

  [[nodiscard]] Array describe(const char* name, const void* data, const std::int64_t* given,
                               DType dtype, const Dims& shape) const {
    const auto reject = [&](const std::string& complaint) {
      throw ArgumentError(name + complaint + " shape " + to_string(shape));
    };
    if (std::ranges::min(shape) < 0) reject(" has a negative size, in");
    if (element_count(shape) > 0 && data == nullptr) reject(" is null, expected memory for");
    Dims strides = contiguous_strides(shape);
    if (given != nullptr) {
      strides = Dims(std::span(given, shape.size()));
      if (!is_addressable(shape, strides)) {
        reject(" has strides " + to_string(strides) + ", which reach beyond all memory with");
      }
    } else if (shape.size() == 3 && has(MATSTACK_COLUMN_MAJOR) && element_count(shape) > 0) {
      strides = {strides[0], 1, shape[1]};
    }
    return Array::of(View(data, dtype, shape, strides, execution_.device));
  }

  /// Throws if a matrix failed, and the user has no status in which to see that.
  void check_own_status() const {
    if (!own_status_) return;
    const Array& status = own_status_->array();
    check_status(View(status.data, DType::int32, status.shape, status.device), context(), text_);
  }

  [[nodiscard]] bool has(int flag) const { return (flags_ & flag) != 0; }

  Array output(const OutputRequest& request) override {
    const Output& given = outputs_.begin()[next_output_++];
    if (given.data == nullptr && given.may_be_null) {
      return unwanted_.emplace(request.dtype, request.shape, execution_).array();
    }
    return describe(request.name, given.data, given.strides, request.dtype, request.shape);
  }

  std::optional<Array> status(const OutputRequest& request, const FailureText& text) override {
    if (status_ != nullptr)
      return describe("status", status_, nullptr, request.dtype, request.shape);
    text_ = text;
    return own_status_.emplace(request.dtype, request.shape, execution_).array();
  }

  [[nodiscard]] const Context& context() const override { return execution_.context; }

  [[nodiscard]] bool flag(const char* name) const override {
    const Flag* const flag = std::ranges::find(kFlags, name, &Flag::option);
    // Only keepdims has no flag, since it moves no element.
    return flag != std::end(kFlags) && has(flag->bit) == flag->value;
  }

  [[nodiscard]] std::int64_t integer(const char* name) const override {
    const std::string_view option = name;
    return option == "below"   ? numbers_.below
           : option == "above" ? numbers_.above
                               : numbers_.exponent;
  }

  [[nodiscard]] std::optional<double> optional_real(const char* name) const override {
    if (std::string_view(name) == "p") return numbers_.p;
    return numbers_.rtol == MATSTACK_DEFAULT_RTOL ? std::nullopt : std::optional(numbers_.rtol);
  }

  [[nodiscard]] std::size_t choice(const char* name,
                                   std::span<const char* const> words) const override {
    if (std::string_view(name) == "mode") {
      const bool has_q = outputs_.begin()->data != nullptr;
      const std::string_view mode = has(MATSTACK_COMPLETE) ? "complete" : has_q ? "reduced" : "r";
      return std::ranges::find(words, mode) - words.begin();
    }
    if (numbers_.ord < 0 || numbers_.ord >= std::ssize(words)) {
      throw ArgumentError("ord is " + std::to_string(numbers_.ord) +
                          ", expected one of the MATSTACK_NORM_ constants");
    }
    return numbers_.ord;
  }

 private:
  Execution execution_{Device::cpu(), {}};
  int flags_;
  std::initializer_list<Output> outputs_;
  std::size_t next_output_ = 0;
  std::int32_t* status_;
  Numbers numbers_;
  std::optional<Scratch> unwanted_;
  std::optional<Scratch> own_status_;
  FailureText text_{};
};

}  // namespace

int run(const Request& request, std::initializer_list<Input> inputs,
        std::initializer_list<Output> outputs, std::int32_t* status,
        const Numbers& numbers) noexcept {
  return guarded(request.function, [&] {
    const ops::OpSpec& spec = ops::find_spec(request.function);
    const DType dtype = dtype_for(request.dtype);
    require_flags(request.flags, spec, inputs);
    PlainCaller caller(request, outputs, status, numbers);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Input& input = inputs.begin()[i];
      if (input.data == nullptr && i >= spec.required_inputs) break;
      const auto [name, kind] = spec.inputs[i];
      const Array array = caller.describe(name, input.data, input.strides,
                                          kind == ops::Kind::indices ? DType::int32 : dtype,
                                          concatenate({request.count}, input.core));
      caller.add_input(caller.has(input.conjugating_flag) ? array.conjugated() : array);
    }
    spec.run(caller);
    caller.check_own_status();
  });
}

}  // namespace matstack::detail::c
