// The shape rules of the sparse products.
#include "toolkit/sparse/products.h"

#include <string>

#include "cuda/backend.h"
#include "matstack/toolkit/making.h"
#include "toolkit/layout.h"
#include "toolkit/sparse/parts.h"
#include "toolkit/sparse/plain_array.h"
#include "toolkit/sparse/sparse_request.h"

namespace matstack {
namespace {

using namespace detail;
using namespace detail::toolkit;

Array first_axis_at(const Array& array, std::int64_t index) {
  Array result = array.narrowed(0, index, 1);
  result.shape = without_axis(array.shape, 0);
  result.strides = without_axis(array.strides, 0);
  return result;
}

enum class Side : std::uint8_t { left, right };

/// A call of matmul, with the sparse operand on either side. It computes dense·sparse as the
/// transpose of sparseᵀ·denseᵀ.
class Matmul {
 public:
  Matmul(const SparseMatrix& sparse, Side side, const View& dense,
         const SparseMatmulOptions& options)
      : request_("matmul", sparse.device(), options.context),
        sparse_(sparse),
        dense_(dense),
        side_(side),
        transpose_(options.transpose != (side == Side::right)),
        conjugate_(options.conjugate && is_complex(sparse.dtype())),
        shape_(dense.shape()) {
    const char* const name = side == Side::left ? "b" : "a";
    const Array array = request_.operand(name, dense, sparse.dtype());
    if (dense.rank() == 0) request_.reject_shape(name, array, "at least 1 axis");
    const int axis = side == Side::left && dense.rank() > 1 ? -2 : -1;
    const std::int64_t inner = transpose_ ? sparse.rows() : sparse.cols();
    if (shape_[axis] != inner) {
      const char* const unit = dense.rank() == 1 ? " elements" : axis == -2 ? " rows" : " columns";
      request_.reject_shape(
          name, array,
          std::to_string(inner) + unit + " for " + (options.transpose ? "the transpose of " : "") +
              "a sparse matrix of shape " + to_string(Dims{sparse.rows(), sparse.cols()}));
    }
    shape_[axis] = transpose_ ? sparse.cols() : sparse.rows();
  }

  [[nodiscard]] Tensor result() const {
    Tensor product = request_.make(sparse_.dtype(), shape_);
    write(product);
    return product;
  }

  void into(const MutableView& product) {
    const Array target = request_.operand("product", product, sparse_.dtype());
    request_.require_shape("product", target, shape_);
    request_.require_writable("product", target);
    if (may_overlap(target, Array::of(dense_)) ||
        may_overlap(target, Array::of(sparse_.values()))) {
      assign(product, result(), {request_.context()});
    } else {
      write(product);
    }
  }

 private:
  [[nodiscard]] Array as_right_operand(const View& array) const {
    if (array.rank() == 1) return Array::of(array).with_axis(0);
    return side_ == Side::left ? Array::of(array) : Array::of(array).transposed();
  }

  void write(const MutableView& product) const {
    if (product.size() == 0) return;
    if (sparse_.nonzeros() == 0) return assign(product, 0, {request_.context()});
    request_.naming_function(
        [&] { multiply_each(as_right_operand(dense_), as_right_operand(product)); });
  }

  void multiply_each(const Array& dense, const Array& product) const {
    if (dense.rank() > 2) {
      for (std::int64_t i = 0; i < dense.shape[0]; ++i) {
        multiply_each(first_axis_at(dense, i), first_axis_at(product, i));
      }
      return;
    }
    const SparseProduct problem{sparse_, transpose_, conjugate_, dense, product};
    if (!sparse_.device().is_cuda()) {
      multiply_on_cpu(request_.execution(), problem);
    } else if constexpr (kWithCuda) {
      multiply_on_gpu(request_, problem);
    }
  }

  SparseRequest request_;
  const SparseMatrix& sparse_;
  const View& dense_;
  Side side_;
  bool transpose_;
  bool conjugate_;
  Dims shape_;
};

}  // namespace

Tensor matmul(const SparseMatrix& a, const View& b, const SparseMatmulOptions& options) {
  return Matmul(a, Side::left, b, options).result();
}

Tensor matmul(const View& a, const SparseMatrix& b, const SparseMatmulOptions& options) {
  return Matmul(b, Side::right, a, options).result();
}

void matmul_into(const SparseMatrix& a, const View& b, const MutableView& product,
                 const SparseMatmulOptions& options) {
  Matmul(a, Side::left, b, options).into(product);
}

void matmul_into(const View& a, const SparseMatrix& b, const MutableView& product,
                 const SparseMatmulOptions& options) {
  Matmul(b, Side::right, a, options).into(product);
}

SparseMatrix sampled_matmul(const View& a, const View& b, const SparseMatrix& pattern,
                            const SparseOptions& options) {
  SparseRequest request("sampled_matmul", pattern.device(), options.context);
  const Array first = request.input("a", a, kFloating);
  request.require_rank("a", first, 2);
  const std::int64_t depth = first.cols();
  request.require_shape("a", first, {pattern.rows(), depth});
  request.require_shape("b", request.operand("b", b, a.dtype()), {depth, pattern.cols()});
  SparseMatrix result =
      SparseAccess::with_pattern(pattern, request.make(a.dtype(), {pattern.nonzeros()}));
  assign(result.values(), 0, {options.context});
  if (result.nonzeros() == 0 || depth == 0) return result;
  const PlainArray left(request, a);
  const PlainArray right(request, b.transposed());
  const SampledProduct problem{left.view(), right.view(), result};
  if (!pattern.device().is_cuda()) {
    sample_on_cpu(request.execution(), problem);
  } else if constexpr (kWithCuda) {
    sample_on_gpu(request.execution(), problem);
  }
  return result;
}

}  // namespace matstack
