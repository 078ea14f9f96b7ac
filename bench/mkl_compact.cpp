// MKL's compact routines, with the packing and unpacking that a caller's matrices need. They do not
// pivot, cannot form Q, and have no SVD or eigensolver.
#include <algorithm>
#include <complex>
#include <memory>
#include <tuple>

#define MKL_Complex8 std::complex<float>
#define MKL_Complex16 std::complex<double>
#include <benchmark/benchmark.h>
#include <mkl_compact.h>
#include <mkl_service.h>

#include "suite.h"

/// The routine for the element type T.
#define BENCH_COMPACT(name)                                             \
  std::get<2 * kIsComplex<T> + (sizeof(Real<T>) == 8)>(std::make_tuple( \
      mkl_s##name##_compact, mkl_d##name##_compact, mkl_c##name##_compact, mkl_z##name##_compact))

namespace bench {
namespace {

template <class T>
class CompactLoop {
 public:
  CompactLoop(Op op, Stacks<T>& stacks, MKL_COMPACT_PACK format)
      : op_(op), stacks_(stacks), format_(format) {}

  /// A chunk at a time, so that the packed matrices stay in cache.
  void operator()() {
    for (first_ = 0; first_ < stacks_.count; first_ += count_) {
      count_ = static_cast<int>(std::min<std::ptrdiff_t>(chunk_, stacks_.count - first_));
      run_chunk();
    }
  }

 private:
  static constexpr MKL_LAYOUT kLayout = MKL_COL_MAJOR;
  using Packed = std::shared_ptr<Real<T>>;

  [[nodiscard]] Packed allocate() const {
    return {static_cast<Real<T>*>(mkl_malloc(chunk_ * n_ * n_ * sizeof(T), 64)), mkl_free};
  }

  T** locate(std::vector<T>& stack, int cols) {
    for (int k = 0; k < count_; ++k) pointers_[k] = &stack[(first_ + k) * n_ * cols];
    return pointers_.data();
  }
  void pack(std::vector<T>& from, int cols, const Packed& to) {
    BENCH_COMPACT(gepack)(kLayout, n_, cols, locate(from, cols), n_, to.get(), n_, format_, count_);
  }
  void unpack(std::vector<T>& to, int cols, const Packed& from) {
    BENCH_COMPACT(geunpack)
    (kLayout, n_, cols, locate(to, cols), n_, from.get(), n_, format_, count_);
  }

  /// Complex factors go by address.
  [[nodiscard]] static auto factor(const T& value) {
    if constexpr (kIsComplex<T>) {
      return &value;
    } else {
      return value;
    }
  }

  void substitute(MKL_UPLO triangle, MKL_DIAG diagonal) {
    BENCH_COMPACT(trsm)
    (kLayout, MKL_LEFT, triangle, MKL_NOTRANS, diagonal, n_, 1, factor(1), a_.get(), n_, b_.get(),
     n_, format_, count_);
  }

  void run_chunk() {
    Real<T>* const a = a_.get();
    Real<T>* const c = c_.get();
    const int work = chunk_ * n_ * n_;
    MKL_INT info = 0;
    pack(stacks_.a, n_, a_);
    if (op_ == Op::solve || op_ == Op::inv) {
      BENCH_COMPACT(getrfnp)(kLayout, n_, n_, a, n_, &info, format_, count_);
    }
    switch (op_) {
      case Op::matmul:
        pack(stacks_.b, n_, b_);
        BENCH_COMPACT(gemm)
        (kLayout, MKL_NOTRANS, MKL_NOTRANS, n_, n_, n_, factor(1), a, n_, b_.get(), n_, factor(0),
         c, n_, format_, count_);
        return unpack(stacks_.first, n_, c_);
      case Op::solve:
        pack(stacks_.b, 1, b_);
        substitute(MKL_LOWER, MKL_UNIT);
        substitute(MKL_UPPER, MKL_NONUNIT);
        return unpack(stacks_.first, 1, b_);
      case Op::inv:
        BENCH_COMPACT(getrinp)(kLayout, n_, a, n_, c, work, &info, format_, count_);
        return unpack(stacks_.first, n_, a_);
      case Op::cholesky:
        BENCH_COMPACT(potrf)(kLayout, MKL_LOWER, n_, a, n_, &info, format_, count_);
        return unpack(stacks_.first, n_, a_);
      default:
        BENCH_COMPACT(geqrf)(kLayout, n_, n_, a, n_, b_.get(), c, work, &info, format_, count_);
        return unpack(stacks_.second, n_, a_);
    }
  }

  Op op_;
  Stacks<T>& stacks_;
  MKL_COMPACT_PACK format_;
  int n_ = stacks_.n;
  int chunk_ = 16 * std::max(1, 128 / (n_ * n_));
  Packed a_ = allocate();
  Packed b_ = allocate();
  Packed c_ = allocate();
  std::vector<T*> pointers_ = std::vector<T*>(chunk_);
  std::ptrdiff_t first_ = 0;
  int count_ = 0;
};

}  // namespace

template <class T>
void add_mkl_compact() {
  mkl_set_num_threads(1);
  const MKL_COMPACT_PACK format = mkl_get_format_compact();
  if constexpr (std::is_same_v<T, float>) {
    const char* const names[] = {"SSE", "AVX", "AVX-512"};
    benchmark::AddCustomContext("MKL's compact format", names[format - MKL_COMPACT_SSE]);
  }
  for (const Op op : {Op::matmul, Op::solve, Op::inv, Op::cholesky, Op::qr_r}) {
    for (const int n : kSizes) {
      const auto prepare = [=](Stacks<T>& stacks) { return CompactLoop<T>(op, stacks, format); };
      add<T>("mkl_compact", op, n, prepare, /*pivots=*/false);
    }
  }
}

}  // namespace bench

BENCH_INSTANTIATE(add_mkl_compact);
