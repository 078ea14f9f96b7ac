// Turns the library's operations into the problems of its kernels, as ops/ does for whole stacks.
#include <algorithm>
#include <initializer_list>
#include <utility>

#include "fusion/device/failure.h"
#include "fusion/device/quick.h"
#include "fusion/graph.h"
#include "matstack/error.h"

namespace matstack::detail::fusion {
namespace {

using Role = Field::Role;

/// Gathers one step's fields. They must be named in the order of the problem's own.
class StepMaker {
 public:
  StepMaker(Graph& graph, const StepRequest& request) : graph_(graph), request_(request) {
    node_.step.complex = std::ranges::any_of(request.inputs, &Value::is_complex);
  }

  /// Gives the operation's results, and then its status.
  std::vector<Value> make() {
    using Lowering = std::vector<Value> (StepMaker::*)();
    static constexpr std::pair<std::string_view, Lowering> kLowerings[] = {
        {"cholesky", &StepMaker::cholesky},
        {"cholesky_solve", &StepMaker::cholesky_solve},
        {"cond", &StepMaker::spectrum},
        {"det", &StepMaker::factor_lu},
        {"eig", &StepMaker::eig},
        {"eigh", &StepMaker::eigh},
        {"eigvals", &StepMaker::eig},
        {"eigvalsh", &StepMaker::eigh},
        {"inv", &StepMaker::solve},
        {"inv_triangular", &StepMaker::solve_triangular},
        {"lstsq", &StepMaker::least_squares},
        {"lu_factor", &StepMaker::factor_lu},
        {"lu_solve", &StepMaker::lu_solve},
        {"matrix_rank", &StepMaker::spectrum},
        {"pinv", &StepMaker::least_squares},
        {"polar", &StepMaker::polar},
        {"qr", &StepMaker::qr},
        {"slogdet", &StepMaker::factor_lu},
        {"solve", &StepMaker::solve},
        {"solve_triangular", &StepMaker::solve_triangular},
        {"svd", &StepMaker::svd},
        {"svdvals", &StepMaker::svd}};
    for (const auto& [name, lower] : kLowerings) {
      if (is(name)) return (this->*lower)();
    }
    reject("it cannot be a step of a pass");
  }

 private:
  std::vector<Value> solve() {
    const Value a = square(0);
    if (flag("positive_definite")) {
      if (has_quick_solve(a.rows, a.is_complex()))
        node_.step.quick = Quick::positive_definite_solve;
      return solve_by_cholesky(a, false);
    }
    const bool inverts = is("inv");
    const Value b = inverts ? a : sides(1, a.rows);
    return run(ProblemKind::solve,
               {read(a), inverts ? Field{} : read(b), write(b.rows, b.cols), indices(1)},
               {inverts || flag("pivot")});
  }

  std::vector<Value> solve_by_cholesky(const Value& a, bool factored) {
    const Value b = sides(1, a.rows);
    node_.step.reads_lower = true;
    return run(ProblemKind::cholesky_solve, {read(a), read(b), write(b.rows, b.cols), indices(1)},
               {factored});
  }

  std::vector<Value> cholesky_solve() { return solve_by_cholesky(lower(square(0)), true); }

  std::vector<Value> cholesky() {
    const Value a = flag("upper") ? square(0).transposed() : square(0);
    node_.step.reads_lower = true;
    auto results = run(ProblemKind::cholesky, {read(a), write(a.rows, a.rows), indices(1)});
    if (flag("upper")) results[0] = results[0].transposed();
    return results;
  }

  std::vector<Value> factor_lu() {
    const Value a = square(0);
    const bool factors = is("lu_factor");
    auto results = run(
        ProblemKind::lu_factor,
        {read(a), factors ? write(a.rows, a.rows) : Field{}, factors ? indices(a.rows) : Field{},
         Field{}, is("det") ? write(1, 1) : Field{}, is("slogdet") ? write(1, 1) : Field{},
         is("slogdet") ? reals(1) : Field{}, factors ? indices(1) : Field{}},
        {!factors || flag("pivot")});
    if (!factors) results.push_back(graph_.filled(1, 1, 0));
    return results;
  }

  std::vector<Value> lu_solve() {
    const Value lu = square(0);
    const Value b = sides(2, lu.rows);
    const Value& pivots = request_.inputs[1];
    if (pivots.rows != lu.rows || pivots.cols != 1 || pivots.is_complex()) {
      reject("expected a column of " + std::to_string(lu.rows) + " pivots");
    }
    return run(ProblemKind::lu_solve,
               {read(lu), read(graph_.real_map(Map::to_index, {pivots})), Field{}, read(b),
                write(b.rows, b.cols), indices(1)},
               {flag("adjoint")});
  }

  std::vector<Value> solve_triangular() {
    const bool inverts = is("inv_triangular");
    const bool left = inverts || flag("left");
    const Value a = left ? square(0) : square(0).transposed();
    const Value b = inverts ? a : sides(1, a.rows, !left);
    auto results = run(ProblemKind::triangular_solve,
                       {read(a), inverts ? Field{} : read(b), write(b.rows, b.cols), indices(1)},
                       {flag("upper") == left, flag("unit_diagonal")});
    if (!left) results[0] = results[0].transposed();
    return results;
  }

  std::vector<Value> qr() {
    const Value a = matrix(0);
    const bool complete = option("mode") == 1;
    const bool wants_q = option("mode") != 2;
    const int inner = complete ? a.rows : std::min(a.rows, a.cols);
    auto results = run(ProblemKind::qr,
                       {read(a), wants_q ? write(a.rows, inner) : Field{}, write(inner, a.cols)});
    if (!wants_q) results.insert(results.begin(), Value{a.rows, 0, {}, {}});
    results.push_back(graph_.filled(1, 1, 0));
    return results;
  }

  std::vector<Value> least_squares() {
    const Value a = matrix(0);
    if (is("pinv")) {
      return run(ProblemKind::svd_solve,
                 {read(a), Field{}, write(a.cols, a.rows), Field{}, indices(1), tolerance(1)});
    }
    const Value b = sides(1, a.rows);
    if (flag("full_rank")) {
      return run(ProblemKind::qr_solve,
                 {read(a), read(b), write(a.cols, b.cols), indices(1), indices(1)});
    }
    return run(ProblemKind::svd_solve,
               {read(a), read(b), write(a.cols, b.cols), indices(1), indices(1), tolerance(2)});
  }

  std::vector<Value> spectrum() {
    const bool counts = is("matrix_rank");
    return run(ProblemKind::rank,
               {read(tall()), counts ? indices(1) : Field{}, counts ? Field{} : reals(1),
                indices(1), counts ? tolerance(1) : Field{}});
  }

  std::vector<Value> svd() {
    const Value a = tall();
    if (is("svdvals")) {
      return run(ProblemKind::svd, {read(a), Field{}, reals(a.cols), Field{}, indices(1)});
    }
    auto results =
        run(ProblemKind::svd, {read(a), write(a.rows, flag("full_matrices") ? a.rows : a.cols),
                               reals(a.cols), write(a.cols, a.cols), indices(1)});
    if (request_.inputs[0].rows == a.rows) return results;
    return {results[2].transposed(), results[1], results[0].transposed(), results[3]};
  }

  std::vector<Value> polar() {
    const Value a = flag("rotation") ? square(0) : matrix(0);
    if (flag("rotation") && a.is_complex()) reject("a rotation needs a real matrix");
    if (a.rows == 3 && a.cols == 3 && !a.is_complex()) node_.step.quick = Quick::polar;
    return run(ProblemKind::polar,
               {read(a), write(a.rows, a.cols), write(a.cols, a.cols), indices(1)},
               {flag("rotation")});
  }

  std::vector<Value> eigh() {
    const Value a = lower(square(0));
    const bool has_metric = request_.inputs.size() > 1;
    if (has_metric) sides(1, a.rows);
    node_.step.reads_lower = true;
    return run(ProblemKind::eigh,
               {read(a), has_metric ? read(lower(square(1))) : Field{}, reals(a.rows),
                is("eigh") ? write(a.rows, a.rows) : Field{}, indices(1)});
  }

  std::vector<Value> eig() {
    const Value a = square(0);
    return run(ProblemKind::eig,
               {read(a), result(Role::result, a.rows, 1, 2),
                is("eig") ? result(Role::result, a.rows, a.rows, 2) : Field{}, indices(1)});
  }

  [[nodiscard]] bool is(std::string_view function) const { return request_.function == function; }
  [[nodiscard]] double option(std::string_view name) const {
    const auto found = request_.options.find(name);
    return found == request_.options.end() ? 0 : found->second;
  }
  [[nodiscard]] bool flag(std::string_view name) const { return option(name) != 0; }
  [[noreturn]] void reject(const std::string& complaint) const {
    throw ArgumentError(std::string(request_.function) + ": " + complaint);
  }

  Value matrix(std::size_t input) {
    if (input >= request_.inputs.size()) reject("an input is missing");
    const Value& x = request_.inputs[input];
    if (std::min(x.rows, x.cols) >= kFailureRadix / 2) reject("the matrix is too large for a pass");
    return node_.step.complex ? graph_.as_complex(x) : x;
  }
  Value square(std::size_t input) {
    Value a = matrix(input);
    if (a.rows == a.cols) return a;
    reject("got shape " + to_string(Dims{a.rows, a.cols}) + ", expected a square matrix");
  }
  Value sides(std::size_t input, int rows, bool transposed = false) {
    const Value b = matrix(input);
    if ((transposed ? b.cols : b.rows) == rows) return transposed ? b.transposed() : b;
    reject("b has shape " + to_string(Dims{b.rows, b.cols}) + ", expected " + std::to_string(rows) +
           (transposed ? " columns" : " rows"));
  }
  Value tall() {
    const Value a = matrix(0);
    return a.rows < a.cols ? a.transposed() : a;
  }
  Value lower(const Value& a) { return flag("upper") ? graph_.conj(a.transposed()) : a; }

  Field read(const Value& x) {
    node_.arguments.push_back(argument_of(x));
    const auto position = static_cast<int>(node_.arguments.size()) - 1;
    return {Role::argument, position, x.rows, x.cols, x.is_complex() ? 2 : 1};
  }
  Field tolerance(std::size_t input) {
    if (input >= request_.inputs.size() || request_.inputs[input].size() != 1) {
      reject("expected one tolerance");
    }
    return read(request_.inputs[input].real());
  }
  Field result(Role role, int rows, int cols, int parts) {
    return {role, std::exchange(node_.cols, node_.cols + rows * cols * parts), rows, cols, parts};
  }
  Field write(int rows, int cols) {
    return result(Role::result, rows, cols, node_.step.complex ? 2 : 1);
  }
  Field reals(int count) { return result(Role::result, count, 1, 1); }
  Field indices(int count) { return result(Role::indices, count, 1, 1); }

  /// Returns what the step writes, in the order of the fields.
  std::vector<Value> run(ProblemKind problem, std::initializer_list<Field> fields,
                         std::vector<bool> flags = {}) {
    node_.step.problem = problem;
    node_.step.fields = fields;
    node_.step.flags = std::move(flags);
    if (request_.condition != nullptr) {
      if (request_.condition->size() != 1) reject("expected one condition");
      node_.step.conditional = true;
      node_.arguments.push_back(argument_of(request_.condition->real()));
    }
    const Value numbers = graph_.add_node(std::move(node_));
    std::vector<Value> results;
    for (const Field& field : fields) {
      if (field.role != Role::result && field.role != Role::indices) continue;
      results.push_back(value_of(std::span(numbers.re).subspan(field.position), field.rows,
                                 field.cols, field.parts));
    }
    return results;
  }

  Graph& graph_;
  const StepRequest& request_;
  Node node_{NodeKind::step, 1, 0};
};

}  // namespace

std::vector<Value> Graph::step(const StepRequest& request) {
  std::vector<Value> results = StepMaker(*this, request).make();
  if (request.number > 0) {
    const Value earlier =
        program_.failure < 0 ? filled(1, 1, 0) : Value{1, 1, {{program_.failure, 0}}, {}};
    const Value tag = filled(1, 1, static_cast<double>(request.number) * kFailureRadix);
    program_.failure = real_map(Map::first_failure, {earlier, results.back(), tag}).re[0].node;
  }
  return results;
}

}  // namespace matstack::detail::fusion
