// Turns the library's operations into the problems of its kernels, as ops/ does for whole stacks.
#include <algorithm>
#include <initializer_list>
#include <utility>

#include "core/norm_sums.h"
#include "fusion/device/failure.h"
#include "fusion/device/quick.h"
#include "fusion/graph.h"
#include "matstack/detail/scalar_functions.h"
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
        {"cholesky_pivoted", &StepMaker::cholesky_pivoted},
        {"cholesky_solve", &StepMaker::cholesky_solve},
        {"cholesky_update", &StepMaker::cholesky_update},
        {"cond", &StepMaker::spectrum},
        {"det", &StepMaker::factor_lu},
        {"eig", &StepMaker::eig},
        {"eigh", &StepMaker::eigh},
        {"eigvals", &StepMaker::eig},
        {"eigvalsh", &StepMaker::eigh},
        {"expm", &StepMaker::matrix_function},
        {"fractional_matrix_power", &StepMaker::matrix_function},
        {"inv", &StepMaker::solve},
        {"inv_triangular", &StepMaker::solve_triangular},
        {"logm", &StepMaker::matrix_function},
        {"lstsq", &StepMaker::least_squares},
        {"lu_factor", &StepMaker::factor_lu},
        {"lu_solve", &StepMaker::lu_solve},
        {"matrix_norm", &StepMaker::norm},
        {"matrix_rank", &StepMaker::spectrum},
        {"pinv", &StepMaker::least_squares},
        {"polar", &StepMaker::polar},
        {"qr", &StepMaker::qr},
        {"qr_pivoted", &StepMaker::qr},
        {"schur", &StepMaker::schur},
        {"slogdet", &StepMaker::factor_lu},
        {"solve", &StepMaker::solve},
        {"solve_banded", &StepMaker::solve_banded},
        {"solve_sylvester", &StepMaker::solve_sylvester},
        {"solve_triangular", &StepMaker::solve_triangular},
        {"solve_tridiagonal", &StepMaker::solve_tridiagonal},
        {"sqrtm", &StepMaker::matrix_function},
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
    const bool factors = is("lu_factor");
    const Value a = factors ? matrix(0) : square(0);
    if (a.rows != a.cols) {
      return run(ProblemKind::oblong_lu,
                 {read(a), write(a.rows, a.cols), indices(std::min(a.rows, a.cols)), indices(1)},
                 {flag("pivot")});
    }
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
    const Field given = read(a);
    const Field q = wants_q ? write(a.rows, inner) : Field{};
    const Field r = write(inner, a.cols);
    auto results = is("qr") ? run(ProblemKind::qr, {given, q, r})
                            : run(ProblemKind::pivoted_qr, {given, q, r, indices(a.cols)});
    if (!wants_q) results.insert(results.begin(), Value{a.rows, 0, {}, {}});
    results.push_back(graph_.filled(1, 1, 0));
    return results;
  }

  std::vector<Value> least_squares() {
    const Value a = matrix(0);
    if (is("pinv")) {
      return run(ProblemKind::svd_solve,
                 {read(a), Field{}, write(a.cols, a.rows), Field{}, indices(1), number(1)});
    }
    const Value b = sides(1, a.rows);
    if (flag("full_rank")) {
      return run(ProblemKind::qr_solve,
                 {read(a), read(b), write(a.cols, b.cols), indices(1), indices(1)});
    }
    return run(ProblemKind::svd_solve,
               {read(a), read(b), write(a.cols, b.cols), indices(1), indices(1), number(2)});
  }

  std::vector<Value> spectrum() {
    node_.step.ends_in_number = true;
    const bool counts = is("matrix_rank");
    return run(ProblemKind::rank,
               {read(tall()), counts ? indices(1) : Field{}, counts ? Field{} : reals(1),
                indices(1), counts ? number(1) : Field{}});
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

  std::vector<Value> schur() {
    const Value a = square(0);
    return run(ProblemKind::schur,
               {read(a), write(a.rows, a.rows), write(a.rows, a.rows), indices(1)});
  }

  std::vector<Value> solve_sylvester() {
    const Value a = square(0);
    const Value b = square(1);
    const Value q = sides(2, a.rows);
    sides(2, b.rows, /*transposed=*/true);
    return run(ProblemKind::sylvester,
               {read(a), read(b), read(q), write(q.rows, q.cols), indices(1)});
  }

  std::vector<Value> matrix_function() {
    const Value a = square(0);
    if (is("expm") && !flag("hermitian"))
      return run(ProblemKind::expm, {read(a), write(a.rows, a.rows), indices(1)});
    const bool is_power = is("fractional_matrix_power");
    MatrixFunction function = is("expm") ? MatrixFunction::exponential : MatrixFunction::logarithm;
    if (is("sqrtm")) function = MatrixFunction::square_root;
    if (is_power) function = MatrixFunction::power;
    node_.step.setting = static_cast<int>(function);
    node_.step.ends_in_number = true;
    if (!flag("hermitian")) {
      return run(ProblemKind::schur_function,
                 {read(a), write(a.rows, a.rows), indices(1), is_power ? number(1) : Field{}});
    }
    const std::vector<Value> system = first_step("eigh", a);
    auto results = run(ProblemKind::spectral,
                       {read(system[1]), read(system[0]), Field{}, write(a.rows, a.rows),
                        indices(1), is_power ? number(1) : Field{}});
    // At most one of the two steps fails.
    results[1] = graph_.real_map(Map::add, {system[2], results[1]});
    return results;
  }

  std::vector<Value> cholesky_pivoted() {
    const Value a = square(0);
    node_.step.reads_lower = true;
    return run(ProblemKind::pivoted_cholesky, {read(a), write(a.rows, a.rows), indices(a.rows),
                                               indices(1), indices(1), number(1)});
  }

  std::vector<Value> cholesky_update() {
    const Value l = lower(square(0));
    node_.step.reads_lower = true;
    auto results = run(ProblemKind::cholesky_update,
                       {read(l), read(sides(1, l.rows)), write(l.rows, l.rows), indices(1)},
                       {flag("downdate")});
    results[0] = lower(results[0]);
    return results;
  }

  std::vector<Value> solve_tridiagonal() {
    const int n = matrix(1).rows;
    const Value b = sides(3, n);
    const auto band = [&](std::size_t input, int length) {
      const Value x = matrix(input);
      if (x.rows != length || x.cols != 1) reject("expected bands that are columns");
      return read(x);
    };
    return run(ProblemKind::tridiagonal,
               {band(1, n), band(0, n - 1), band(2, n - 1), read(b), write(n, b.cols), indices(1)});
  }

  std::vector<Value> solve_banded() {
    const Value bands = matrix(0);
    const Value b = sides(1, bands.cols);
    if (option("below") >= bands.rows) reject("expected more bands than those below the diagonal");
    node_.step.setting = static_cast<int>(option("below"));
    return run(ProblemKind::banded, {read(bands), read(b), write(b.rows, b.cols), indices(1)});
  }

  std::vector<Value> norm() {
    const auto ord = static_cast<MatrixNorm>(option("ord"));
    const NormSums sums = sums_for(ord);
    std::vector<Value> results{matrix(0), graph_.filled(1, 1, 0)};
    if (sums.of_singular_values) results = first_step("svdvals", results[0]);
    const Value summed = sums.transposes ? results[0].transposed() : results[0];
    node_.step.complex = summed.is_complex();
    results[0] = run(ProblemKind::norm, {read(summed), reals(1)},
                     {ord != MatrixNorm::frobenius, sums.least})[0];
    return results;
  }

  /// For an operation that is two steps.
  std::vector<Value> first_step(std::string_view function, const Value& a) {
    const StepRequest first{.function = function, .inputs = {a}, .condition = request_.condition};
    return StepMaker(graph_, first).make();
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
  /// A tolerance or an exponent, which is the step's last field.
  Field number(std::size_t input) {
    node_.step.ends_in_number = true;
    if (input >= request_.inputs.size() || request_.inputs[input].size() != 1) {
      reject("expected one number");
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
