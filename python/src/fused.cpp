#include "fused.h"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/dtype.h"
#include "frontend/fused.h"
#include "fusion/cuda_source.h"
#include "fusion/text.h"
#include "ndarray.h"
#include "python_caller.h"
#include "shutdown.h"
#include "torch_tensor.h"
#include "workspace.h"

namespace matstack::python {
namespace {

using detail::FusedInput;
using detail::fusion::Compiled;

/// After the values of Report, as in matstack._fusion.program.
constexpr int kReportSteps = 3;

nb::object run_on(const Compiled& compiled, const std::vector<FusedInput>& inputs, int report,
                  const Workspace& workspace, const std::vector<bool>& summed, bool is_plain) {
  const nb::dict no_options;
  const bool reports_steps = report == kReportSteps;
  PythonCaller call("fuse", no_options,
                    reports_steps ? Report::status : static_cast<Report>(report), workspace);
  if (is_plain) call.do_without_status();
  detail::run_fused(compiled, call, inputs, workspace.context(),
                    reports_steps ? detail::Wanted::steps : detail::Wanted::status, summed);
  return call.outcome();
}

nb::object run(const Compiled& compiled, const nb::list& values, int report, nb::handle adapter,
               const std::vector<bool>& summed) {
  const CallScope scope;
  std::vector<FusedInput> inputs;
  for (const nb::handle value : values) {
    if (nb::isinstance<Handle>(value)) {
      inputs.emplace_back(nb::cast<const Handle&>(value).array);
    } else {
      inputs.emplace_back(nb::cast<std::complex<double>>(value));
    }
  }
  return run_on(compiled, inputs, report, Workspace(adapter), summed, /*is_plain=*/false);
}

bool is_number(nb::handle value) {
  return PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr()) ||
         PyComplex_CheckExact(value.ptr());
}

/// The classes, shapes and devices of a call's arguments. Comparing them here saves a later call
/// from making a key in Python, which takes as long as its launch.
class Signature {
 public:
  explicit Signature(const nb::tuple& values) {
    for (const nb::handle value : values) {
      const auto borrow = is_exact_tensor(value) ? borrow_plain_tensor : borrow_plain_ndarray;
      const std::optional<Handle> handle = borrow(value, Access::read);
      const Array array = handle ? handle->array : Array{};
      arguments_.push_back({nb::borrow(value.type()), array.shape, array.device});
    }
  }

  [[nodiscard]] bool has_classes_of(const nb::tuple& values) const {
    return std::equal(arguments_.begin(), arguments_.end(), values.begin(), values.end(),
                      [](const Argument& known, nb::handle x) { return x.type().is(known.type); });
  }
  [[nodiscard]] bool admits(std::size_t position, const Array& array) const {
    const Argument& known = arguments_[position];
    return array.shape == known.shape && array.device == known.device;
  }

 private:
  struct Argument {
    nb::object type;
    Dims shape;
    Device device;
  };

  std::vector<Argument> arguments_;
};

nb::object run_if_plain(const Compiled& compiled, const nb::tuple& values, int report,
                        const Signature* signature) {
  const CallScope scope;
  const detail::fusion::Program& program = compiled.program();
  if (values.size() != program.inputs.size()) return nb::none();
  if (signature != nullptr && !signature->has_classes_of(values)) return nb::none();
  std::vector<Handle> handles;
  handles.reserve(values.size());
  std::vector<FusedInput> inputs;
  inputs.reserve(values.size());
  bool tensors = false;
  for (const nb::handle value : values) {
    if (is_number(value)) {
      inputs.emplace_back(nb::cast<std::complex<double>>(value));
      continue;
    }
    if (handles.empty()) tensors = is_exact_tensor(value);
    std::optional<Handle> handle =
        (tensors ? borrow_plain_tensor : borrow_plain_ndarray)(value, Access::read);
    const bool complex = program.inputs[inputs.size()].parts == 2;
    const DType wanted = complex ? detail::complex_dtype(program.precision) : program.precision;
    if (!handle || handle->array.dtype != wanted) return nb::none();
    if (signature != nullptr && !signature->admits(inputs.size(), handle->array)) return nb::none();
    inputs.emplace_back(handles.emplace_back(std::move(*handle)).array);
  }
  return run_on(compiled, inputs, report, tensors ? Workspace(handles[0]) : Workspace(), {},
                /*is_plain=*/true);
}

nb::tuple engine(const Compiled& compiled, bool on_gpu) {
  const auto [description, obstacle] = detail::engine_for(compiled, on_gpu);
  return nb::make_tuple(description, obstacle);
}

nb::tuple cuda_kernel(const Compiled& compiled, std::string_view layouts) {
  const auto kernel = detail::fusion::write_kernel(compiled.program(), layouts);
  return nb::make_tuple(kernel.text, kernel.team_size, kernel.threads_per_block,
                        kernel.shared_bytes);
}

nb::dict cuda_headers() {
  nb::dict headers;
  for (const auto& [name, text] : detail::fusion::kernel_headers()) headers[name] = text;
  return headers;
}

}  // namespace

void define_fused(nb::module_& module) {
  // The module keeps the class, and its translator stays registered.
  const nb::exception<detail::fusion::Unavailable> unavailable(module, "Unavailable",
                                                               PyExc_RuntimeError);
  nb::class_<Signature>(module, "Signature").def(nb::init<const nb::tuple&>());
  nb::class_<Compiled>(module, "Compiled")
      .def("__init__",
           [](Compiled* self, std::string_view text) {
             new (self) Compiled(detail::fusion::parse_program(text));
           })
      .def("run", run)
      .def("run_if_plain", run_if_plain, nb::arg(), nb::arg(), nb::arg().none() = nb::none())
      .def("engine", engine)
      .def("cuda_kernel", cuda_kernel);
  module.def("cuda_headers", cuda_headers);
}

}  // namespace matstack::python
