// A whole-stack kernel around one of cuSolverDx's functions. cusolverdx.py defines the macros.

enum Mode { block, shared, staged, direct };
enum Part { whole, lower, upper };

template <class V>
struct alignas(16) Pack {
  V at[16 / sizeof(V)];
};
extern __shared__ Pack<char> pool[];

template <class V>
__device__ V* carve(int offset) {
  return (V*)((char*)pool + offset);
}

// One matrix (ROWS = N) or vector (ROWS = 1) for each of the block's problems.
template <class V, int ROWS, int OFFSET>
struct Operand {
  static constexpr int size = ROWS * N, width = 16 / sizeof(V), packs = size / width;
  static constexpr bool matrix = ROWS > 1;
  static constexpr bool tiled = MODE == block || (matrix && MODE != direct);
  static constexpr bool owned = MODE != block && !(matrix && MODE == shared);
  static constexpr int stride = matrix ? STRIDE : N;
  static constexpr bool packed = !matrix || (!BY_COLUMN && LD == N && stride % width == 0);
  V own[owned ? size : 1];

  // Pack i + j of the block. The two share no bits and j is a constant, so that their places add
  // and j's folds into the instructions. (CUDA 13.0 miscompiles e % size / N for an element e
  // once it may assume a bound on threadIdx.x.)
  struct Place {
    static constexpr bool turned = matrix && BY_COLUMN;
    static constexpr int down = turned ? 1 : LD, across = turned ? LD : 1;
    size_t pack = 0;
    int row = 0, column = 0;
    V* first = carve<V>(OFFSET);
    __device__ Place(unsigned i, unsigned j) { add(i), add(j); }
    __device__ void add(unsigned i) {
      const int problem = BATCH == 1 ? 0 : i / packs;
      const int r = i / (N / width) - problem * ROWS, c = i % (N / width) * width;
      pack += i, row += r, column += c, first += problem * stride + r * down + c * across;
    }
    __device__ V& operator[](int k) const { return first[k * across]; }
  };
  static __device__ void put(Place at, Pack<V> p) {
    if (packed)
      *(Pack<V>*)&at[0] = p;
    else
      for (int k = 0; k < width; ++k) at[k] = p.at[k];
  }
  static __device__ Pack<V> get(Place at) {
    if (packed) return *(Pack<V>*)&at[0];
    Pack<V> p;
    for (int k = 0; k < width; ++k) p.at[k] = at[k];
    return p;
  }
  template <Part PART>
  static __device__ Pack<V> keep(Place at, Pack<V> p) {
    for (int k = 0; k < width; ++k)
      if (PART == lower ? at.column + k > at.row : PART == upper && at.column + k < at.row)
        p.at[k] = V{};
    return p;
  }
  template <class F>
  static __device__ void together(F f) {
    constexpr unsigned copiers = COPIERS < BATCH * packs ? COPIERS : BATCH * packs;
    if (copiers < THREADS && threadIdx.x >= copiers) return;
#pragma unroll 32
    for (unsigned j = 0; j < BATCH * packs; j += copiers) f(Place(threadIdx.x, j));
  }

  __device__ V* data() {
    if constexpr (owned)
      return own;
    else
      return carve<V>(OFFSET) + (MODE == block ? 0 : threadIdx.x * stride);
  }
  __device__ void load(const void* stack) {
    const auto* from = (const Pack<V>*)stack + size_t(blockIdx.x) * BATCH * packs;
    if constexpr (tiled) together([&](Place at) { put(at, from[at.pack]); });
    if constexpr (tiled && owned) __syncthreads();
    if constexpr (owned) {
#pragma unroll
      for (int j = 0; j < packs; ++j) {
        const Place at(threadIdx.x * packs, j);
        const Pack<V> p = tiled ? get(at) : from[at.pack];
        for (int k = 0; k < width; ++k) own[j * width + k] = p.at[k];
      }
    }
  }
  __device__ void identity() {
    if constexpr (owned) {
#pragma unroll
      for (int e = 0; e < size; ++e) own[e] = V{Real(e / N == e % N)};
    } else
      together([&](Place at) {
        for (int k = 0; k < width; ++k) at[k] = V{Real(at.column + k == at.row)};
      });
  }
  template <Part PART = whole>
  __device__ void store(void* stack) {
    auto* to = (Pack<V>*)stack + size_t(blockIdx.x) * BATCH * packs;
    if constexpr (tiled && owned) __syncthreads();
    if constexpr (owned) {
#pragma unroll
      for (int j = 0; j < packs; ++j) {
        const Place at(threadIdx.x * packs, j);
        Pack<V> p;
        for (int k = 0; k < width; ++k) p.at[k] = own[j * width + k];
        if (tiled)
          put(at, p);
        else
          to[at.pack] = keep<PART>(at, p);
      }
    }
    if constexpr (tiled && owned) __syncthreads();
    if constexpr (tiled) together([&](Place at) { to[at.pack] = keep<PART>(at, get(at)); });
  }
};

__device__ void meet() {
  if (MODE == block || MODE == shared) __syncthreads();
}

extern "C" {
__device__ void gesv(T*, int*, T*, int*);
__device__ void getrf(T*, int*, int*);
__device__ void potrf(T*, int*);
__device__ void geqrf(T*, T*);
__device__ void ungqr(T*, const T*);
__device__ void heev(T*, Real*, T*, int*);
__device__ void gesvd(T*, Real*, T*, T*, T*, int*);

// The status is dropped, as by matstack's check=False.
__global__ __launch_bounds__(THREADS, RESIDENT) void run(const void* __restrict__ in,
                                                         const void* __restrict__ rhs,
                                                         void* __restrict__ out0,
                                                         void* __restrict__ out1,
                                                         void* __restrict__ out2) {
  Operand<T, N, 0> a;
  Operand<T, N, AT_SECOND> second;
  Operand<T, 1, AT_VECTOR> vector;
  Operand<Real, 1, AT_VECTOR> values;
  Operand<int, 1, AT_PIVOTS> pivots;
  T own_work[MODE == block ? 1 : WORK + 1];
  int own_info;
  T* work = MODE == block ? carve<T>(AT_WORK) : own_work;
  int* info = MODE == block ? carve<int>(AT_INFO) : &own_info;

  if constexpr (OP == 0) vector.load(rhs);
  if constexpr (OP == 2) second.identity();
  a.load(in);
  meet();
  if constexpr (OP == 0) {
    gesv(a.data(), pivots.data(), vector.data(), info);
    meet();
    vector.store(out0);
  } else if constexpr (OP == 1) {
    getrf(a.data(), pivots.data(), info);
    meet();
    a.store(out0);
    pivots.store(out1);
  } else if constexpr (OP == 2) {
    gesv(a.data(), pivots.data(), second.data(), info);
    meet();
    second.store(out0);
  } else if constexpr (OP == 3) {
    potrf(a.data(), info);
    meet();
    a.store<lower>(out0);
  } else if constexpr (OP == 4) {
    geqrf(a.data(), vector.data());
    meet();
    a.store<upper>(out1);
    meet();
    ungqr(a.data(), vector.data());
    meet();
    a.store(out0);
  } else if constexpr (OP == 5) {
    heev(a.data(), values.data(), work, info);
    meet();
    values.store(out0);
    a.store(out1);
  } else {
    gesvd(a.data(), values.data(), nullptr, second.data(), work, info);
    meet();
    a.store(out0);
    values.store(out1);
    second.store(out2);
  }
}
}
