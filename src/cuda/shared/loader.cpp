// The CPU wheel's side of the table: it defines backend.h by passing each call on.
#include "cuda/shared/loader.h"

#include <dlfcn.h>

#include <string_view>

#include "cuda/shared/entry_points.h"
#include "matstack/error.h"

namespace matstack::detail::cuda {
namespace {

constinit const EntryPoints* loaded = nullptr;
auto& why_not_loaded = *new std::string;  // Other threads may still call at exit.

const EntryPoints& back_end() {
  if (loaded == nullptr) throw ArgumentError(describe_devices());
  return *loaded;
}

template <class Problem>
void pass_on(const Launch& launch, const Problem& problem) {
  std::get<Run<Problem>>(back_end().runs)(launch, problem);
}

}  // namespace

void load_back_end(const std::optional<std::string>& path) {
  if (!path) {
    why_not_loaded = "matstack's CUDA back end is not installed";
    return;
  }
  void* const library = dlopen(path->c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const symbol = library != nullptr ? dlsym(library, "matstack_cuda_entry_points") : nullptr;
  if (symbol == nullptr) {
    why_not_loaded = std::string("matstack's CUDA back end cannot be loaded (") + dlerror() + ")";
    return;
  }
  const EntryPoints* const table =
      reinterpret_cast<decltype(&matstack_cuda_entry_points)>(symbol)();
  if (std::string_view(table->version) != MATSTACK_INTERFACE) {
    why_not_loaded =
        std::string("matstack " MATSTACK_INTERFACE " cannot use the CUDA back end of ") +
        table->version + " (" + *path + ")";
    return;
  }
  loaded = table;
}

bool is_back_end_loaded() { return loaded != nullptr; }

int device_count() { return loaded != nullptr ? loaded->device_count() : 0; }

std::string describe_devices() {
  if (loaded != nullptr) return loaded->describe_devices();
  return why_not_loaded + ". Install the extra `matstack[cuda13]==" MATSTACK_VERSION "`";
}

const std::string& why_no_compiler() {
  // Without a back end, the fault to report is the array's device, as in a build for the CPU.
  static const std::string no_fault;
  return loaded != nullptr ? loaded->why_no_compiler() : no_fault;
}

DeviceScope::DeviceScope(Device device) { back_end().enter_scope(this, device); }
DeviceScope::~DeviceScope() { loaded->leave_scope(this); }

void* allocate(std::size_t bytes, Device device, void* stream) {
  return back_end().allocate(bytes, device, stream);
}

void deallocate(void* data, Device device, void* stream) noexcept {
  loaded->deallocate(data, device, stream);
}

void copy_bytes(void* to, const void* from, std::size_t bytes, const Execution& execution) {
  back_end().copy_bytes(to, from, bytes, execution);
}

std::shared_ptr<int> borrow_error_flag(const Execution& execution) {
  return back_end().borrow_error_flag(execution);
}

bool is_raised(const int* error_flag, const Execution& execution) {
  return back_end().is_raised(error_flag, execution);
}

bool any_nonzero(const std::int32_t* values, std::int64_t count, const Execution& execution) {
  return back_end().any_nonzero(values, count, execution);
}

void copy_members(const Execution& execution, std::span<const MemberCopy> copies) {
  back_end().copy_members(execution, copies);
}

void run_side_by_side(const Execution& execution, std::int64_t tasks, std::size_t scratch_bytes,
                      FunctionRef<void(std::int64_t, const Execution&, void*)> task) {
  back_end().run_side_by_side(execution, tasks, scratch_bytes, task);
}

void run(const Launch& launch, const CopyProblem& problem) { pass_on(launch, problem); }
void run(const Launch& launch, const FillProblem& problem) { pass_on(launch, problem); }
void run(const Launch& launch, const HermitianFunctionProblem& problem) {
  pass_on(launch, problem);
}
void run(const Launch& launch, const NonFiniteSidesProblem& problem) { pass_on(launch, problem); }
void run(const Launch& launch, const fusion::Pass& pass) { pass_on(launch, pass); }

template <class Problem>
void run(const Launch& launch, const Problem& problem) {
  pass_on(launch, problem);
}

#define MATSTACK_INSTANTIATE_RUN(family, Problem) template void run(const Launch&, const Problem&);
MATSTACK_FOR_EACH_PROBLEM(MATSTACK_INSTANTIATE_RUN)

}  // namespace matstack::detail::cuda
