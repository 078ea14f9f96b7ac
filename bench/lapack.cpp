// One LAPACK call for each matrix, on a copy, with the workspace allocated beforehand.
#include <algorithm>

#include "suite.h"

// Fortran takes every argument by address, so one declaration serves them all.
#define BENCH_ROUTINE(name, real, complex)                                                  \
  extern "C" void s##real##_(...), d##real##_(...), c##complex##_(...), z##complex##_(...); \
  constexpr Routine name[] = {s##real##_, d##real##_, c##complex##_, z##complex##_}

namespace bench::lapack {

using Routine = void (*)(...);

BENCH_ROUTINE(kGemm, gemm, gemm);
BENCH_ROUTINE(kGesv, gesv, gesv);
BENCH_ROUTINE(kGetrf, getrf, getrf);
BENCH_ROUTINE(kGetri, getri, getri);
BENCH_ROUTINE(kPotrf, potrf, potrf);
BENCH_ROUTINE(kGeqrf, geqrf, geqrf);
BENCH_ROUTINE(kOrgqr, orgqr, ungqr);
BENCH_ROUTINE(kGesvd, gesvd, gesvd);
BENCH_ROUTINE(kSyev, syev, heev);

template <class T>
class Loop {
 public:
  Loop(Op op, Stacks<T>& stacks) : op_(op), stacks_(stacks) {}

  void operator()() {
    for (std::ptrdiff_t k = 0; k < stacks_.count; ++k) run(k);
  }

 private:
  static constexpr int kWork = 8192;
  static constexpr int kOne = 1;
  /// What Fortran is told of each character argument.
  static constexpr std::size_t kLength = 1;

  template <class... Arguments>
  static void call(const Routine (&routines)[4], Arguments... arguments) {
    routines[2 * kIsComplex<T> + (sizeof(Real<T>) == 8)](arguments...);
  }

  /// The complex drivers take a real workspace before `info`.
  template <class... Arguments>
  void call_driver(const Routine (&routines)[4], Arguments... arguments) {
    if constexpr (kIsComplex<T>) {
      call(routines, arguments..., work_.data(), &kWork, real_work_.data(), &info_, kLength,
           kLength);
    } else {
      call(routines, arguments..., work_.data(), &kWork, &info_, kLength, kLength);
    }
  }

  void run(std::ptrdiff_t k) {
    const int n = stacks_.n;
    const T* const a = &stacks_.a[k * n * n];
    T* const first = &stacks_.first[k * n * n];
    T* const second = &stacks_.second[k * n * n];
    Real<T>* const values = &stacks_.values[k * n];
    const auto copy_of_a = [&](T* to) { return std::copy_n(a, n * n, to) - n * n; };
    const T one = 1;
    const T zero = 0;
    switch (op_) {
      case Op::matmul:
        return call(kGemm, "N", "N", &n, &n, &n, &one, a, &n, &stacks_.b[k * n * n], &n, &zero,
                    first, &n, kLength, kLength);
      case Op::solve:
        std::copy_n(&stacks_.b[k * n], n, &stacks_.first[k * n]);
        return call(kGesv, &n, &kOne, copy_of_a(spare_.data()), &n, pivots_.data(),
                    &stacks_.first[k * n], &n, &info_);
      case Op::inv:
        call(kGetrf, &n, &n, copy_of_a(first), &n, pivots_.data(), &info_);
        return call(kGetri, &n, first, &n, pivots_.data(), work_.data(), &kWork, &info_);
      case Op::cholesky:
        return call(kPotrf, "L", &n, copy_of_a(first), &n, &info_, kLength);
      case Op::qr:
      case Op::qr_r:
        call(kGeqrf, &n, &n, copy_of_a(second), &n, spare_.data(), work_.data(), &kWork, &info_);
        if (op_ == Op::qr_r) return;
        std::copy_n(second, n * n, first);
        return call(kOrgqr, &n, &n, &n, first, &n, spare_.data(), work_.data(), &kWork, &info_);
      case Op::svd:
        return call_driver(kGesvd, "A", "A", &n, &n, copy_of_a(spare_.data()), &n, values, first,
                           &n, second, &n);
      case Op::eigh:
        return call_driver(kSyev, "V", "L", &n, copy_of_a(first), &n, values);
    }
  }

  Op op_;
  Stacks<T>& stacks_;
  std::vector<T> spare_ = std::vector<T>(kWork);
  std::vector<T> work_ = std::vector<T>(kWork);
  std::vector<Real<T>> real_work_ = std::vector<Real<T>>(kWork);
  std::vector<int> pivots_ = std::vector<int>(kWork);
  int info_ = 0;
};

}  // namespace bench::lapack

template <class T>
void bench::add_lapack() {
  for (const Op op : kOps) {
    for (const int n : kSizes) {
      add<T>("lapack", op, n, [op](Stacks<T>& stacks) { return lapack::Loop<T>(op, stacks); });
    }
  }
}

BENCH_INSTANTIATE(add_lapack);
