#include "ragged.h"

#include <nanobind/stl/vector.h>

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "frontend/checks.h"
#include "frontend/copy.h"
#include "frontend/members.h"
#include "ops/ragged/plan.h"
#include "python_caller.h"
#include "shutdown.h"
#include "workspace.h"

namespace matstack::python {
namespace {

namespace ops = detail::ops;
using detail::RaggedLayout;
using Numbers = std::vector<std::int64_t>;

/// Keeps a table in an array of the batch's own library. Only threads with the GIL drop layouts.
struct LibraryUpload {
  std::shared_ptr<const std::int64_t> operator()(std::span<const std::int64_t> values) const {
    // A workspace is its own allocator only on a GPU.
    if (workspace.context().allocator == nullptr) return nullptr;
    const Dims words{2 * std::ssize(values)};
    std::optional<Handle> made = workspace.new_array(DType::int32, words);
    if (!made) throw OutOfMemoryError("Ragged: out of memory on the GPU for its members' offsets");
    const auto table = std::make_shared<Handle>(std::move(*made));
    const nb::gil_scoped_release released;
    detail::copy_array(Array::of(View(values.data(), DType::int32, words)), table->array,
                       workspace.context());
    return {table, static_cast<const std::int64_t*>(table->array.data)};
  }

  const Workspace& workspace;
};

nb::bytes to_bytes(const Numbers& numbers) {
  return nb::bytes(numbers.data(), numbers.size() * sizeof(std::int64_t));
}

RaggedLayout layout_of(const nb::bytes& shapes, std::int64_t members, int rank,
                       nb::handle adapter) {
  const CallScope scope;
  Numbers extents(members * rank);
  if (rank > 2 || shapes.size() != extents.size() * sizeof(std::int64_t)) {
    throw ArgumentError("Ragged: expected up to two int64 extents for each member");
  }
  if (!extents.empty()) std::memcpy(extents.data(), shapes.data(), shapes.size());
  const Workspace workspace(adapter);
  return RaggedLayout::of_shapes(extents, members, rank, LibraryUpload{workspace});
}

RaggedLayout packed(const RaggedLayout& layout, nb::handle adapter) {
  const CallScope scope;
  const Workspace workspace(adapter);
  return layout.packed(LibraryUpload{workspace});
}

nb::bytes rows_of(const RaggedLayout& layout) {
  Numbers rows;
  for (std::int64_t member = 0; member < layout.members(); ++member) {
    rows.push_back(layout.offset_of(member));
    for (const std::int64_t extent : layout.shape_of(member)) rows.push_back(extent);
  }
  return to_bytes(rows);
}

nb::list layouts_of(const ops::RaggedPlan& plan) {
  nb::list layouts;
  for (const auto& output : plan.outputs) layouts.append(output.layout);
  return layouts;
}

nb::tuple run(const char* function, const nb::list& inputs, const nb::list& layouts,
              const nb::dict& options, int report, nb::handle adapter) {
  const CallScope scope;
  const Workspace workspace(adapter);
  PythonCaller call(function, options, static_cast<Report>(report), workspace);
  std::vector<const RaggedLayout*> given;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    call.add_input(nb::cast<const Handle&>(inputs[i]).array);
    given.push_back(layouts[i].is_none() ? nullptr : &nb::cast<const RaggedLayout&>(layouts[i]));
  }
  const ops::OpSpec& spec = ops::find_spec(function);
  const ops::RaggedPlan plan = ops::plan_ragged(spec, call, given, LibraryUpload{workspace});
  ops::run_ragged(spec, call, plan);
  return nb::make_tuple(call.outcome(), layouts_of(plan));
}

nb::tuple describe_plan(const char* function, const nb::list& inputs, const nb::dict& options,
                        nb::handle adapter) {
  const CallScope scope;
  const Workspace workspace(adapter);
  PythonCaller call(function, options, Report::nothing, workspace);
  const ops::OpSpec& spec = ops::find_spec(function);
  spec.require_input_count(inputs.size());
  std::vector<const RaggedLayout*> given;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_shared = nb::isinstance<nb::tuple>(inputs[i]);
    given.push_back(is_shared ? nullptr : &nb::cast<const RaggedLayout&>(inputs[i]));
    const Dims shape =
        is_shared ? to_dims(nb::cast<nb::tuple>(inputs[i])) : Dims{given.back()->elements()};
    const DType dtype = spec.inputs[i].kind == ops::Kind::indices ? DType::int32 : DType::float64;
    call.add_input(Array::contiguous(nullptr, dtype, shape, Device::cpu()));
  }
  const ops::RaggedPlan plan = ops::plan_ragged(spec, call, given, LibraryUpload{workspace});

  nb::list stacks;
  for (std::size_t i = 0; i < given.size(); ++i) {
    nb::list shapes;
    for (std::int64_t group = 0; given[i] != nullptr && group < plan.grouping->groups(); ++group) {
      shapes.append(to_tuple(plan.stack_shape(i, group, plan.grouping->count(group))));
    }
    if (given[i] == nullptr) {
      const Array& shared = call.inputs()[i];
      const std::optional<int> axis = plan.inputs[i].unit_axis;
      shapes.append(to_tuple(axis ? shared.with_axis(*axis).shape : shared.shape));
    }
    stacks.append(shapes);
  }
  const auto text = plan.failure_text.value_or(detail::FailureText{function, ""});
  return nb::make_tuple(to_bytes(plan.grouping->order().on_host()), stacks, layouts_of(plan),
                        nb::make_tuple(text.function, text.pivot_cause));
}

void copy(const char* function, const Handle& from, const RaggedLayout& from_layout,
          const Handle& to, const RaggedLayout& to_layout, nb::handle adapter) {
  const CallScope scope;
  const Workspace workspace(adapter);
  detail::Checks checks(function, workspace.context());
  checks.require_addressable("data", from.array);
  checks.require_writable("out", to.array);
  if (to.array.dtype != from.array.dtype) {
    checks.reject_dtype("out", to.array, to_string(from.array.dtype));
  }
  if (to_layout.members() != from_layout.members()) {
    checks.reject("out has " + std::to_string(to_layout.members()) + " members, expected " +
                  std::to_string(from_layout.members()));
  }
  const LibraryUpload upload{workspace};
  const auto grouping = refine(from_layout.grouping(), *to_layout.grouping(), upload);
  for (std::int64_t group = 0; group < grouping->groups(); ++group) {
    const std::int64_t member = grouping->first_member(group);
    if (to_layout.shape_of(member) == from_layout.shape_of(member)) continue;
    checks.reject("member " + std::to_string(member) + ": out has shape " +
                  to_string(to_layout.shape_of(member)) + ", expected " +
                  to_string(from_layout.shape_of(member)));
  }
  const Dims flat{from_layout.elements()};
  if (from.array.shape != flat) checks.reject_shape("data", from.array, to_string(flat));
  if (to.array.shape != flat) checks.reject_shape("out", to.array, to_string(flat));
  const RaggedLayout source = from_layout.regrouped(grouping, upload);
  const RaggedLayout target = to_layout.regrouped(grouping, upload);
  const nb::gil_scoped_release released;
  copy_ragged(checks.execution(), from.array, source, to.array, target);
}

}  // namespace

void define_ragged(nb::module_& module) {
  nb::class_<RaggedLayout>(module, "RaggedLayout")
      .def_static("of_shapes", layout_of)
      .def("packed", packed)
      .def_prop_ro("members", &RaggedLayout::members)
      .def_prop_ro("rank", &RaggedLayout::rank)
      .def_prop_ro("elements", &RaggedLayout::elements)

      .def("rows", rows_of)
      .def("member", [](const RaggedLayout& self, std::int64_t member) {
        if (member < 0 || member >= self.members()) throw nb::index_error();
        return nb::make_tuple(self.offset_of(member), to_tuple(self.shape_of(member)));
      });
  module.def("run_ragged", run);
  module.def("plan_ragged", describe_plan);
  module.def("copy_ragged", copy);
}

}  // namespace matstack::python
