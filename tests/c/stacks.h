// Stacks in any type and layout, and plain arithmetic by which to judge one of their members.
#pragma once

#include <complex.h>
#include <float.h>
#include <math.h>

#include "expect.h"

enum { kCount = 19, kMost = 6, kInt32 = 0 };

/// What the stacks of this round are like.
static int dtype;
static enum { kRows, kColumns, kStrided } layout;

typedef struct {
  int rows, cols;
  double complex at[kMost][kMost];
} Matrix;

typedef struct {
  int dtype, rows, cols;
  void* data;
  int64_t steps[3];
} Stack;

/// A stack as two arguments.
#define ARRAY(x) (x).data, layout == kStrided ? (x).steps : NULL
#define EACH_ELEMENT(x)              \
  for (int i = 0; i < (x).rows; ++i) \
    for (int j = 0; j < (x).cols; ++j)

static int real_dtype(void) { return dtype > MATSTACK_FLOAT64 ? dtype - 2 : dtype; }
static int complex_dtype(void) { return real_dtype() + 2; }

static void* blocks[256];
static int block_count;

static void free_stacks(void) {
  while (block_count > 0) free(blocks[--block_count]);
}

/// Its bytes are all ones, which is NaN or -1.
static Stack stack_with(int type, int rows, int cols, int64_t step, int64_t down, int64_t across) {
  const size_t sizes[] = {4, 4, 8, 8, 16};
  const size_t bytes = sizes[type] * kCount * llabs(step);
  char* const block = blocks[block_count++] = memset(malloc(bytes), 0xff, bytes);
  char* const first = step < 0 ? block + bytes / kCount * (kCount - 1) : block;
  return (Stack){type, rows, cols, first, {step, down, across}};
}

/// A strided one has gaps, and its members run backwards.
static Stack stack_of(int type, int rows, int cols) {
  if (layout == kRows) return stack_with(type, rows, cols, rows * cols, cols, 1);
  if (layout == kColumns) return stack_with(type, rows, cols, rows * cols, 1, rows);
  return stack_with(type, rows, cols, -(2 * rows + 1) * cols, 2, 2 * rows + 1);
}
static Stack matrices(int rows, int cols) { return stack_of(dtype, rows, cols); }
static Stack numbers(int type) { return stack_with(type, 1, 1, 1, 1, 1); }

static Matrix member(Stack x, int index) {
  Matrix result = {x.rows, x.cols, {{0}}};
  EACH_ELEMENT(x) {
    const int64_t at = index * x.steps[0] + i * x.steps[1] + j * x.steps[2];
    result.at[i][j] = x.dtype == kInt32               ? ((int32_t*)x.data)[at]
                      : x.dtype == MATSTACK_FLOAT32   ? ((float*)x.data)[at]
                      : x.dtype == MATSTACK_FLOAT64   ? ((double*)x.data)[at]
                      : x.dtype == MATSTACK_COMPLEX64 ? ((float complex*)x.data)[at]
                                                      : ((double complex*)x.data)[at];
  }
  return result;
}

static void set_member(Stack x, int index, Matrix value) {
  EACH_ELEMENT(x) {
    const int64_t at = index * x.steps[0] + i * x.steps[1] + j * x.steps[2];
    if (x.dtype == MATSTACK_FLOAT32) ((float*)x.data)[at] = creal(value.at[i][j]);
    if (x.dtype == MATSTACK_FLOAT64) ((double*)x.data)[at] = creal(value.at[i][j]);
    if (x.dtype == MATSTACK_COMPLEX64) ((float complex*)x.data)[at] = value.at[i][j];
    if (x.dtype == MATSTACK_COMPLEX128) ((double complex*)x.data)[at] = value.at[i][j];
  }
}

static double uniform(void) { return rand() / (double)RAND_MAX - 0.5; }

/// Elements of at most 0.5 in each part, and `shift` more on the diagonal.
static Stack random_matrices(int rows, int cols, double shift) {
  const Stack x = matrices(rows, cols);
  for (int index = 0; index < kCount; ++index) {
    Matrix value = {rows, cols, {{0}}};
    EACH_ELEMENT(x)
    value.at[i][j] = i == j && shift != 0 ? shift + uniform() : uniform() + I * uniform();
    set_member(x, index, value);
  }
  return x;
}

static Matrix times(Matrix a, Matrix b) {
  Matrix c = {a.rows, b.cols, {{0}}};
  EXPECT(a.cols == b.rows);
  EACH_ELEMENT(c) {
    for (int k = 0; k < a.cols; ++k) c.at[i][j] += a.at[i][k] * b.at[k][j];
  }
  return c;
}

/// a + factor·b.
static Matrix plus(Matrix a, double complex factor, Matrix b) {
  EXPECT(a.rows == b.rows && a.cols == b.cols);
  EACH_ELEMENT(a) a.at[i][j] += factor * b.at[i][j];
  return a;
}

static Matrix conjugate(Matrix a) {
  EACH_ELEMENT(a) a.at[i][j] = conj(a.at[i][j]);
  return a;
}

static Matrix adjoint(Matrix a) {
  Matrix result = {a.cols, a.rows, {{0}}};
  EACH_ELEMENT(a) result.at[j][i] = conj(a.at[i][j]);
  return result;
}

static Matrix gram(Matrix a) { return times(a, adjoint(a)); }

static Matrix identity(int n) {
  Matrix result = {n, n, {{0}}};
  for (int i = 0; i < n; ++i) result.at[i][i] = 1;
  return result;
}

static Matrix scalar(double complex value) { return (Matrix){1, 1, {{value}}}; }

static Matrix diagonal(Matrix column, int rows, int cols) {
  Matrix result = {rows, cols, {{0}}};
  for (int i = 0; i < column.rows; ++i) result.at[i][i] = column.at[i][0];
  return result;
}

/// The triangle that these flags choose.
static Matrix triangle(Matrix a, int flags) {
  EACH_ELEMENT(a) {
    if (flags & MATSTACK_UPPER ? i > j : i < j) a.at[i][j] = 0;
    if (flags & MATSTACK_UNIT_DIAGONAL && i == j) a.at[i][j] = 1;
  }
  return a;
}

/// The matrix that this triangle stands for.
static Matrix hermitian(Matrix a, int flags) {
  const Matrix off = plus(triangle(a, flags | MATSTACK_UNIT_DIAGONAL), -1, identity(a.rows));
  return plus(triangle(a, flags), 1, adjoint(off));
}

/// The permutation matrix whose column j is column order[j] of the identity.
static Matrix permutation(Matrix order) {
  Matrix result = {order.rows, order.rows, {{0}}};
  for (int j = 0; j < order.rows; ++j) result.at[(int)creal(order.at[j][0])][j] = 1;
  return result;
}

static double norm(Matrix a) {
  double sum = 0;
  EACH_ELEMENT(a) sum += pow(cabs(a.at[i][j]), 2);
  return sqrt(sum);
}

static int is_near(Matrix found, Matrix expected) {
  const double eps = real_dtype() == MATSTACK_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
  return norm(plus(found, -1, expected)) <= 30 * kMost * eps * fmax(1, norm(expected));
}

/// For every member, which M() picks from a stack.
#define M(x) member(x, index)
#define NEAR(found, expected) \
  for (int index = 0; index < kCount; ++index) EXPECT(is_near(found, expected))
