#include "numpy_loops.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/ndarraytypes.h>
#include <numpy/ufuncobject.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/dtype.h"
#include "doubts.h"
#include "entry.h"
#include "gains.h"
#include "matstack/config.h"
#include "matstack/error.h"
#include "tally.h"
#include "threads.h"

namespace matstack::python::accelerate {
namespace {

/// Those of lstsq.
constexpr int kMostOperands = 7;

/// The arguments of one run of a loop.
struct Run {
  char** data;
  const npy_intp* extents;
  const npy_intp* steps;
  void* payload;
};

/// One type's loop of one gufunc.
struct Loop {
  PyUFuncObject* gufunc = nullptr;
  std::array<int, kMostOperands> type_numbers{};
  std::array<DType, kMostOperands> dtypes{};
  PyUFuncGenericFunction original = nullptr;
  const char* function = nullptr;
  Routine routine = Routine::matmul;
  Options options;
  bool is_replaced = false;

  [[nodiscard]] std::int64_t extent(const Run& run, int operand, int axis) const {
    return run.extents[1 + gufunc->core_dim_ixs[gufunc->core_offsets[operand] + axis]];
  }
};

// A loop keeps its place for good, because another thread may still be in it after it is restored.
constexpr std::size_t kMostLoops = 128;
constinit std::array<Loop, kMostLoops> loops;

Workload workload_of(const Loop& loop, const Run& run) {
  std::int64_t sides = 0;
  if (loop.gufunc->nin > 1) sides = loop.gufunc->core_num_dims[1] == 2 ? loop.extent(run, 1, 1) : 1;
  return {.routine = loop.routine,
          .dtype = loop.dtypes[0],
          .members = run.extents[0],
          .rows = loop.extent(run, 0, 0),
          .cols = loop.extent(run, 0, 1),
          .sides = sides};
}

Array operand_of(const Loop& loop, const Run& run, int operand) {
  const PyUFuncObject& gufunc = *loop.gufunc;
  Array array;
  array.data = run.data[operand];
  array.dtype = loop.dtypes[operand];
  array.imag_offset = detail::parts_of(array.dtype) - 1;
  const auto scalar = static_cast<npy_intp>(detail::scalar_size(array.dtype));
  array.shape.push_back(run.extents[0]);
  array.strides.push_back(run.steps[operand] / scalar);
  for (int axis = 0; axis < gufunc.core_num_dims[operand]; ++axis) {
    array.shape.push_back(loop.extent(run, operand, axis));
    array.strides.push_back(run.steps[gufunc.nargs + gufunc.core_offsets[operand] + axis] / scalar);
  }
  const bool takes_vectors = gufunc.nin == 2 && gufunc.core_num_dims[1] == 1;
  return takes_vectors && operand > 0 ? array.with_axis(0) : array;
}

/// NumPy 2.0 has a gufunc for tall matrices and one for wide. They share their loops, so a loop
/// cannot go by the signature of either.
void size_svd(Task& task) {
  const std::int64_t m = task.inputs[0].rows(), n = task.inputs[0].cols(), k = std::min(m, n);
  const bool has_vectors = task.routine == Routine::svd;
  task.results[has_vectors ? 1 : 0].shape[-1] = k;
  if (!has_vectors) return;
  task.results[0].shape[-1] = task.options.full_matrices ? m : k;
  task.results[2].shape[-2] = task.options.full_matrices ? n : k;
}

/// NumPy reads errors from the floating-point flags, which our kernels' idle lanes may raise.
class KeptFlags {
 public:
  KeptFlags() : before_(std::fetestexcept(FE_ALL_EXCEPT)) {}
  KeptFlags(const KeptFlags&) = delete;
  KeptFlags& operator=(const KeptFlags&) = delete;
  ~KeptFlags() {
    if (const int raised = std::fetestexcept(spurious_) & ~before_) std::feclearexcept(raised);
  }

  void keep_underflow() { spurious_ &= ~FE_UNDERFLOW; }

 private:
  int before_;
  int spurious_ = FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO | FE_UNDERFLOW;
};

/// Gives the members that are left for NumPy's loop.
std::vector<std::int64_t> compute(const Loop& loop, const Run& run) {
  Task task{loop.routine, {}, {}, loop.options};
  for (int operand = 0; operand < loop.gufunc->nargs; ++operand) {
    (operand < loop.gufunc->nin ? task.inputs : task.results)
        .push_back(operand_of(loop, run, operand));
  }
  if (loop.routine == Routine::svd || loop.routine == Routine::svdvals) size_svd(task);
  const Context context{.threads = threads_for_ndarrays()};
  KeptFlags flags;
  if (loop.routine != Routine::matmul) return run_and_doubt(std::move(task), context);

  // NumPy warns of a product that overflows or is invalid. Other threads' flags are out of sight.
  flags.keep_underflow();
  accelerate::run(task, context);
  const bool may_warn = context.threads > 1 || std::fetestexcept(FE_INVALID | FE_OVERFLOW) != 0;
  return may_warn ? find_non_finite(task.results[0]) : std::vector<std::int64_t>();
}

/// Each run of neighbours is one call of NumPy's loop, which flags their errors in its own way.
void hand_back(const Loop& loop, const Run& run, std::span<const std::int64_t> members) {
  std::array<npy_intp, 1 + kMostOperands> extents{};
  std::copy_n(run.extents, 1 + loop.gufunc->core_num_dim_ix, extents.begin());
  for (std::size_t first = 0, last = 0; first < members.size(); first = last) {
    ++last;
    while (last < members.size() && members[last] == members[last - 1] + 1) ++last;
    extents[0] = static_cast<npy_intp>(last - first);
    std::array<char*, kMostOperands> data{};
    for (int operand = 0; operand < loop.gufunc->nargs; ++operand) {
      data[operand] = run.data[operand] + members[first] * run.steps[operand];
    }
    loop.original(data.data(), extents.data(), run.steps, run.payload);
  }
}

Verdict take(const Loop& loop, const Run& run, const Workload& workload) {
  // NumPy's lstsq has one matrix and wants its singular values too, so we would never be quicker.
  if (loop.routine == Routine::lstsq) return Verdict::arguments;
  const Clock::time_point start = Clock::now();
  std::vector<std::int64_t> doubtful;
  try {
    const Entry entry;
    doubtful = compute(loop, run);
  } catch (const ArgumentError&) {
    return Verdict::arguments;
  } catch (const std::exception& error) {
    note_fault(loop.function, error.what());
    return Verdict::fault;
  }
  if (std::ssize(doubtful) == workload.members) return Verdict::doubtful;
  hand_back(loop, run, doubtful);
  count_taken(loop.function, workload, start, std::ssize(doubtful));
  return Verdict::taken;
}

void serve(const Loop& loop, const Run& run) {
  if (HandingBack::is_active()) return loop.original(run.data, run.extents, run.steps, run.payload);
  const Workload workload = workload_of(loop, run);
  Verdict verdict = judge(Library::numpy, workload);
  if (verdict == Verdict::taken) verdict = take(loop, run, workload);
  if (verdict == Verdict::taken) return;
  const DeclinedCall declined(loop.function, workload, verdict);
  loop.original(run.data, run.extents, run.steps, run.payload);
}

/// NumPy's payload belongs to its own loop, so each of ours is told apart by its address.
template <std::size_t Place>
void stand_in(char** data, const npy_intp* extents, const npy_intp* steps, void* payload) {
  serve(loops[Place], {data, extents, steps, payload});
}

constexpr auto kStandIns = []<std::size_t... Places>(std::index_sequence<Places...>) {
  return std::array<PyUFuncGenericFunction, kMostLoops>{stand_in<Places>...};
}
(std::make_index_sequence<kMostLoops>());

std::optional<DType> floating_dtype(int type_number) {
  switch (type_number) {
    case NPY_FLOAT32:
      return DType::float32;
    case NPY_FLOAT64:
      return DType::float64;
    case NPY_COMPLEX64:
      return DType::complex64;
    case NPY_COMPLEX128:
      return DType::complex128;
    default:
      return std::nullopt;
  }
}

}  // namespace

void replace_loops(nb::handle object, const char* function, Routine routine,
                   const Options& options) {
  if (PyUFunc_ImportUFuncAPI() < 0) throw nb::python_error();
  auto* const gufunc = reinterpret_cast<PyUFuncObject*>(object.ptr());
  if (PyObject_TypeCheck(object.ptr(), &PyUFunc_Type) == 0 || gufunc->core_enabled == 0 ||
      gufunc->nargs > kMostOperands || gufunc->core_num_dims[0] != 2) {
    throw TypeError(std::string(function) + ": expected a gufunc of matrices");
  }
  for (int row = 0; row < gufunc->ntypes; ++row) {
    const std::span types(gufunc->types + row * gufunc->nargs, gufunc->nargs);
    const bool is_ours = std::ranges::count(kStandIns, gufunc->functions[row]) > 0;
    if (is_ours || !floating_dtype(types[0])) continue;
    Loop* const loop = std::ranges::find_if(loops, [&](const Loop& known) {
      return known.gufunc == nullptr ||
             (known.gufunc == gufunc && known.type_numbers[0] == types[0]);
    });
    if (loop == loops.end()) throw Error("there is no room for another of NumPy's loops");
    if (loop->gufunc == nullptr) {
      *loop = {.gufunc = gufunc, .function = function, .routine = routine, .options = options};
      object.inc_ref();
      std::ranges::copy(types, loop->type_numbers.begin());
      std::ranges::transform(types, loop->dtypes.begin(), [](int number) {
        return floating_dtype(number).value_or(DType::int32);
      });
    }
    loop->is_replaced =
        PyUFunc_ReplaceLoopBySignature(gufunc, kStandIns[loop - loops.begin()],
                                       loop->type_numbers.data(), &loop->original) == 0;
  }
}

void restore_loops() {
  for (Loop& loop : loops) {
    if (!std::exchange(loop.is_replaced, false)) continue;
    PyUFunc_ReplaceLoopBySignature(loop.gufunc, loop.original, loop.type_numbers.data(), nullptr);
  }
}

}  // namespace matstack::python::accelerate
