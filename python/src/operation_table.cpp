#include "operation_table.h"

#include <string>

#include "matstack/error.h"
#include "ops/operations.h"

namespace matstack::python {
namespace {

namespace ops = detail::ops;

struct Operation {
  std::string_view name;
  void (*run)(PythonCaller& call);
};

constexpr Operation kOperations[] = {
    {"matmul",
     [](PythonCaller& call) {
       ops::matmul(call, call.input(0), call.input(1), {.context = call.context()});
     }},
    {"solve",
     [](PythonCaller& call) {
       ops::solve(call, call.input(0), call.input(1),
                  {.context = call.context(), .pivot = call.flag("pivot")});
     }},
    {"inv", [](PythonCaller& call) { ops::inv(call, call.input(0), {.context = call.context()}); }},
    {"det", [](PythonCaller& call) { ops::det(call, call.input(0), {.context = call.context()}); }},
    {"slogdet",
     [](PythonCaller& call) { ops::slogdet(call, call.input(0), {.context = call.context()}); }},
    {"lu_factor",
     [](PythonCaller& call) {
       ops::lu_factor(call, call.input(0),
                      {.context = call.context(), .pivot = call.flag("pivot")});
     }},
    {"lu_solve",
     [](PythonCaller& call) {
       ops::lu_solve(call, call.input(0), call.input(1), call.input(2),
                     {.context = call.context(), .adjoint = call.flag("adjoint")});
     }},
    {"svd",
     [](PythonCaller& call) {
       ops::svd(call, call.input(0),
                {.context = call.context(), .full_matrices = call.flag("full_matrices")});
     }},
    {"svdvals",
     [](PythonCaller& call) { ops::svdvals(call, call.input(0), {.context = call.context()}); }},
};

}  // namespace

void run_operation(std::string_view function, PythonCaller& call) {
  for (const Operation& operation : kOperations) {
    if (operation.name == function) return operation.run(call);
  }
  throw Error("matstack has no operation " + std::string(function));
}

}  // namespace matstack::python
