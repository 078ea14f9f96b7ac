#include "torch_kernels.h"

#include <algorithm>
#include <limits>
#include <span>

#include "core/dtype.h"

namespace matstack::python::accelerate::torch_kernels {
namespace {

using detail::real_dtype;
constexpr Layout kColumnMajor = Layout::column_major;

Dims joint_batch(const Array& a, const Array& b) {
  const std::optional<Dims> batch = detail::broadcast(a.batch_shape(), b.batch_shape());
  require(batch.has_value());
  return *batch;
}

Array matrices_like(TorchCall& call, const Array& a, Layout layout = kColumnMajor) {
  return call.result(a.dtype, {}, a.shape, layout);
}

/// PyTorch counts pivots from 1.
void count_from_one(const Tensor& pivots) {
  const Array array = pivots.array().value();
  if (array.device.is_cuda()) {
    // PyTorch's C interface passes no numbers to operators, but -~x is x + 1.
    Tensor::apply("aten::neg_", Tensor::apply("aten::bitwise_not_", pivots));
    return;
  }
  const auto count = static_cast<std::size_t>(detail::element_count(array.shape));
  for (std::int32_t& pivot : std::span(static_cast<std::int32_t*>(array.data), count)) ++pivot;
}

Tensor counted_from_zero(TensorRef pivots) {
  return Tensor::apply("aten::bitwise_not_", Tensor::apply("aten::neg", pivots));
}

/// The `_ex` operators wait for a GPU only if they are to check for errors.
void run_ex(TorchCall& call, const Task& task, bool check_errors) {
  if (check_errors) return call.run_checked(task);
  call.run_guarded(task);
}

bool saves_transpose(const SavedLu& saved, const TorchCall& call) {
  const int complex = detail::is_complex(call.dtype()) ? 2 : 0;
  const auto& found = saved[complex + static_cast<int>(call.arguments().tensor(0).is_contiguous())];
  require(found.has_value());
  return *found;
}

bool is_stack_of_vectors(const Array& a, const Array& b) {
  return b.rank() == 1 || b.shape == leading(a.shape, a.rank() - 1);
}

/// Solves with the transpose of the factored matrix, which is the adjoint of its conjugate.
Task transposed(Task substitution) {
  substitution.inputs[0] = substitution.inputs[0].conjugated();
  substitution.options.adjoint = !substitution.options.adjoint;
  return substitution;
}

/// x·a = b is aᵀ·xᵀ = bᵀ.
Task from_the_right(Task substitution) {
  substitution.inputs[2] = substitution.inputs[2].transposed();
  substitution.results[0] = substitution.results[0].transposed();
  return transposed(std::move(substitution));
}

/// Adds the LU and the pivots that a determinant saves to its results.
void find_determinants(TorchCall& call, Task task, const SavedLu& saved) {
  const Array a = task.inputs[0];
  const Array lu = matrices_like(call, a);
  const Array pivots = call.result(DType::int32, a.batch_shape(), {a.rows()});
  if (saves_transpose(saved, call)) task.inputs[0] = a.transposed();
  if (call.on_gpu()) {
    call.run(task);
    call.run({Routine::lu_factor, task.inputs, {lu, pivots}});
  }
  task.results.insert(task.results.end(), {lu, pivots});
  if (!call.on_gpu()) call.run_guarded(task);
  count_from_one(call.result_tensor(task.results.size() - 1));
  call.hand_back({{0, a}}, task.results);
}

double default_rtol(const Array& a) {
  const double eps = real_dtype(a.dtype) == DType::float32 ? std::numeric_limits<float>::epsilon()
                                                           : std::numeric_limits<double>::epsilon();
  return eps * static_cast<double>(std::max(a.rows(), a.cols()));
}

std::optional<double> tolerance_at(const TorchCall& call, std::size_t place) {
  const std::optional<TensorRef> given = call.arguments().optional_tensor(place);
  if (!given) return std::nullopt;
  require(given->shape().empty() &&
          (given->dtype() == DType::float32 || given->dtype() == DType::float64));
  return given->item();
}

}  // namespace

void bmm(TorchCall& call) {
  const Array a = call.matrices(0), b = call.matrices(1);
  require(a.rank() == 3 && b.rank() == 3 && a.shape[0] == b.shape[0]);
  call.run({Routine::matmul, {a, b}, {call.result(a.dtype, {a.shape[0]}, {a.rows(), b.cols()})}});
}

void solve(TorchCall& call) {
  const Arguments& arguments = call.arguments();
  const bool left = arguments.flag(2), check_errors = arguments.flag(3);
  const Array a = call.squares(0), given = call.input(1, a.dtype, 1);
  const bool is_vector = is_stack_of_vectors(a, given);
  const Array b = is_vector ? given.with_axis(0) : given;
  require(left ? b.rows() == a.rows() : !is_vector && b.cols() == a.rows());
  const Dims own_batch = a.batch_shape(), batch = joint_batch(a, b);
  // PyTorch lays out a stack of vectors as if it were matrices.
  const Array x = is_vector ? call.result(a.dtype, batch, {b.rows()}, kColumnMajor).with_axis(0)
                            : call.result(a.dtype, batch, {b.rows(), b.cols()},
                                          left ? kColumnMajor : Layout::row_major);
  const Array lu = matrices_like(call, a);
  const Array pivots = call.result(DType::int32, own_batch, {a.rows()});
  const Array info = call.result(DType::int32, own_batch, {});

  const bool is_undifferentiated =
      undifferentiated_system[0] == arguments.tensor(0).implementation() &&
      undifferentiated_system[1] == arguments.tensor(1).implementation();
  if (is_undifferentiated && batch == own_batch) {
    const auto oriented = [left](const Array& array) { return left ? array : array.transposed(); };
    run_ex(call, {Routine::solve, {oriented(a), oriented(b)}, {oriented(x)}, {}, info},
           check_errors);
    return call.hand_back({{0, a}, {1, b}}, {x, {}, {}, info});
  }

  const bool transposes = saves_transpose(saved_lus.solve, call);
  run_ex(call, {Routine::lu_factor, {transposes ? a.transposed() : a}, {lu, pivots}, {}, info},
         check_errors);
  if (batch != own_batch && call.handed_back() > 0) throw Declined{Verdict::doubtful};
  Task substitution{Routine::lu_solve, {lu, pivots, b}, {x}};
  if (transposes) substitution = transposed(std::move(substitution));
  call.run(left ? substitution : from_the_right(substitution));
  count_from_one(call.result_tensor(2));
  call.hand_back({{0, a}, {1, b}}, {x, lu, pivots, info});
}

void inv(TorchCall& call) {
  const Array a = call.squares(0);
  const Array inverse = matrices_like(call, a);
  const Array info = call.result(DType::int32, a.batch_shape(), {});
  run_ex(call, {Routine::inv, {a}, {inverse}, {}, info}, call.arguments().flag(1));
  call.hand_back({{0, a}}, {inverse, info});
}

void det(TorchCall& call) {
  const Array a = call.squares(0);
  const Array determinant = call.result(a.dtype, a.batch_shape(), {});
  find_determinants(call, {Routine::det, {a}, {determinant}}, saved_lus.det);
}

void slogdet(TorchCall& call) {
  const Array a = call.squares(0);
  const Array sign = call.result(a.dtype, a.batch_shape(), {});
  const Array logarithm = call.result(real_dtype(a.dtype), a.batch_shape(), {});
  find_determinants(call, {Routine::slogdet, {a}, {sign, logarithm}}, saved_lus.slogdet);
}

void lu_factor(TorchCall& call) {
  const Array a = call.matrices(0);
  require(call.arguments().flag(1));
  const Array lu = matrices_like(call, a);
  const Array pivots = call.result(DType::int32, a.batch_shape(), {std::min(a.rows(), a.cols())});
  const Array info = call.result(DType::int32, a.batch_shape(), {});
  run_ex(call, {Routine::lu_factor, {a}, {lu, pivots}, {}, info}, call.arguments().flag(2));
  count_from_one(call.result_tensor(1));
  call.hand_back({{0, a}}, {lu, pivots, info});
}

void lu_solve(TorchCall& call) {
  const Array lu = call.squares(0), pivots = call.input(1, DType::int32, 1), b = call.matrices(2);
  const bool left = call.arguments().flag(3);
  require(pivots.shape == leading(lu.shape, lu.rank() - 1));
  require((left ? b.rows() : b.cols()) == lu.rows());
  const Array x = call.result(lu.dtype, joint_batch(lu, b), {b.rows(), b.cols()},
                              left ? kColumnMajor : Layout::row_major);
  const Tensor swaps = counted_from_zero(call.arguments().tensor(1));
  const Task substitution{Routine::lu_solve,
                          {lu, swaps.array().value(), b},
                          {x},
                          {.adjoint = call.arguments().flag(4)}};
  call.run_guarded(left ? substitution : from_the_right(substitution));
  call.hand_back({{0, lu}, {1, pivots, 1}, {2, b}}, {x});
}

void cholesky(TorchCall& call) {
  const Array a = call.squares(0);
  const Array factor = matrices_like(call, a);
  const Array info = call.result(DType::int32, a.batch_shape(), {});
  run_ex(call, {Routine::cholesky, {a}, {factor}, {.upper = call.arguments().flag(1)}, info},
         call.arguments().flag(2));
  // PyTorch reports input that is not finite as a failed pivot, and a negative status as its bug.
  if (call.on_gpu()) Tensor::apply("aten::abs_", call.result_tensor(1));
  call.hand_back({{0, a}}, {factor, info});
}

void cholesky_solve(TorchCall& call) {
  const Array b = call.matrices(0), factor = call.squares(1);
  const Array x = call.result(b.dtype, joint_batch(factor, b), {b.rows(), b.cols()}, kColumnMajor);
  call.run_guarded(
      {Routine::cholesky_solve, {factor, b}, {x}, {.upper = call.arguments().flag(2)}});
  call.hand_back({{0, b}, {1, factor}}, {x});
}

void solve_triangular(TorchCall& call) {
  const Arguments& arguments = call.arguments();
  const Array a = call.squares(0), b = call.matrices(1);
  const bool is_adjoint = a.conjugate && a.transposed().is_contiguous();
  const Array x = call.result(a.dtype, joint_batch(a, b), {b.rows(), b.cols()},
                              is_adjoint ? Layout::row_major : kColumnMajor);
  const Options options{
      .upper = arguments.flag(2), .left = arguments.flag(3), .unit_diagonal = arguments.flag(4)};
  call.run_guarded({Routine::solve_triangular, {a, b}, {x}, options});
  call.hand_back({{0, a}, {1, b}}, {x});
}

void qr(TorchCall& call) {
  const Array a = call.matrices(0);
  const std::string_view mode = call.arguments().text(1);
  require(mode == "reduced" || mode == "complete" || mode == "r");
  const Dims batch = a.batch_shape();
  const std::int64_t inner = mode == "complete" ? a.rows() : std::min(a.rows(), a.cols());
  Array q = mode == "r" ? call.empty_result(a.dtype)
                        : call.result(a.dtype, batch, {a.rows(), inner}, kColumnMajor);
  const Array r = call.result(a.dtype, batch, {inner, a.cols()}, kColumnMajor);
  QrForm form = mode == "complete" ? QrForm::complete : QrForm::reduced;
  if (mode == "r") {
    form = QrForm::r;
    q = Array::contiguous(nullptr, a.dtype, detail::concatenate(batch, {a.rows(), 0}), a.device);
  }
  call.run({Routine::qr, {a}, {q, r}, {.mode = form}});
}

void svd(TorchCall& call) {
  const Array a = call.matrices(0);
  const bool full = call.arguments().flag(1), has_vectors = call.arguments().flag(2);
  require(!call.arguments().optional_text(3));
  const Dims batch = a.batch_shape();
  const std::int64_t m = a.rows(), n = a.cols(), k = std::min(m, n);
  const Array u = has_vectors ? call.result(a.dtype, batch, {m, full ? m : k}, kColumnMajor)
                              : call.empty_result(a.dtype);
  const Array s = call.result(real_dtype(a.dtype), batch, {k});
  // cuSOLVER's Vh is row-major.
  const Layout layout = call.on_gpu() ? Layout::row_major : kColumnMajor;
  const Array vh = has_vectors ? call.result(a.dtype, batch, {full ? n : k, n}, layout)
                               : call.empty_result(a.dtype);
  call.run_checked(has_vectors ? Task{Routine::svd, {a}, {u, s, vh}, {.full_matrices = full}}
                               : Task{Routine::svdvals, {a}, {s}});
  call.hand_back({{0, a}}, {u, s, vh});
}

void eigh(TorchCall& call) {
  const Array a = call.squares(0);
  const std::string_view triangle = call.arguments().text(1);
  const bool has_vectors = call.arguments().flag(2);
  const Options options{.upper = triangle == "U" || triangle == "u"};
  require(options.upper || triangle == "L" || triangle == "l");
  const Array values = call.result(real_dtype(a.dtype), a.batch_shape(), {a.rows()});
  const Array vectors = has_vectors ? matrices_like(call, a) : call.empty_result(a.dtype);
  call.run_checked(has_vectors ? Task{Routine::eigh, {a}, {values, vectors}, options}
                               : Task{Routine::eigvalsh, {a}, {values}, options});
  call.hand_back({{0, a}}, {values, vectors});
}

void eig(TorchCall& call) {
  const Array a = call.squares(0);
  const DType dtype = detail::complex_dtype(a.dtype);
  const Array values = call.result(dtype, a.batch_shape(), {a.rows()});
  // On CUDA, PyTorch's are row-major.
  const Array vectors =
      call.result(dtype, {}, a.shape, call.on_gpu() ? Layout::row_major : kColumnMajor);
  call.run_checked({Routine::eig, {a}, {values, vectors}});
  call.hand_back({{0, a}}, {values, vectors});
}

void eigvals(TorchCall& call) {
  const Array a = call.squares(0);
  const Array values = call.result(detail::complex_dtype(a.dtype), a.batch_shape(), {a.rows()});
  call.run_checked({Routine::eigvals, {a}, {values}});
  call.hand_back({{0, a}}, {values});
}

void pinv(TorchCall& call) {
  const Array a = call.matrices(0);
  require(!call.arguments().flag(3) && tolerance_at(call, 1).value_or(0) == 0);
  const Options options{.rtol = tolerance_at(call, 2).value_or(default_rtol(a))};
  const Array inverse = call.result(a.dtype, a.batch_shape(), {a.cols(), a.rows()});
  call.run_checked({Routine::pinv, {a}, {inverse}, options});
  call.hand_back({{0, a}}, {inverse});
}

/// The driver decides which results are filled in. Those with residuals stay with PyTorch.
void lstsq(TorchCall& call) {
  const Array a = call.matrices(0), given = call.input(1, a.dtype, 1);
  const bool is_vector = is_stack_of_vectors(a, given);
  const Array b = is_vector ? given.with_axis(0) : given;
  const std::string_view driver =
      call.arguments().optional_text(3).value_or(call.on_gpu() ? "gels" : "gelsy");
  const bool has_values = driver == "gelsd" || driver == "gelss", has_rank = driver != "gels";
  require(call.on_gpu() ? !has_rank : !has_rank || has_values || driver == "gelsy");
  require(driver == "gelsy" || a.rows() <= a.cols());
  const Dims batch = a.batch_shape();
  const double rtol = call.arguments().optional_real(2).value_or(default_rtol(a));
  require(b.batch_shape() == batch && rtol >= 0);

  const Array x = is_vector ? call.result(a.dtype, batch, {a.cols()}).with_axis(0)
                            : call.result(a.dtype, batch, {a.cols(), b.cols()}, kColumnMajor);
  call.empty_result(real_dtype(a.dtype));
  const Array wide_rank =
      has_rank ? call.result(DType::int64, batch, {}) : call.empty_result(DType::int64);
  const Array values = has_values
                           ? call.result(real_dtype(a.dtype), batch, {std::min(a.rows(), a.cols())})
                           : call.empty_result(real_dtype(a.dtype));
  const Array rank = call.scratch(DType::int32, batch);
  call.run_checked({Routine::lstsq, {a, b}, {x, rank}, {.full_rank = !has_rank, .rtol = rtol}});
  if (has_rank) call.result_tensor(2).copy_from(call.last_scratch());
  if (has_values) call.run({Routine::svdvals, {a}, {values}});
  call.hand_back({{0, a}, {1, b}}, {x, {}, wide_rank, values});
}

void matrix_exp(TorchCall& call) {
  const Array a = call.squares(0);
  const Array exponential = matrices_like(call, a, Layout::row_major);
  call.run_guarded({Routine::expm, {a}, {exponential}});
  call.hand_back({{0, a}}, {exponential});
}

}  // namespace matstack::python::accelerate::torch_kernels
