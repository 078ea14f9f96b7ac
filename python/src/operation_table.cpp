#include "operation_table.h"

#include <string>

#include "matstack/error.h"
#include "ops/operations.h"

namespace matstack::python {
namespace {

namespace ops = detail::ops;

struct Operation {
  std::string_view name;
  void (*run)(TableCall& call);
};

constexpr Operation kOperations[] = {
    {"matmul",
     [](TableCall& call) {
       ops::matmul(call, call.input(0), call.input(1), {.context = call.context()});
     }},
    {"matrix_power",
     [](TableCall& call) {
       ops::matrix_power(call, call.input(0), call.integer("n"), {.context = call.context()});
     }},
    {"solve",
     [](TableCall& call) {
       ops::solve(call, call.input(0), call.input(1),
                  {.context = call.context(),
                   .pivot = call.flag("pivot"),
                   .positive_definite = call.flag("positive_definite")});
     }},
    {"inv", [](TableCall& call) { ops::inv(call, call.input(0), {.context = call.context()}); }},
    {"det", [](TableCall& call) { ops::det(call, call.input(0), {.context = call.context()}); }},
    {"slogdet",
     [](TableCall& call) { ops::slogdet(call, call.input(0), {.context = call.context()}); }},
    {"lu_factor",
     [](TableCall& call) {
       ops::lu_factor(call, call.input(0),
                      {.context = call.context(), .pivot = call.flag("pivot")});
     }},
    {"lu_solve",
     [](TableCall& call) {
       ops::lu_solve(call, call.input(0), call.input(1), call.input(2),
                     {.context = call.context(), .adjoint = call.flag("adjoint")});
     }},
    {"solve_triangular",
     [](TableCall& call) {
       ops::solve_triangular(call, call.input(0), call.input(1),
                             {.context = call.context(),
                              .upper = call.flag("upper"),
                              .left = call.flag("left"),
                              .unit_diagonal = call.flag("unit_diagonal")});
     }},
    {"inv_triangular",
     [](TableCall& call) {
       ops::inv_triangular(call, call.input(0),
                           {.context = call.context(),
                            .upper = call.flag("upper"),
                            .unit_diagonal = call.flag("unit_diagonal")});
     }},
    {"cholesky",
     [](TableCall& call) {
       ops::cholesky(call, call.input(0), {.context = call.context(), .upper = call.flag("upper")});
     }},
    {"cholesky_solve",
     [](TableCall& call) {
       ops::cholesky_solve(call, call.input(0), call.input(1),
                           {.context = call.context(), .upper = call.flag("upper")});
     }},
    {"qr",
     [](TableCall& call) {
       ops::qr(call, call.input(0), {.context = call.context(), .mode = call.qr_mode()});
     }},
    {"lstsq",
     [](TableCall& call) {
       ops::lstsq(call, call.input(0), call.input(1), call.optional_input(2),
                  {.context = call.context(),
                   .rtol = call.optional_real("rtol"),
                   .full_rank = call.flag("full_rank")});
     }},
    {"svd",
     [](TableCall& call) {
       ops::svd(call, call.input(0),
                {.context = call.context(), .full_matrices = call.flag("full_matrices")});
     }},
    {"svdvals",
     [](TableCall& call) { ops::svdvals(call, call.input(0), {.context = call.context()}); }},
    {"pinv",
     [](TableCall& call) {
       ops::pinv(call, call.input(0), call.optional_input(1),
                 {.context = call.context(), .rtol = call.optional_real("rtol")});
     }},
    {"matrix_rank",
     [](TableCall& call) {
       ops::matrix_rank(call, call.input(0), call.optional_input(1),
                        {.context = call.context(), .rtol = call.optional_real("rtol")});
     }},
    {"cond", [](TableCall& call) { ops::cond(call, call.input(0), {.context = call.context()}); }},
    {"polar",
     [](TableCall& call) {
       ops::polar(call, call.input(0),
                  {.context = call.context(), .rotation = call.flag("rotation")});
     }},
    {"eigh",
     [](TableCall& call) {
       ops::eigh(call, call.input(0), call.optional_input(1),
                 {.context = call.context(), .upper = call.flag("upper")});
     }},
    {"eigvalsh",
     [](TableCall& call) {
       ops::eigvalsh(call, call.input(0), call.optional_input(1),
                     {.context = call.context(), .upper = call.flag("upper")});
     }},
    {"eig", [](TableCall& call) { ops::eig(call, call.input(0), {.context = call.context()}); }},
    {"eigvals",
     [](TableCall& call) { ops::eigvals(call, call.input(0), {.context = call.context()}); }},
};

}  // namespace

void run_operation(std::string_view function, TableCall& call) {
  for (const Operation& operation : kOperations) {
    if (operation.name == function) return operation.run(call);
  }
  throw Error("matstack has no operation " + std::string(function));
}

}  // namespace matstack::python
