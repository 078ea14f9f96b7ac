// Every function of <matstack/device.h> over a stack, for test_device_header.py. The compiler is
// given ELEMENT, ROWS, COLS, THREADS and RTOL. One thread uses the forms that return by value.
#include <matstack/device.h>

namespace md = matstack::device;

using T = ELEMENT;
using R = md::Real<T>;
constexpr int kM = ROWS;
constexpr int kN = COLS;
constexpr int kSides = 3;
constexpr int kThreads = THREADS;
using Group = md::Group<kThreads>;

#if defined(__CUDACC__)
#define CALLABLE __device__
#else
#define CALLABLE
#endif
#if THREADS > 1
#define SHARED __shared__
#else
#define SHARED
#endif

/// A launch has one warp in a block.
constexpr int kGroups = kThreads > 1 ? 32 / kThreads : 1;

/// Each array is a stack.
struct Arrays {
  const T* a;
  const T* b;
  T* first;
  T* second;
  R* values;
  int* ranks;
  int* statuses;
};

template <class Element, int Rows, int Cols>
CALLABLE void put(const md::Matrix<Element, Rows, Cols>& matrix, Element* stack, int index) {
  if constexpr (kThreads == 1) {
    matrix.store(stack + index * Rows * Cols);
  } else {
    md::store(Group{}, matrix, stack + index * Rows * Cols);
  }
}

template <int Rows, int Cols>
CALLABLE void get(md::Matrix<T, Rows, Cols>& matrix, const T* stack, int index) {
  if constexpr (kThreads == 1) {
    matrix = md::Matrix<T, Rows, Cols>::load(stack + index * Rows * Cols);
  } else {
    md::load(Group{}, matrix, stack + index * Rows * Cols);
  }
}

template <class Result>
struct Storage {
  md::Matrix<T, kM, kN> a;
  md::Matrix<T, kM, kSides> b;
  md::Workspace<T, kM, kN, kSides> workspace;
  Result result;
};

#if THREADS > 1
#define CALL(function, ...) function(Group{}, __VA_ARGS__, result, storage.workspace)
#else
#define CALL(function, ...) result = function(__VA_ARGS__)
#endif

#if defined(__CUDACC__)
// Every third group leaves at once, so that the others work in a warp that has diverged.
#define FOR_EACH_MATRIX(name)                                     \
  extern "C" __global__ void name(Arrays arrays, int count) {     \
    const int group = (blockIdx.x * 32 + threadIdx.x) / kThreads; \
    const int index = group - group / 3;                          \
    if (group % 3 != 2 && index < count)                          \
      name##_of(arrays, index, threadIdx.x / kThreads % kGroups); \
  }
#else
#define FOR_EACH_MATRIX(name)                                                 \
  extern "C" void name(const Arrays* arrays, int count) {                     \
    for (int index = 0; index < count; ++index) name##_of(*arrays, index, 0); \
  }
#endif

#define FUNCTION(name, Result, ...)                                    \
  CALLABLE void name##_of(const Arrays& arrays, int index, int slot) { \
    SHARED Storage<Result> slots[kGroups];                             \
    auto& storage = slots[slot];                                       \
    auto& [a, b, workspace, result] = storage;                         \
    get(a, arrays.a, index);                                           \
    if (arrays.b != nullptr) get(b, arrays.b, index);                  \
    __VA_ARGS__                                                        \
  }                                                                    \
  FOR_EACH_MATRIX(name)

CALLABLE void put_status(int status, int* stack, int index) {
  if (Group::rank() == 0) stack[index] = status;
}

using Qr = md::Qr<T, kM, kN>;
using Lstsq = md::Lstsq<T, kN, kSides>;
using Svd = md::Svd<T, kM, kN>;
using Polar = md::Polar<T, kM, kN>;
using Gram = md::Matrix<T, kN, kSides>;

// aᴴ·b, in a way that takes each kind of update.
FUNCTION(run_matmul, Gram, {
  using md::Op;
  if constexpr (kThreads == 1) {
    result = T(2) * (adjoint(a) * b) - adjoint(adjoint(b) * a);
  } else {
    md::matmul<Op::adjoint>(Group{}, a, b, result);
    md::matmul<Op::adjoint, Op::none, md::Update::add>(Group{}, a, b, result);
    md::matmul<Op::adjoint, Op::none, md::Update::subtract>(Group{}, a, b, result);
  }
  put(result, arrays.first, index);
})

FUNCTION(run_qr, Qr, {
  CALL(md::qr, a);
  put(result.q, arrays.first, index);
  put(result.r, arrays.second, index);
})

FUNCTION(run_lstsq, Lstsq, {
  if constexpr (kThreads == 1) {
    result = md::lstsq(a, b, R(RTOL));
  } else {
    md::lstsq(Group{}, a, b, result, workspace, R(RTOL));
  }
  put(result.solution, arrays.first, index);
  put_status(result.rank, arrays.ranks, index);
  put_status(result.status, arrays.statuses, index);
})

FUNCTION(run_svd, Svd, {
  CALL(md::svd, a);
  put(result.u, arrays.first, index);
  put(result.s, arrays.values, index);
  put(result.vh, arrays.second, index);
  put_status(result.status, arrays.statuses, index);
})

FUNCTION(run_polar, Polar, {
  CALL(md::polar, a);
  put(result.u, arrays.first, index);
  put(result.p, arrays.second, index);
  put_status(result.status, arrays.statuses, index);
})

#if ROWS == COLS
using Solution = md::Result<T, kN, kSides>;
using Square = md::Result<T, kN>;
using Scalar = md::Matrix<T, 1>;
using Eigh = md::Eigh<T, kN>;

#define ONE_RESULT(name, Result, ...)                  \
  FUNCTION(run_##name, Result, {                       \
    CALL(md::name, __VA_ARGS__);                       \
    put(result.value, arrays.first, index);            \
    put_status(result.status, arrays.statuses, index); \
  })

ONE_RESULT(solve, Solution, a, b)
ONE_RESULT(inv, Square, a)
ONE_RESULT(cholesky, Square, a)
ONE_RESULT(cholesky_solve, Solution, a, b)

FUNCTION(run_det, Scalar, {
  const T value = kThreads == 1 ? md::det(a) : md::det(Group{}, a, workspace);
  if (Group::rank() == kThreads - 1) arrays.first[index] = value;
})

FUNCTION(run_eigh, Eigh, {
  CALL(md::eigh, a);
  put(result.eigenvalues, arrays.values, index);
  put(result.eigenvectors, arrays.first, index);
  put_status(result.status, arrays.statuses, index);
})
#endif
