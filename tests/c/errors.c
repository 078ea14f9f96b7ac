// Failed matrices, misuse, contexts and running out of memory.
#include <math.h>
#include <pthread.h>

#include "expect.h"

#define REFUSES(call, words) FAILS(call, MATSTACK_ARGUMENT_ERROR, words)

enum { F64 = MATSTACK_FLOAT64 };

static const double a[3][4] = {{0, 2, 4, 0}, {1, 2, 2, 4}, {-1, 0, 0, 2}};
static double out[3][4];
static int32_t status[3];

static void one_bad_matrix_harms_no_other(void) {
  SUCCEEDS(matstack_inv(NULL, F64, 3, 2, a, NULL, out, NULL, status, 0));
  EXPECT(status[0] == 0 && status[1] == 2 && status[2] == 0);
  EXPECT(out[0][1] == 0.25 && isnan(out[1][0]) && out[2][3] == 0.5);
  memset(out, 0, sizeof out);
  FAILS(matstack_inv(NULL, F64, 3, 2, a, NULL, out, NULL, NULL, 0), MATSTACK_LINALG_ERROR,
        "inv: 1 of 3 matrices failed; the first, at index (1,), is singular");
  EXPECT(out[2][3] == 0.5);

  const double b[2] = {1, 1}, odd[2] = {NAN, -1};
  SUCCEEDS(
      matstack_solve(NULL, F64, 1, 2, 1, a, NULL, b, NULL, out, NULL, status, MATSTACK_NO_PIVOT));
  EXPECT(status[0] == 1);
  SUCCEEDS(matstack_logm(NULL, F64, 2, 1, odd, NULL, out, NULL, status, 0));
  EXPECT(status[0] == MATSTACK_NON_FINITE_INPUT && status[1] == MATSTACK_NO_PRINCIPAL_VALUE);
}

static void empty_arrays_need_no_memory(void) {
  SUCCEEDS(matstack_inv(NULL, F64, 0, 2, NULL, NULL, NULL, NULL, NULL, 0));
  SUCCEEDS(matstack_solve_tridiagonal(NULL, F64, 3, 0, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                                      NULL, NULL, NULL, NULL, MATSTACK_COLUMN_MAJOR));
  SUCCEEDS(matstack_det(NULL, F64, 2, 0, NULL, NULL, out, 0));
  EXPECT(out[0][0] == 1 && out[0][1] == 1);
}

static void misuse_is_named(void) {
  const int64_t repeating[] = {0, 2, 1}, huge[] = {INT64_MIN, 2, 1};
  REFUSES(matstack_inv(NULL, 0, 3, 2, a, NULL, out, NULL, status, 0), "inv: dtype is 0, expected");
  REFUSES(matstack_inv(NULL, 5, 3, 2, a, NULL, out, NULL, status, 0), "dtype is 5");
  REFUSES(matstack_inv(NULL, F64, -3, 2, a, NULL, out, NULL, status, 0),
          "a has a negative size, in shape (-3, 2, 2)");
  REFUSES(matstack_inv(NULL, F64, 3, INT64_MIN, a, NULL, out, NULL, status, 0), "negative size");
  REFUSES(matstack_inv(NULL, F64, 3, 2, NULL, NULL, out, NULL, status, 0), "inv: a is null");
  REFUSES(matstack_inv(NULL, F64, 3, 2, a, NULL, NULL, NULL, status, 0),
          "out is null, expected memory for shape (3, 2, 2)");
  REFUSES(matstack_inv(NULL, F64, 2, 2, (const char*)a + 1, NULL, out, NULL, status, 0),
          "a is misaligned");
  REFUSES(matstack_inv(NULL, F64, 3, 2, a, huge, out, NULL, status, 0), "beyond all memory");
  REFUSES(matstack_inv(NULL, F64, 3, 2, a, NULL, out, repeating, status, 0),
          "out has overlapping strides");
  REFUSES(matstack_inv(NULL, F64, 3, 2, a, NULL, out, NULL, (int32_t*)out, 0), "status overlaps");
  REFUSES(matstack_inv(NULL, F64, 3, 2, a, NULL, out, NULL, status, MATSTACK_UPPER),
          "flags has MATSTACK_UPPER");
  REFUSES(matstack_inv(NULL, F64, 3, 2, a, NULL, out, NULL, status, MATSTACK_CONJUGATE_A),
          "MATSTACK_CONJUGATE_A");
  REFUSES(matstack_inv(NULL, F64, 3, 2, a, NULL, out, NULL, status, 1 << 30), "bits 1073741824");
  REFUSES(matstack_matrix_norm(NULL, F64, 3, 2, 2, a, NULL, 8, out, status, 0), "ord is 8");
  REFUSES(matstack_matrix_norm(NULL, F64, 3, 2, 2, a, NULL, -1, out, status, 0), "ord is -1");
  REFUSES(matstack_pinv(NULL, F64, 3, 2, 2, a, NULL, -2, out, NULL, status, 0), "rtol is -2");
  REFUSES(matstack_pinv(NULL, F64, 3, 2, 2, a, NULL, NAN, out, NULL, status, 0), "rtol is nan");
  REFUSES(matstack_qr(NULL, F64, 3, 2, 2, a, NULL, NULL, NULL, out, NULL, MATSTACK_COMPLETE),
          "q is null");
  REFUSES(matstack_polar(NULL, MATSTACK_COMPLEX64, 3, 2, 2, a, NULL, out, NULL, NULL, NULL, status,
                         MATSTACK_ROTATION),
          "a has type complex64");
  REFUSES(matstack_solve_banded(NULL, F64, 1, 2, 1, a, NULL, a, NULL, -1, 1, out, NULL, status, 0),
          "below is -1");
  REFUSES(matstack_solve_banded(NULL, F64, 1, 2, 1, a, NULL, a, NULL, INT64_MAX, INT64_MAX, out,
                                NULL, status, 0),
          "bands has a negative size");
}

/// `user` is how many more allocations may succeed, and then how many are live.
static void* allocate(void* user, size_t bytes, int device, void* stream) {
  int* const counts = user;
  EXPECT(device == MATSTACK_CPU && stream == NULL);
  if (counts[0]-- <= 0) return NULL;
  ++counts[1];
  return malloc(bytes);
}

static void deallocate(void* user, void* data, size_t bytes, int device, void* stream) {
  EXPECT(bytes > 0 && device == MATSTACK_CPU && stream == NULL);
  --((int*)user)[1];
  free(data);
}

static void contexts_check_their_settings(matstack_context* context) {
  REFUSES(matstack_context_create(NULL), "context_create: context is null");
  REFUSES(matstack_context_set_device(NULL, MATSTACK_CPU), "context is null");
  REFUSES(matstack_context_set_stream(NULL, NULL), "context is null");
  REFUSES(matstack_context_set_threads(NULL, 1), "context is null");
  REFUSES(matstack_context_set_allocator(NULL, NULL, NULL, NULL), "context is null");
  REFUSES(matstack_context_set_device(context, -2), "device is -2");
  REFUSES(matstack_context_set_device(context, matstack_cuda_device_count()), "CUDA");
  REFUSES(matstack_context_set_threads(context, -1), "threads is -1");
  REFUSES(matstack_context_set_allocator(context, allocate, NULL, NULL), "both or neither");
  SUCCEEDS(matstack_context_set_device(context, MATSTACK_CPU));
  SUCCEEDS(matstack_context_set_stream(context, NULL));
  SUCCEEDS(matstack_context_set_threads(context, 1));
  matstack_context_destroy(NULL);
}

static void the_call_after_running_out_of_memory_works(matstack_context* context) {
  // A call in place, with no status, needs scratch for both. Each allocation fails in turn.
  double x[4] = {0, 2, 4, 0};
  int counts[2] = {0, 0}, allowed = 0;
  SUCCEEDS(matstack_context_set_allocator(context, allocate, deallocate, counts));
  for (int code = -1; code != MATSTACK_SUCCESS; counts[0] = ++allowed) {
    code = matstack_inv(context, F64, 1, 2, x, NULL, x, NULL, NULL, 0);
    if (code != MATSTACK_SUCCESS) FAILS(code, MATSTACK_OUT_OF_MEMORY_ERROR, "inv: out of memory");
    EXPECT(counts[1] == 0);
  }
  EXPECT(allowed > 2 && x[1] == 0.25 && x[2] == 0.5);

  counts[0] = 0;
  SUCCEEDS(matstack_context_set_allocator(context, NULL, NULL, NULL));
  SUCCEEDS(matstack_inv(context, F64, 1, 2, x, NULL, x, NULL, NULL, 0));
  EXPECT(x[1] == 2);

  // The unwanted p would take 2⁵¹ bytes, and nothing is read before that is known.
  const int64_t same[] = {0, 0, 0}, wide = 1 << 24;
  double* const u = malloc(wide * sizeof(double));
  FAILS(matstack_polar(NULL, F64, 1, 1, wide, a, same, u, NULL, NULL, NULL, status, 0),
        MATSTACK_OUT_OF_MEMORY_ERROR, "polar: out of memory");
  free(u);
  FAILS(matstack_det(NULL, F64, INT64_MAX, 2, a, same, out, 0), MATSTACK_OUT_OF_MEMORY_ERROR,
        "det: out of memory");
}

static void* fail_often(void* dtype) {
  char words[32];
  sprintf(words, "dtype is %d,", *(int*)dtype);
  EXPECT(strcmp(matstack_last_error(), "") == 0);
  for (int i = 0; i < 200; ++i)
    REFUSES(matstack_det(NULL, *(int*)dtype, 0, 0, NULL, NULL, NULL, 0), words);
  return NULL;
}

static void each_thread_has_its_own_message(void) {
  int dtypes[] = {10, 11, 12};
  pthread_t threads[3];
  REFUSES(matstack_context_create(NULL), "context is null");
  for (int i = 0; i < 3; ++i)
    EXPECT(pthread_create(&threads[i], NULL, fail_often, &dtypes[i]) == 0);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  EXPECT(strstr(matstack_last_error(), "context is null") != NULL);
}

int main(void) {
  matstack_context* context;
  SUCCEEDS(matstack_context_create(&context));
  one_bad_matrix_harms_no_other();
  empty_arrays_need_no_memory();
  misuse_is_named();
  contexts_check_their_settings(context);
  the_call_after_running_out_of_memory_works(context);
  each_thread_has_its_own_message();
  matstack_context_destroy(context);
  EXPECT(strcmp(matstack_version(), VERSION) == 0);
  return 0;
}
