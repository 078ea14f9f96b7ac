// The module matstack._native. Its interface is described in _native.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

#include "accelerate/bindings.h"
#include "accelerate/entry.h"
#include "core/dtype.h"
#include "cuda/shared/loader.h"
#include "dry_run.h"
#include "frontend/status.h"
#include "fused.h"
#include "handle.h"
#include "matstack/config.h"
#include "matstack/error.h"
#include "ndarray.h"
#include "ops/spec.h"
#include "ops/steps.h"
#include "python_caller.h"
#include "ragged.h"
#include "scipy_lapack.h"
#include "shutdown.h"
#include "specs.h"
#include "torch_tensor.h"
#include "workspace.h"
#include "xla_handler.h"

namespace matstack::python {
namespace {

using namespace nb::literals;
namespace ops = detail::ops;

void translate_errors(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const ArgumentError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const OutOfMemoryError& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const Error& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

Handle borrow_memory(nb::object owner, std::uintptr_t address, nb::handle numpy_dtype, int gpu,
                     const nb::tuple& shape, const nb::tuple& strides, bool conjugate) {
  const View view(to_pointer(address), from_numpy_dtype(numpy_dtype), to_dims(shape),
                  to_dims(strides), gpu < 0 ? Device::cpu() : Device::cuda(gpu));
  return {std::move(owner), Array::of(conjugate ? view.conjugated() : view)};
}

nb::object run(const char* function, const nb::list& inputs, const nb::dict& options, int report,
               const Handle* out, nb::handle adapter) {
  const CallScope scope;
  const Workspace workspace(adapter);
  PythonCaller call(function, options, static_cast<Report>(report), workspace);
  for (const nb::handle input : inputs) call.add_input(nb::cast<const Handle&>(input).array);
  if (out != nullptr) call.set_out(*out);
  ops::find_spec(function).run(call);
  return call.outcome();
}

/// The type that matstack._arguments would convert an input to.
DType wanted_dtype(ops::Kind kind, DType working_dtype) {
  if (kind == ops::Kind::indices) return DType::int32;
  return kind == ops::Kind::tolerances ? detail::real_dtype(working_dtype) : working_dtype;
}

nb::object run_if_plain(const char* function, const nb::tuple& arrays, const nb::dict& options,
                        int report, nb::handle out) {
  const CallScope scope;
  const ops::OpSpec& spec = ops::find_spec(function);
  spec.require_input_count(arrays.size());
  const nb::handle leader = arrays[0];
  const bool tensors = is_exact_tensor(leader);
  const auto borrow = tensors ? borrow_plain_tensor : borrow_plain_ndarray;
  const std::optional<Handle> first = borrow(leader, Access::read);
  if (!first || first->array.dtype == DType::int32) return nb::none();

  const Workspace workspace = tensors ? Workspace(*first) : Workspace();
  PythonCaller call(function, options, static_cast<Report>(report), workspace);
  call.add_input(first->array);
  for (std::size_t i = 1; i < arrays.size(); ++i) {
    const std::optional<Handle> input = borrow(arrays[i], Access::read);
    const DType wanted = wanted_dtype(spec.inputs[i].kind, first->array.dtype);
    if (!input || input->array.dtype != wanted) return nb::none();
    call.add_input(input->array);
  }
  const std::optional<Handle> destination =
      out.is_none() ? std::nullopt : borrow(out, Access::write);
  if (destination) {
    call.set_out(*destination);
  } else if (!out.is_none()) {
    return nb::none();
  }
  spec.run(call);
  return call.outcome();
}

std::optional<std::string> describe_failures(const char* function, const char* pivot_cause,
                                             const Handle& status) {
  return detail::describe_failures(status.array, {}, {function, pivot_cause});
}

nb::dict xla_handlers() {
  const CallScope scope;
  // XLA's threads must never wait for the GIL, whose holder may be waiting for them.
  load_lapack();
  nb::dict handlers;
  handlers["cpu"] = nb::capsule(reinterpret_cast<void*>(run_for_xla_on_cpu));
  handlers["CUDA"] = nb::capsule(reinterpret_cast<void*>(run_for_xla_on_cuda));
  return handlers;
}

nb::dict describe_build() {
  const Config config = get_config();
  nb::dict facts;
  facts["version"] = config.version;
  facts["instruction_set"] = config.instruction_set;
  facts["instruction_sets"] = config.instruction_sets;
  facts["threads"] = get_num_threads();
  facts["cuda"] = config.built_with_cuda;
  facts["cuda_devices"] = cuda_device_count();
  return facts;
}

#ifdef MATSTACK_LOADS_CUDA
std::optional<std::string> find_cuda_library() {
  const nb::object package =
      nb::module_::import_("importlib.util").attr("find_spec")("matstack_cuda13");
  if (package.is_none() || package.attr("origin").is_none()) return std::nullopt;
  const nb::bytes origin(nb::module_::import_("os").attr("fsencode")(package.attr("origin")));
  const std::string file = origin.c_str();
  return file.substr(0, file.rfind('/')) + "/libmatstack_cuda.so";
}
#endif

void define_module(nb::module_& module) {
  import_numpy();
#ifdef MATSTACK_LOADS_CUDA
  detail::cuda::load_back_end(find_cuda_library());
#endif
  forget_calls_after_fork();
  // A daemon thread that is stopped at exit still holds its handles.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_errors);

  nb::class_<Handle>(module, "Handle").def_ro("owner", &Handle::owner);
  module.def("borrow_memory", borrow_memory);
  module.def("borrow_ndarray", borrow_ndarray);
  module.def("allocate_ndarray", [](nb::handle dtype, const nb::tuple& shape) {
    return allocate_ndarray(from_numpy_dtype(dtype), to_dims(shape));
  });
  module.def("register_torch", register_torch);
  module.def("as_interleaved", as_interleaved);
  module.def("as_planar", as_planar);

  module.def("run", run, "function"_a, "inputs"_a, "options"_a, "report"_a, "out"_a.none(),
             "adapter"_a);
  module.def("run_if_plain", run_if_plain, "function"_a, "arrays"_a, "options"_a, "report"_a,
             "out"_a.none());
  module.def("describe_operations", describe_operations);
  module.def("dry_run", dry_run);
  module.def("default_rtol", [](nb::handle dtype, std::int64_t rows, std::int64_t cols) {
    return ops::default_rtol(from_numpy_dtype(dtype), rows, cols);
  });
  module.def("describe_failures", describe_failures);
  define_fused(module);
  define_ragged(module);
  module.def("xla_handlers", xla_handlers);
  accelerate::define_accelerate(module);
  module.def("stop_other_threads", [] {
    stop_other_threads();
    accelerate::wait_for_entries();
  });

  module.def("set_num_threads", set_num_threads);
  module.def("get_num_threads", get_num_threads);
  module.def("describe_build", describe_build);
  module.attr("version") = MATSTACK_PYTHON_VERSION;
}

}  // namespace
}  // namespace matstack::python

NB_MODULE(_native, module) { matstack::python::define_module(module); }
