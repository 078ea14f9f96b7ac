#include "xla_handler.h"

#include <algorithm>
#include <cfenv>
#include <exception>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/fused.h"
#include "matstack/error.h"
#include "ops/spec.h"

namespace matstack::python {
namespace {

using detail::Array;

/// What an Allocator owes, and the most that XLA accepts.
constexpr std::size_t kAlignment = 16;

std::string_view view_of(const xla::Text* text) { return {text->data, text->size}; }

DType dtype_of(xla::Type type) {
  switch (type) {
    case xla::Type::int32:
      return DType::int32;
    case xla::Type::float32:
      return DType::float32;
    case xla::Type::float64:
      return DType::float64;
    case xla::Type::complex64:
      return DType::complex64;
    case xla::Type::complex128:
      return DType::complex128;
  }
  throw TypeError("matstack has no type for XLA's type " + std::to_string(static_cast<int>(type)));
}

/// XLA's threads flush subnormal numbers to zero, and any thread that we started would inherit
/// that.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

class XlaCaller final : public detail::ops::SpecCaller, private Allocator {
 public:
  XlaCaller(const xla::CallFrame& frame, bool on_cuda) : frame_(frame) {
    if (on_cuda) {
      xla::StreamQuery stream{.execution = frame.execution};
      xla::DeviceQuery device{.execution = frame.execution};
      if (failed(frame.api->get_stream(&stream)) || failed(frame.api->get_device(&device))) {
        throw Error("XLA gave matstack no CUDA stream");
      }
      device_ = Device::cuda(device.index);
      context_ = {.stream = stream.stream, .allocator = this};
    }
    for (std::int64_t i = 0; i < frame.arguments.count; ++i) {
      add_input(array_of(*frame.arguments.items[i]));
    }
  }

  [[nodiscard]] std::string_view text(const char* name) const {
    return view_of(static_cast<const xla::Text*>(required(name)));
  }

  [[nodiscard]] const Context& context() const override { return context_; }
  [[nodiscard]] bool flag(const char* name) const override { return number<double>(name) != 0; }
  [[nodiscard]] std::int64_t integer(const char* name) const override {
    return number<std::int64_t>(name);
  }
  [[nodiscard]] std::optional<double> optional_real(const char* name) const override {
    return find(name) != nullptr ? std::optional(number<double>(name)) : std::nullopt;
  }
  [[nodiscard]] std::size_t choice(const char* name,
                                   std::span<const char* const> words) const override {
    const auto found = std::find(words.begin(), words.end(), text(name));
    if (found == words.end()) throw ArgumentError(std::string("XLA gave an unknown ") + name);
    return found - words.begin();
  }

  Array output(const detail::OutputRequest& request) override {
    if (results_given_ == frame_.results.count) {
      throw ArgumentError(std::string("XLA gave no buffer for ") + request.name);
    }
    return array_of(*frame_.results.items[results_given_++]);
  }
  std::optional<Array> status(const detail::OutputRequest& request,
                              const detail::FailureText& /*text*/) override {
    return output(request);
  }

 private:
  // XLA's allocator orders reuse by the call's stream, so scratch may go while work is queued.
  void* allocate(std::size_t bytes, Device device, void* /*stream*/) override {
    if (!device.is_cuda())
      return ::operator new (bytes, std::align_val_t{kAlignment}, std::nothrow);
    xla::Allocation block{.execution = frame_.execution, .bytes = bytes, .alignment = kAlignment};
    return failed(frame_.api->allocate(&block)) ? nullptr : block.data;
  }

  void deallocate(void* data, std::size_t bytes, Device device,
                  void* /*stream*/) noexcept override {
    if (!device.is_cuda()) return ::operator delete (data, std::align_val_t{kAlignment});
    xla::Release block{.execution = frame_.execution, .bytes = bytes, .data = data};
    failed(frame_.api->release(&block));
  }

  /// Also disposes of the error.
  bool failed(xla::Error* error) const {
    if (error == nullptr) return false;
    xla::OldError old{.error = error};
    frame_.api->destroy_error(&old);
    return true;
  }

  [[nodiscard]] Array array_of(const xla::Buffer& buffer) const {
    const Dims shape(std::span(buffer.shape, static_cast<std::size_t>(buffer.rank)));
    return Array::contiguous(buffer.data, dtype_of(buffer.type), shape, device_);
  }

  [[nodiscard]] const void* find(std::string_view name) const {
    const xla::Attributes& attributes = frame_.attributes;
    for (std::int64_t i = 0; i < attributes.count; ++i) {
      if (view_of(attributes.names[i]) == name) return attributes.values[i];
    }
    return nullptr;
  }

  [[nodiscard]] const void* required(const char* name) const {
    const void* const value = find(name);
    if (value == nullptr) throw ArgumentError(std::string("XLA gave no attribute ") + name);
    return value;
  }

  template <class T>
  [[nodiscard]] T number(const char* name) const {
    const auto& [type, value] = *static_cast<const xla::Scalar*>(required(name));
    if (type == xla::Type::float64) return static_cast<T>(*static_cast<const double*>(value));
    return static_cast<T>(*static_cast<const std::int64_t*>(value));
  }

  const xla::CallFrame& frame_;
  Device device_ = Device::cpu();
  Context context_;
  std::int64_t results_given_ = 0;
};

/// XLA asks once, when the handler is registered. No traits: cuSOLVER cannot be captured in a
/// graph.
void describe_handler(xla::Metadata& answer) {
  // An XLA of version 0.1 accepts no other, and shows itself only by its shorter struct.
  const bool is_oldest = answer.size < sizeof(xla::Metadata);
  answer.version = {{sizeof(xla::Version)}, xla::kMajorVersion, is_oldest ? 1 : xla::kMinorVersion};
  answer.traits = 0;
  if (!is_oldest) answer.state_type = 0;
}

xla::Error* run(const xla::CallFrame& frame, bool on_cuda) noexcept {
  xla::Extension* const extension = frame.header.extension;
  if (extension != nullptr && extension->kind == xla::Extension::kMetadata) {
    describe_handler(*reinterpret_cast<xla::MetadataQuery*>(extension)->answer);
    return nullptr;
  }
  const auto report = [&](const std::exception& error, xla::ErrorCode code) {
    xla::NewError fresh{.message = error.what(), .code = code};
    return frame.api->create_error(&fresh);
  };
  try {
    const DefaultFloatingPoint environment;
    XlaCaller call(frame, on_cuda);
    if (call.text("function") == "fuse") {
      const std::vector<detail::FusedInput> inputs(call.inputs().begin(), call.inputs().end());
      detail::run_fused(
          *detail::find_compiled(call.text("program")), call, inputs, call.context(),
          call.flag("reports_steps") ? detail::Wanted::steps : detail::Wanted::status);
    } else {
      detail::ops::find_spec(call.text("function")).run(call);
    }
    return nullptr;
  } catch (const OutOfMemoryError& error) {
    return report(error, xla::ErrorCode::resource_exhausted);
  } catch (const ArgumentError& error) {
    return report(error, xla::ErrorCode::invalid_argument);
  } catch (const std::exception& error) {
    return report(error, xla::ErrorCode::internal);
  }
}

}  // namespace

xla::Error* run_for_xla_on_cpu(xla::CallFrame* frame) noexcept { return run(*frame, false); }
xla::Error* run_for_xla_on_cuda(xla::CallFrame* frame) noexcept { return run(*frame, true); }

}  // namespace matstack::python
