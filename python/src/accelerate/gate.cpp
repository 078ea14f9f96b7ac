#include "gate.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>

#include "entry.h"
#include "gains.h"
#include "tally.h"

namespace matstack::python::accelerate {
namespace {

/// The workload of the ndarrays that it is shown. The first has the matrices.
class Survey {
 public:
  explicit Survey(Routine routine) : workload_{.routine = routine} {}

  void add(nb::handle value) {
    // SciPy takes a factorisation as a pair, in which the matrices come first.
    const bool is_pair = PyTuple_CheckExact(value.ptr()) || PyList_CheckExact(value.ptr());
    const nb::object first =
        is_pair && arrays_ == 0 && nb::len(value) == 2 ? value[0] : nb::object();
    if (first.is_valid()) value = first;
    if (!PyArray_Check(value.ptr())) return;
    auto* const array = reinterpret_cast<PyArrayObject*>(value.ptr());
    const int rank = PyArray_NDIM(array);
    const npy_intp* const shape = PyArray_DIMS(array);
    const std::int64_t cols = rank > 0 ? shape[rank - 1] : 1;
    workload_.members =
        std::max(workload_.members, PyArray_MultiplyList(shape, std::max(rank - 2, 0)));
    if (arrays_++ > 0) {
      // In an einsum, an operand with fewer axes is most likely a stack of vectors.
      const int least_rank = workload_.routine == Routine::einsum ? first_rank_ : 2;
      workload_.sides = rank >= least_rank ? cols : 1;
      return;
    }
    first_rank_ = rank;
    workload_.rows = rank > 1 ? shape[rank - 2] : 1;
    workload_.cols = cols;
    const bool is_single =
        PyArray_TYPE(array) == NPY_FLOAT32 || PyArray_TYPE(array) == NPY_COMPLEX64;
    const DType real = is_single ? DType::float32 : DType::float64;
    const DType complex = is_single ? DType::complex64 : DType::complex128;
    workload_.dtype = PyArray_ISCOMPLEX(array) ? complex : real;
  }

  [[nodiscard]] int arrays() const { return arrays_; }
  [[nodiscard]] const Workload& workload() const { return workload_; }

 private:
  Workload workload_;
  int arrays_ = 0;
  int first_rank_ = 0;
};

Survey survey_of(Routine routine, PyObject* arguments, PyObject* keywords) {
  Survey survey(routine);
  for (const nb::handle value : nb::borrow<nb::tuple>(arguments)) survey.add(value);
  if (keywords == nullptr) return survey;
  // The matrices' name is `a`, unless it is the only array or a factorisation.
  PyObject* const matrices = PyDict_GetItemString(keywords, "a");
  if (matrices != nullptr) survey.add(matrices);
  for (const auto [name, value] : nb::borrow<nb::dict>(keywords)) {
    if (value.ptr() != matrices) survey.add(value);
  }
  return survey;
}

/// Gives -1 for an exception.
int is_accepted(const Gate& gate, PyObject* arguments) {
  if (gate.accepts.is_none()) return 1;
  PyObject* const first = PyTuple_Size(arguments) > 0 ? PyTuple_GetItem(arguments, 0) : Py_None;
  if (!PyUnicode_CheckExact(first)) return 0;
  PyObject* const answer = PyObject_CallFunctionObjArgs(gate.accepts.ptr(), first, nullptr);
  return answer == nullptr ? -1 : static_cast<int>(nb::steal(answer).is(Py_True));
}

PyObject* pass_gate(PyObject* capsule, PyObject* arguments, PyObject* keywords) {
  const Gate& gate = *static_cast<const Gate*>(PyCapsule_GetPointer(capsule, nullptr));
  const int is_ours = HandingBack::is_active() ? 0 : is_accepted(gate, arguments);
  if (is_ours < 0) return nullptr;
  if (is_ours == 0) return PyObject_Call(gate.original.ptr(), arguments, keywords);
  const Survey survey = survey_of(gate.routine, arguments, keywords);
  const Workload& workload = survey.workload();
  Verdict verdict = survey.arrays() == 0 ? Verdict::arguments : judge(gate.library, workload);
  if (verdict == Verdict::taken) {
    const Clock::time_point start = Clock::now();
    PyObject* const answer = PyObject_CallFunctionObjArgs(
        gate.ours.ptr(), arguments, keywords == nullptr ? Py_None : keywords, nullptr);
    if (answer == nullptr) return nullptr;
    const nb::object outcome = nb::steal(answer);
    int code = 0;
    PyObject* result = nullptr;
    Py_ssize_t handed_back = 0;
    if (PyArg_ParseTuple(answer, "iOn", &code, &result, &handed_back) == 0) return nullptr;
    verdict = static_cast<Verdict>(code);
    if (verdict == Verdict::taken) {
      count_taken(gate.function, workload, start, handed_back);
      return Py_NewRef(result);
    }
  }
  const DeclinedCall declined(gate.function, workload, verdict);
  return PyObject_Call(gate.original.ptr(), arguments, keywords);
}

PyObject* call_unaccelerated(PyObject* /*self*/, PyObject* function) {
  const HandingBack handing_back;
  return PyObject_CallNoArgs(function);
}

nb::object new_function(PyMethodDef& definition, nb::handle self) {
  PyObject* const function = PyCFunction_NewEx(&definition, self.ptr(), nullptr);
  if (function == nullptr) throw nb::python_error();
  return nb::steal(function);
}

}  // namespace

nb::object to_function(Gate gate) {
  static PyMethodDef definition{
      "gate", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(pass_gate)),
      METH_VARARGS | METH_KEYWORDS, nullptr};
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  const nb::capsule owner(new Gate(std::move(gate)),
                          [](void* owned) noexcept { delete static_cast<Gate*>(owned); });
  return new_function(definition, owner);
}

nb::object make_unaccelerated_caller() {
  static PyMethodDef definition{"call_unaccelerated", call_unaccelerated, METH_O, nullptr};
  return new_function(definition, nb::none());
}

}  // namespace matstack::python::accelerate
