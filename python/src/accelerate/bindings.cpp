#include "bindings.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <set>
#include <string>

#include "../ndarray.h"
#include "doubts.h"
#include "entry.h"
#include "gains.h"
#include "gate.h"
#include "matstack/config.h"
#include "matstack/error.h"
#include "numpy_loops.h"
#include "tally.h"
#include "threads.h"
#include "torch_kernels.h"
#include "torch_operators.h"

namespace matstack::python::accelerate {
namespace {

template <class Enum, class Names>
Enum named(const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw ArgumentError("accelerate() does not know " + std::string(name));
  return static_cast<Enum>(found - names.begin());
}

Routine routine_named(std::string_view name) { return named<Routine>(kRoutineNames, name); }

/// A function's name starts with its library's.
Library library_of(std::string_view function) {
  return named<Library>(kLibraryNames, function.substr(0, function.find('.')));
}

/// Gives the one copy of a name that the tally knows it by.
const char* interned(const std::string& name) {
  static auto* const names = new std::set<std::string>;
  static nb::ft_mutex mutex;
  const nb::ft_lock_guard lock(mutex);
  return names->insert(name).first->c_str();
}

Options to_options(const nb::dict& given) {
  constexpr std::array kForms{"reduced", "complete", "r"};
  const auto flag = [&](const char* name) {
    return static_cast<bool>(nb::bool_(given.get(name, Py_False)));
  };
  return {
      .upper = flag("upper"),
      .unit_diagonal = flag("unit_diagonal"),
      .adjoint = flag("adjoint"),
      .full_matrices = flag("full_matrices"),
      .positive_definite = flag("positive_definite"),
      .mode = named<QrForm>(kForms, nb::cast<std::string>(given.get("mode", nb::str("reduced")))),
      .rtol = nb::cast<std::optional<double>>(given.get("rtol", nb::none())),
      .doubts_range = flag("doubts_range")};
}

Workload to_workload(std::string_view routine, nb::handle dtype, bool on_gpu,
                     const std::array<std::int64_t, 4>& extents) {
  const auto [members, rows, cols, sides] = extents;
  return {routine_named(routine), from_numpy_dtype(dtype), on_gpu, members, rows, cols, sides};
}

std::vector<std::int64_t> run_on_ndarrays(std::string_view routine, const nb::tuple& inputs,
                                          const nb::tuple& results, const nb::dict& options) {
  Task task{routine_named(routine), {}, {}, to_options(options)};
  for (const nb::handle input : inputs) task.inputs.push_back(borrow_ndarray(input).array);
  for (const nb::handle result : results) task.results.push_back(borrow_ndarray(result).array);
  const Context context{.threads = threads_for_ndarrays()};
  const Entry entry;
  const nb::gil_scoped_release released;
  if (task.routine != Routine::matmul) return run_and_doubt(task, context);
  run(task, context);
  return {};
}

void count_call(const std::string& function, const Workload& workload, Verdict verdict) {
  if (verdict == Verdict::taken) return count_taken(interned(function), workload, Clock::now(), 0);
  const DeclinedCall declined(interned(function), workload, verdict);
}

void define_numpy(nb::module_& module) {
  module.def("replace_loops", [](nb::handle gufunc, const std::string& function,
                                 std::string_view routine, const nb::dict& options) {
    replace_loops(gufunc, interned(function), routine_named(routine), to_options(options));
  });
  module.def("restore_loops", restore_loops);
  module.def("run_and_doubt", run_on_ndarrays);
  module.attr("call_unaccelerated") = make_unaccelerated_caller();
  module.def(
      "make_gate",
      [](const std::string& function, std::string_view routine, nb::object original,
         nb::object ours, nb::object accepts) {
        return to_function({interned(function), library_of(function), routine_named(routine),
                            std::move(original), std::move(ours), std::move(accepts)});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

void define_torch(nb::module_& module) {
  using torch_kernels::SavedLu;
  module.def("load_libtorch", libtorch::load);
  module.def("describe_torch_operators", describe_torch_operators);
  module.def("set_saved_lus", [](const SavedLu& solve, const SavedLu& det, const SavedLu& slogdet) {
    torch_kernels::saved_lus = {solve, det, slogdet};
  });
  module.def("replace_torch_kernel", replace_torch_kernel);
  module.def("restore_torch_kernels", libtorch::remove_kernels);
  module.def("follow_torch_threads", [] { may_be_loader_worker = true; });
  module.attr("built_with_cuda") = get_config().built_with_cuda;
}

}  // namespace

void define_accelerate(nb::module_& module) {
  using Extents = std::array<std::int64_t, 4>;
  define_numpy(module);
  define_torch(module);
  module.def("take_everything", take_everything);
  module.def("judge", [](std::string_view function, std::string_view routine, nb::handle dtype,
                         bool on_gpu, const Extents& extents) {
    return static_cast<int>(
        judge(library_of(function), to_workload(routine, dtype, on_gpu, extents)));
  });
  module.def("count_call", [](const std::string& function, std::string_view routine,
                              nb::handle dtype, bool on_gpu, const Extents& extents, int verdict) {
    count_call(function, to_workload(routine, dtype, on_gpu, extents),
               static_cast<Verdict>(verdict));
  });
  module.def("note_fault", [](const std::string& function, const char* message) {
    note_fault(interned(function), message);
  });
  module.def("describe_tally", describe_tally);
  module.def("clear_tally", clear_tally);
}

}  // namespace matstack::python::accelerate
