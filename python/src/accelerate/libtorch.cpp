#include "libtorch.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <vector>

#include "../handle.h"
#include "core/dtype.h"
#include "matstack/error.h"
#include "threads.h"

namespace matstack::python::accelerate::libtorch {
namespace {

using Code = std::int32_t;
using Extents = const std::int64_t*;

/// The version of the stack's format that we read and write.
constexpr std::uint64_t kStackVersion = (std::uint64_t{2} << 56U) | (std::uint64_t{10} << 48U);

struct Functions {
  void* cpu_library;
  void* cuda_library;
  /// PyTorch's codes, in the order of DType.
  std::array<Code, 6> dtypes;
  Code cpu, cuda;

  Code (*get_dim)(void*, std::int64_t*);
  Code (*get_sizes)(void*, Extents*);
  Code (*get_strides)(void*, Extents*);
  Code (*get_dtype)(void*, Code*);
  Code (*get_device_type)(void*, Code*);
  Code (*get_device_index)(void*, Code*);
  Code (*get_data)(void*, void**);
  Code (*is_contiguous)(void*, bool*);
  Code (*is_defined)(const void*, bool*);
  Code (*item)(void*, double*);
  Code (*empty_strided)(std::int64_t, Extents, Extents, Code, Code, Code, Value*);
  Code (*new_undefined)(Value*);
  Code (*new_handle)(void*, Value*);
  Code (*delete_tensor)(void*);
  Code (*copy)(void*, void*, Code);
  Code (*call_dispatcher)(const char*, const char*, Value*);
  Code (*new_library)(const char*, const char*, const char*, std::uint32_t, void**);
  Code (*delete_library)(void*);
  Code (*register_unversioned)(void*, const char*, Kernel);
  bool (*is_grad_enabled)();
  bool (*is_conj)(void*);
  bool (*is_neg)(void*);
  bool (*requires_grad)(void* implementation);
  const void* (*tangent)(void* implementation, std::uint64_t level, void* tensor);
  int (*threads)();

  // These may be null: most came with PyTorch 2.10, named tensors have gone, and CUDA is optional.
  Code (*register_versioned)(void*, const char*, Kernel, std::uint64_t);
  Code (*get_const_data)(void*, void**);
  Code (*string_data)(Value, const char**);
  Code (*string_length)(Value, std::size_t*);
  Code (*delete_string)(Value);
  Code (*parallel_for)(std::int64_t, std::int64_t, std::int64_t,
                       void (*)(std::int64_t, std::int64_t, void*), void*);
  bool (*has_names)(void* implementation);
  Code (*current_stream)(Code, void**);
};

constinit Functions torch{};

/// Never freed, so that the kernels stay until they are removed.
std::vector<void*>& registrations() {
  static auto* const libraries = new std::vector<void*>;
  return *libraries;
}

void check(Code code, const char* action) {
  if (code != 0) throw Error(std::string("PyTorch could not ") + action);
}

template <class Result, class Function>
Result ask(Function function, void* tensor) {
  Result result{};
  check(function(tensor, &result), "describe a tensor");
  return result;
}

class TorchExecutor final : public Executor {
 public:
  void run(int workers, const std::function<void()>& work) override {
    using Work = std::function<void()>;
    const auto run_some = [](std::int64_t first, std::int64_t last, void* job) {
      for (std::int64_t worker = first; worker < last; ++worker) (*static_cast<Work*>(job))();
    };
    check(torch.parallel_for(0, workers, 1, run_some, const_cast<Work*>(&work)), "run its threads");
  }
};

}  // namespace

std::optional<std::string> load() {
  torch.cpu_library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  torch.cuda_library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
  if (torch.cpu_library == nullptr) return "libtorch_cpu.so";
  std::optional<std::string> missing;
  const auto look_up = []<class Function>(Function*& function, const char* name, bool on_gpu) {
    function = reinterpret_cast<Function*>(find_symbol(name, on_gpu));
  };
  const auto need = [&](auto*& function, const char* name) {
    look_up(function, name, false);
    if (function == nullptr) missing = name;
  };
  const auto constant = [&](const std::string& name) {
    Code (*function)() = nullptr;
    need(function, name.c_str());
    return function == nullptr ? 0 : function();
  };
  for (std::size_t i = 0; i < torch.dtypes.size(); ++i) {
    torch.dtypes[i] = constant("aoti_torch_dtype_" + to_string(static_cast<DType>(i)));
  }
  torch.cpu = constant("aoti_torch_device_type_cpu");
  torch.cuda = constant("aoti_torch_device_type_cuda");
  need(torch.get_dim, "aoti_torch_get_dim");
  need(torch.get_sizes, "aoti_torch_get_sizes");
  need(torch.get_strides, "aoti_torch_get_strides");
  need(torch.get_dtype, "aoti_torch_get_dtype");
  need(torch.get_device_type, "aoti_torch_get_device_type");
  need(torch.get_device_index, "aoti_torch_get_device_index");
  need(torch.get_data, "aoti_torch_get_data_ptr");
  need(torch.is_contiguous, "aoti_torch_is_contiguous");
  need(torch.is_defined, "aoti_torch_is_defined");
  need(torch.item, "aoti_torch_item_float64");
  need(torch.empty_strided, "aoti_torch_empty_strided");
  need(torch.new_undefined, "aoti_torch_new_uninitialized_tensor");
  need(torch.new_handle, "aoti_torch_new_tensor_handle");
  need(torch.delete_tensor, "aoti_torch_delete_tensor_object");
  need(torch.copy, "aoti_torch_copy_");
  need(torch.call_dispatcher, "aoti_torch_call_dispatcher");
  need(torch.new_library, "aoti_torch_library_init_impl");
  need(torch.delete_library, "aoti_torch_delete_library_object");
  need(torch.register_unversioned, "aoti_torch_library_impl");
  need(torch.is_grad_enabled, "aoti_torch_grad_mode_is_enabled");
  need(torch.is_conj, "_ZN2at6native7is_conjERKNS_6TensorE");
  need(torch.is_neg, "_ZN2at6native6is_negERKNS_6TensorE");
  need(torch.requires_grad, "_ZNK3c1010TensorImpl13requires_gradEv");
  need(torch.tangent, "_ZNK3c1010TensorImpl8_fw_gradEmRKN2at10TensorBaseE");
  need(torch.threads, "_ZN2at15get_num_threadsEv");
  look_up(torch.register_versioned, "torch_library_impl", false);
  look_up(torch.get_const_data, "torch_get_const_data_ptr", false);
  look_up(torch.string_data, "torch_string_c_str", false);
  look_up(torch.string_length, "torch_string_length", false);
  look_up(torch.delete_string, "torch_delete_string", false);
  look_up(torch.parallel_for, "torch_parallel_for", false);
  look_up(torch.has_names, "_ZN2at4impl9has_namesEPKN3c1010TensorImplE", false);
  look_up(torch.current_stream, "aoti_torch_get_current_cuda_stream", true);
  torch_threads = torch.threads;
  return missing;
}

void* find_symbol(const std::string& name, bool on_gpu) {
  void* const library = on_gpu ? torch.cuda_library : torch.cpu_library;
  return library == nullptr ? nullptr : dlsym(library, name.c_str());
}

bool has_strings() { return torch.register_versioned != nullptr && torch.string_data != nullptr; }

std::string_view text_of(Value string) {
  const char* data = nullptr;
  std::size_t length = 0;
  check(torch.string_data(string, &data) | torch.string_length(string, &length), "read a string");
  return {data, length};
}

void delete_string(Value string) { torch.delete_string(string); }

void register_kernel(const char* name, const char* dispatch_key, Kernel kernel) {
  void* library = nullptr;
  check(torch.new_library("aten", dispatch_key, "matstack", 0, &library), "open its operators");
  registrations().push_back(library);
  check(torch.register_versioned != nullptr
            ? torch.register_versioned(library, name, kernel, kStackVersion)
            : torch.register_unversioned(library, name, kernel),
        "register a kernel");
}

void remove_kernels() {
  for (; !registrations().empty(); registrations().pop_back()) {
    torch.delete_library(registrations().back());
  }
}

void* current_stream(Device gpu) {
  void* stream = nullptr;
  check(torch.current_stream == nullptr ? 1 : torch.current_stream(gpu.index(), &stream),
        "give its current stream");
  return stream;
}

Executor* executor() {
  static auto* const instance = new TorchExecutor;
  return torch.parallel_for == nullptr ? nullptr : instance;
}

std::span<const std::int64_t> TensorRef::shape() const {
  const auto rank = static_cast<std::size_t>(ask<std::int64_t>(torch.get_dim, handle_));
  return {ask<Extents>(torch.get_sizes, handle_), rank};
}

std::optional<DType> TensorRef::dtype() const {
  const auto* const found = std::ranges::find(torch.dtypes, ask<Code>(torch.get_dtype, handle_));
  if (found == torch.dtypes.end()) return std::nullopt;
  return static_cast<DType>(found - torch.dtypes.begin());
}

std::optional<detail::Array> TensorRef::array() const {
  std::optional<detail::Array> array;
  const std::optional<DType> type = dtype();
  const std::span<const std::int64_t> extents = shape();
  const Code device = ask<Code>(torch.get_device_type, handle_);
  // One axis stays free, to make a column of a vector.
  if (!type || std::ssize(extents) >= kMaxAxes || std::ranges::count(extents, 0) > 0 ||
      (device != torch.cpu && device != torch.cuda) || torch.is_neg(handle_)) {
    return array;
  }
  if (torch.has_names != nullptr && torch.has_names(implementation())) return array;
  // Asking for a writable address would copy a tensor that shares its memory until it is written.
  void* const data =
      ask<void*>(torch.get_const_data != nullptr ? torch.get_const_data : torch.get_data, handle_);
  if (data == nullptr || reinterpret_cast<std::uintptr_t>(data) % detail::scalar_size(*type) != 0) {
    return array;
  }
  const int parts = detail::parts_of(*type);
  array.emplace().data = data;
  array->dtype = *type;
  if (device == torch.cuda)
    array->device = Device::cuda(ask<Code>(torch.get_device_index, handle_));
  array->shape = Dims(extents);
  for (const std::int64_t stride :
       std::span(ask<Extents>(torch.get_strides, handle_), extents.size())) {
    array->strides.push_back(stride * parts);
  }
  array->imag_offset = parts - 1;
  array->conjugate = parts == 2 && torch.is_conj(handle_);
  return array;
}

bool TensorRef::is_contiguous() const { return ask<bool>(torch.is_contiguous, handle_); }

bool TensorRef::is_differentiated() const {
  bool has_tangent = true;
  torch.is_defined(torch.tangent(implementation(), 0, handle_), &has_tangent);
  return has_tangent || (torch.requires_grad(implementation()) && torch.is_grad_enabled());
}

double TensorRef::item() const { return ask<double>(torch.item, handle_); }

Tensor::~Tensor() {
  if (handle_ != nullptr) torch.delete_tensor(handle_);
}

Tensor Tensor::empty(DType dtype, const Dims& shape, const Dims& strides, Device device) {
  Value made = 0;
  check(torch.empty_strided(shape.size(), shape.begin(), strides.begin(),
                            torch.dtypes[static_cast<std::size_t>(dtype)],
                            device.is_cuda() ? torch.cuda : torch.cpu, device.index(), &made),
        "allocate a tensor");
  return Tensor(made);
}

Tensor Tensor::adopt(void* implementation) {
  Value made = 0;
  check(torch.new_undefined(&made), "make a tensor");
  // An undefined tensor holds no reference, so it can simply be overwritten.
  TensorRef(made).handle()->implementation = implementation;
  return Tensor(made);
}

Tensor Tensor::apply(const char* name, TensorRef operand) {
  Value stack = 0;
  check(torch.new_handle(operand.handle(), &stack), "share a tensor");
  check(torch.call_dispatcher(name, "", &stack), "run an operator");
  return Tensor(stack);
}

void Tensor::copy_from(TensorRef source) const {
  check(torch.copy(handle_, source.handle(), 0), "copy a tensor");
}

}  // namespace matstack::python::accelerate::libtorch
