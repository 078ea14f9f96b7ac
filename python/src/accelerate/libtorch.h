// PyTorch's tensors and dispatcher, with no link to PyTorch and none of its headers.
//
// Nearly all of it is PyTorch's stable C interface. That cannot reach a kernel that has been
// replaced, so those, and a few questions about a tensor, are found by their C++ symbols. A symbol
// spells out its parameters, so one that changes is missing rather than wrong.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/array.h"
#include "matstack/context.h"

namespace matstack::python::accelerate::libtorch {

/// An argument or a result on the dispatcher's stack, which owns what it points to.
using Value = std::uint64_t;
using Kernel = void (*)(Value* stack, std::uint64_t arguments, std::uint64_t results);

/// Gives the name of a function that the loaded PyTorch lacks, or else nothing. Call it first.
std::optional<std::string> load();
/// Null if there is no such symbol.
void* find_symbol(const std::string& name, bool on_gpu);
/// Whether the stack can hold strings, which it can from PyTorch 2.10.
bool has_strings();
std::string_view text_of(Value string);
void delete_string(Value string);

/// Throws Error if PyTorch refuses.
void register_kernel(const char* name, const char* dispatch_key, Kernel kernel);
void remove_kernels();

void* current_stream(Device gpu);
/// PyTorch's own threads, with which ours would compete while they spin. Null before PyTorch 2.10.
Executor* executor();

/// The layout of an at::Tensor.
struct AtTensor {
  void* implementation;
};

/// Borrows one.
class TensorRef {
 public:
  explicit TensorRef(Value value = 0) : handle_(reinterpret_cast<AtTensor*>(value)) {}

  /// What C++ passes for a `const at::Tensor&`.
  [[nodiscard]] AtTensor* handle() const { return handle_; }
  [[nodiscard]] void* implementation() const { return handle_->implementation; }
  [[nodiscard]] Value value() const { return reinterpret_cast<Value>(handle_); }

  [[nodiscard]] std::span<const std::int64_t> shape() const;
  /// Nothing if the core lacks the type.
  [[nodiscard]] std::optional<DType> dtype() const;
  /// Nothing unless the core can use the memory as it is, there is some, and the axes have no
  /// names.
  [[nodiscard]] std::optional<detail::Array> array() const;
  [[nodiscard]] bool is_contiguous() const;
  /// Whether autograd wants a derivative for it, in either mode.
  [[nodiscard]] bool is_differentiated() const;
  /// The one element, for which a GPU is waited for.
  [[nodiscard]] double item() const;

 protected:
  AtTensor* handle_;
};

/// Owns one. Those that make a tensor throw Error if PyTorch cannot.
class Tensor : public TensorRef {
 public:
  using TensorRef::TensorRef;
  Tensor(Tensor&& other) noexcept : TensorRef(other.release()) {}
  Tensor& operator=(Tensor&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Tensor();

  /// Strides count elements.
  static Tensor empty(DType dtype, const Dims& shape, const Dims& strides, Device device);
  /// Takes over the reference in an at::Tensor that C++ returned.
  static Tensor adopt(void* implementation);
  /// Calls an operator such as "aten::neg", whose only argument and result are tensors.
  static Tensor apply(const char* name, TensorRef operand);

  void copy_from(TensorRef source) const;
  Value release() { return reinterpret_cast<Value>(std::exchange(handle_, nullptr)); }
};

}  // namespace matstack::python::accelerate::libtorch
