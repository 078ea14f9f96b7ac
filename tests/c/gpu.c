// Device memory, the caller's stream and allocator, and a status on the device.
#include <cuda_runtime_api.h>
#include <math.h>

#include "expect.h"

#define CUDA(call) EXPECT((call) == cudaSuccess)

enum { kCount = 50, kBad = 7, F64 = MATSTACK_FLOAT64 };

static cudaStream_t stream;
static int gpu_allocations;

static void* allocate(void* has_memory, size_t bytes, int device, void* given) {
  if (device == MATSTACK_CPU) return malloc(bytes);
  EXPECT(device == 0 && given == stream);
  void* data = NULL;
  if (*(int*)has_memory) CUDA(cudaMallocAsync(&data, bytes, stream));
  gpu_allocations += data != NULL;
  return data;
}

static void deallocate(void* has_memory, void* data, size_t bytes, int device, void* given) {
  (void)has_memory, (void)bytes;
  if (device == MATSTACK_CPU) {
    free(data);
  } else {
    CUDA(cudaFreeAsync(data, given));
  }
}

static void* upload(const void* host, size_t bytes) {
  void* data;
  CUDA(cudaMalloc(&data, bytes));
  CUDA(cudaMemcpyAsync(data, host, bytes, cudaMemcpyHostToDevice, stream));
  return data;
}

/// Column-major systems, of which one is singular.
static void solve(const matstack_context* context, int n, int is_captured) {
  const size_t bytes = sizeof(double) * kCount * n;
  double *a = malloc(bytes * n), *b = malloc(bytes), *x = calloc(bytes, 1);
  int32_t status[kCount];
  memset(status, 0xff, sizeof status);
  for (int i = 0; i < kCount * n * n; ++i) {
    a[i] = i / (n * n) == kBad ? 0 : rand() / (double)RAND_MAX + (i % (n * n) % (n + 1) == 0) * n;
  }
  for (int i = 0; i < kCount * n; ++i) b[i] = rand() / (double)RAND_MAX;
  double *gpu_a = upload(a, bytes * n), *gpu_b = upload(b, bytes), *gpu_x = upload(x, bytes);
  int32_t* gpu_status = upload(status, sizeof status);
#define SOLVE(status)                                                                       \
  matstack_solve(context, F64, kCount, n, 1, gpu_a, NULL, gpu_b, NULL, gpu_x, NULL, status, \
                 MATSTACK_COLUMN_MAJOR)

  FAILS(SOLVE(NULL), MATSTACK_LINALG_ERROR, "1 of 50 matrices failed; the first, at index (7,)");
  // A capture fails if the call waits, and what goes to another stream is wiped below.
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaMemsetAsync(gpu_x, 0, bytes, stream));
  if (is_captured) CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SUCCEEDS(SOLVE(gpu_status));
  if (is_captured) {
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaMemsetAsync(gpu_x, 0, bytes, stream));
    CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    CUDA(cudaGraphLaunch(executable, stream));
  }
  CUDA(cudaMemcpyAsync(x, gpu_x, bytes, cudaMemcpyDeviceToHost, stream));
  CUDA(cudaMemcpyAsync(status, gpu_status, sizeof status, cudaMemcpyDeviceToHost, stream));
  CUDA(cudaStreamSynchronize(stream));

  for (int member = 0; member < kCount; ++member) {
    EXPECT(status[member] == (member == kBad));
    for (int i = 0; i < n; ++i) {
      double residual = -b[member * n + i];
      for (int j = 0; j < n; ++j) residual += a[(member * n + j) * n + i] * x[member * n + j];
      EXPECT(member == kBad ? isnan(residual) != 0 : fabs(residual) < 1e-12);
    }
  }
  free(a), free(b), free(x);
}

int main(void) {
  if (matstack_cuda_device_count() == 0) {
    const char* const required = getenv("MATSTACK_REQUIRE_CUDA");
    EXPECT(required == NULL || strcmp(required, "1") != 0);
    puts("no CUDA device");
    return 0;
  }
  matstack_context* context;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  SUCCEEDS(matstack_context_create(&context));
  SUCCEEDS(matstack_context_set_device(context, 0));
  SUCCEEDS(matstack_context_set_stream(context, stream));
  solve(context, 3, /*is_captured=*/1);
  solve(context, 100, /*is_captured=*/0);

  int has_memory = 0;
  const double two = 2;
  double* const number = upload(&two, sizeof two);
  SUCCEEDS(matstack_context_set_allocator(context, allocate, deallocate, &has_memory));
  FAILS(matstack_inv(context, F64, 1, 1, number, NULL, number, NULL, NULL, 0),
        MATSTACK_OUT_OF_MEMORY_ERROR, "on cuda:0");
  has_memory = 1;
  solve(context, 12, /*is_captured=*/0);
  EXPECT(gpu_allocations > 0);
  matstack_context_destroy(context);
  return 0;
}
