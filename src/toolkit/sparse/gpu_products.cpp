// The sparse products through cuSPARSE. It gets only plain arrays, and results that hold zeros,
// so that nothing rests on how it treats other layouts or stale memory.
#include <memory>
#include <optional>

#include "cuda/backend.h"
#include "cuda/cusolver/library.h"
#include "matstack/toolkit/making.h"
#include "toolkit/engines.h"
#include "toolkit/sparse/cusparse_library.h"
#include "toolkit/sparse/plain_array.h"
#include "toolkit/sparse/products.h"

namespace matstack::detail::toolkit {
namespace {

using vendor_route::scalar;

constexpr cusparseOperation_t kAsItIs = CUSPARSE_OPERATION_NON_TRANSPOSE;

cudaDataType type_of(DType dtype) {
  if (dtype == DType::float32) return CUDA_R_32F;
  if (dtype == DType::float64) return CUDA_R_64F;
  return dtype == DType::complex64 ? CUDA_C_32F : CUDA_C_64F;
}

template <class Descriptor>
using Owned = std::unique_ptr<Descriptor, cusparseStatus_t (*)(const Descriptor*)>;

Owned<cusparseSpMatDescr> describe_sparse(const SparseMatrix& a, void* values) {
  const auto destroy = MATSTACK_CUSPARSE_ROUTINE(cusparseDestroySpMat);
  cusparseSpMatDescr_t descriptor = nullptr;
  MATSTACK_CUSPARSE(cusparseCreateCsr, &descriptor, a.rows(), a.cols(), a.nonzeros(),
                    a.row_offsets().raw_data(), a.column_indices().raw_data(), values,
                    CUSPARSE_INDEX_64I, CUSPARSE_INDEX_64I, CUSPARSE_INDEX_BASE_ZERO,
                    type_of(a.dtype()));
  return {descriptor, destroy};
}

/// A plain matrix. In column-major order, the same memory is described as its transpose.
Owned<cusparseDnMatDescr> describe_matrix(const Array& a,
                                          cusparseOrder_t order = CUSPARSE_ORDER_ROW) {
  const auto destroy = MATSTACK_CUSPARSE_ROUTINE(cusparseDestroyDnMat);
  const Array described = order == CUSPARSE_ORDER_ROW ? a : a.transposed();
  cusparseDnMatDescr_t descriptor = nullptr;
  MATSTACK_CUSPARSE(cusparseCreateDnMat, &descriptor, described.rows(), described.cols(), a.cols(),
                    a.data, type_of(a.dtype), order);
  return {descriptor, destroy};
}

Owned<cusparseDnVecDescr> describe_column(const Array& a) {
  const auto destroy = MATSTACK_CUSPARSE_ROUTINE(cusparseDestroyDnVec);
  cusparseDnVecDescr_t descriptor = nullptr;
  MATSTACK_CUSPARSE(cusparseCreateDnVec, &descriptor, a.rows(), a.data, type_of(a.dtype));
  return {descriptor, destroy};
}

/// Asks a routine how much workspace it needs, and then runs it with that.
#define MATSTACK_WITH_WORKSPACE(execution, name, ...)                        \
  do {                                                                       \
    const CusparseHandle handle(execution);                                  \
    std::size_t bytes = 0;                                                   \
    MATSTACK_CUSPARSE(name##_bufferSize, handle.get(), __VA_ARGS__, &bytes); \
    const Buffer workspace(bytes, execution);                                \
    MATSTACK_CUSPARSE(name, handle.get(), __VA_ARGS__, workspace.data());    \
  } while (false)

void multiply_plain(const Execution& execution, const SparseProduct& problem, void* values,
                    const Array& dense, const Array& product) {
  const cuda::DeviceScope scope(execution.device);
  const DType dtype = dense.dtype;
  const cusparseOperation_t operation = problem.transpose ? CUSPARSE_OPERATION_TRANSPOSE : kAsItIs;
  const auto a = describe_sparse(problem.sparse, values);
  if (dense.cols() == 1) {
    const auto x = describe_column(dense);
    const auto y = describe_column(product);
    MATSTACK_WITH_WORKSPACE(execution, cusparseSpMV, operation, scalar<1>(dtype), a.get(), x.get(),
                            scalar<0>(dtype), y.get(), type_of(dtype), CUSPARSE_SPMV_ALG_DEFAULT);
  } else {
    const auto b = describe_matrix(dense);
    const auto c = describe_matrix(product);
    MATSTACK_WITH_WORKSPACE(execution, cusparseSpMM, operation, kAsItIs, scalar<1>(dtype), a.get(),
                            b.get(), scalar<0>(dtype), c.get(), type_of(dtype),
                            CUSPARSE_SPMM_ALG_DEFAULT);
  }
}

}  // namespace

void multiply_on_gpu(const Request& request, const SparseProduct& problem) {
  const DType dtype = problem.sparse.dtype();
  const Tensor& given = problem.sparse.values();
  const Tensor values =
      problem.conjugate ? converted(request, Array::of(given).conjugated(), dtype) : given;
  std::optional<Tensor> dense_copy;
  std::optional<Tensor> product_copy;
  if (!is_plain(problem.dense)) dense_copy = converted(request, problem.dense, dtype);
  if (!is_plain(problem.product)) product_copy = request.make(dtype, problem.product.shape);
  const Array dense = dense_copy ? Array::of(*dense_copy) : problem.dense;
  const Array product = product_copy ? Array::of(*product_copy) : problem.product;

  assign(MutableView(product.data, dtype, product.shape, product.device), 0,
         {request.execution().context});
  multiply_plain(request.execution(), problem, values.raw_data(), dense, product);
  if (product_copy) convert_into(request, product, problem.product);
}

void sample_on_gpu(const Execution& execution, const SampledProduct& problem) {
  const cuda::DeviceScope scope(execution.device);
  const DType dtype = problem.result.dtype();
  const auto a = describe_matrix(Array::of(problem.left));
  const auto b = describe_matrix(Array::of(problem.right), CUSPARSE_ORDER_COL);
  const auto c = describe_sparse(problem.result, problem.result.values().raw_data());
  MATSTACK_WITH_WORKSPACE(execution, cusparseSDDMM, kAsItIs, kAsItIs, scalar<1>(dtype), a.get(),
                          b.get(), scalar<0>(dtype), c.get(), type_of(dtype),
                          CUSPARSE_SDDMM_ALG_DEFAULT);
}

}  // namespace matstack::detail::toolkit
