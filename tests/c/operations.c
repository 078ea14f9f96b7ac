// Each operation with each of its flags, in each type and layout, judged by its residual.
#include "stacks.h"

enum { m = 5, n = 4, k = 2 };

/// With no status, any failed matrix is an error.
#define CALL(function, flags, ...)                               \
  SUCCEEDS(matstack_##function(NULL, dtype, kCount, __VA_ARGS__, \
                               (flags) | (layout == kColumns ? MATSTACK_COLUMN_MAJOR : 0)))
#define EACH(name, ...)                         \
  for (int all[] = {__VA_ARGS__}, at = 0, name; \
       at < (int)(sizeof all / sizeof *all) && (name = all[at], 1); ++at)

static void products(void) {
  const Stack a = random_matrices(m, n, 0), b = random_matrices(n, k, 0), c = matrices(m, k);
  EACH(flags, 0, MATSTACK_CONJUGATE_A, MATSTACK_CONJUGATE_B) {
    CALL(matmul, flags, m, n, k, ARRAY(a), ARRAY(b), ARRAY(c));
    NEAR(M(c), times(flags == MATSTACK_CONJUGATE_A ? conjugate(M(a)) : M(a),
                     flags == MATSTACK_CONJUGATE_B ? conjugate(M(b)) : M(b)));
  }
  const int64_t first_for_all[] = {0, a.steps[1], a.steps[2]};
  CALL(matmul, 0, m, n, k, a.data, first_for_all, ARRAY(b), ARRAY(c));
  NEAR(M(c), times(member(a, 0), M(b)));

  const Stack v = random_matrices(n, 1, 0), w = matrices(m, 1);
  CALL(matvec, MATSTACK_CONJUGATE_A, m, n, ARRAY(a), ARRAY(v), ARRAY(w));
  NEAR(M(w), times(conjugate(M(a)), M(v)));

  const Stack square = random_matrices(n, n, 3), power = matrices(n, n);
  CALL(matrix_power, 0, n, ARRAY(square), -2, ARRAY(power), NULL);
  NEAR(times(M(power), times(M(square), M(square))), identity(n));
}

/// The matrix that lu_factor was given.
static Matrix unfactored(Matrix lu, Matrix pivots) {
  Matrix u = triangle(lu, MATSTACK_UPPER);
  u.rows = u.cols;
  Matrix a = times(triangle(lu, MATSTACK_UNIT_DIAGONAL), u);
  for (int i = pivots.rows - 1; i >= 0; --i) {
    const Matrix before = a;
    const int other = (int)creal(pivots.at[i][0]);
    memcpy(a.at[i], before.at[other], sizeof a.at[i]);
    memcpy(a.at[other], before.at[i], sizeof a.at[i]);
  }
  return a;
}

static Matrix determinant(Matrix a) {
  return scalar(a.at[0][0] * a.at[1][1] - a.at[0][1] * a.at[1][0]);
}

static void lu(void) {
  const Stack a = random_matrices(n, n, 3), b = random_matrices(n, k, 0), x = matrices(n, k);
  EACH(flags, 0, MATSTACK_NO_PIVOT, MATSTACK_POSITIVE_DEFINITE) {
    CALL(solve, flags, n, k, ARRAY(a), ARRAY(b), ARRAY(x), NULL);
    NEAR(times(flags == MATSTACK_POSITIVE_DEFINITE ? hermitian(M(a), 0) : M(a), M(x)), M(b));
  }
  const Stack out = matrices(n, n), pivots = stack_of(kInt32, n, 1);
  CALL(inv, 0, n, ARRAY(a), ARRAY(out), NULL);
  NEAR(times(M(a), M(out)), identity(n));
  CALL(lu_factor, 0, n, n, ARRAY(a), ARRAY(out), ARRAY(pivots), NULL);
  EACH(flags, 0, MATSTACK_ADJOINT) {
    CALL(lu_solve, flags, n, k, ARRAY(out), ARRAY(pivots), ARRAY(b), ARRAY(x), NULL);
    NEAR(times(flags ? adjoint(M(a)) : M(a), M(x)), M(b));
  }
  const Stack tall = random_matrices(m, n, 0), factors = matrices(m, n);
  CALL(lu_factor, 0, m, n, ARRAY(tall), ARRAY(factors), ARRAY(pivots), NULL);
  NEAR(unfactored(M(factors), M(pivots)), M(tall));
  CALL(lu_factor, MATSTACK_NO_PIVOT, m, n, ARRAY(tall), ARRAY(factors), ARRAY(pivots), NULL);
  NEAR(permutation(M(pivots)), identity(n));

  const Stack small = random_matrices(2, 2, 0), det = numbers(dtype), log = numbers(real_dtype());
  CALL(det, 0, 2, ARRAY(small), det.data);
  NEAR(M(det), determinant(M(small)));
  CALL(slogdet, 0, 2, ARRAY(small), det.data, log.data);
  NEAR(scalar(M(det).at[0][0] * cexp(M(log).at[0][0])), determinant(M(small)));
}

static void triangular(void) {
  const Stack a = random_matrices(n, n, 3), b = random_matrices(n, k, 0), x = matrices(n, k);
  const Stack rows = random_matrices(k, n, 0), y = matrices(k, n), inverse = matrices(n, n);
  EACH(flags, 0, MATSTACK_UPPER, MATSTACK_UNIT_DIAGONAL) {
    CALL(solve_triangular, flags, n, k, ARRAY(a), ARRAY(b), ARRAY(x), NULL);
    NEAR(times(triangle(M(a), flags), M(x)), M(b));
    CALL(solve_triangular, flags | MATSTACK_RIGHT, n, k, ARRAY(a), ARRAY(rows), ARRAY(y), NULL);
    NEAR(times(M(y), triangle(M(a), flags)), M(rows));
    CALL(inv_triangular, flags, n, ARRAY(a), ARRAY(inverse), NULL);
    NEAR(times(triangle(M(a), flags), M(inverse)), identity(n));
  }
}

static void cholesky(void) {
  const Stack a = random_matrices(n, n, 5), b = random_matrices(n, k, 0), x = matrices(n, k);
  const Stack factor = matrices(n, n), changed = matrices(n, n);
  EACH(upper, 0, MATSTACK_UPPER) {
    CALL(cholesky, upper, n, ARRAY(a), ARRAY(factor), NULL);
    NEAR(gram(upper ? adjoint(M(factor)) : M(factor)), hermitian(M(a), upper));
    CALL(cholesky_solve, upper, n, k, ARRAY(factor), ARRAY(b), ARRAY(x), NULL);
    NEAR(times(hermitian(M(a), upper), M(x)), M(b));
    EACH(down, 0, MATSTACK_DOWNDATE) {
      CALL(cholesky_update, upper | down, n, k, ARRAY(factor), ARRAY(b), ARRAY(changed), NULL);
      NEAR(gram(upper ? adjoint(M(changed)) : M(changed)),
           plus(hermitian(M(a), upper), down ? -1 : 1, gram(M(b))));
    }
  }
  const Stack order = stack_of(kInt32, n, 1), rank = numbers(kInt32),
              tall = random_matrices(n, k, 3);
  for (int index = 0; index < kCount; ++index) set_member(a, index, gram(M(tall)));
  CALL(cholesky_pivoted, 0, n, ARRAY(a), 1e-3, ARRAY(factor), ARRAY(order), rank.data, NULL);
  NEAR(gram(times(permutation(M(order)), M(factor))), M(a));
  NEAR(M(rank), scalar(k));
}

static Matrix tridiagonal(Matrix below, Matrix middle, Matrix above) {
  Matrix a = diagonal(middle, n, n);
  for (int i = 1; i < n; ++i)
    a.at[i][i - 1] = below.at[i - 1][0], a.at[i - 1][i] = above.at[i - 1][0];
  return a;
}

/// Of two diagonals below the main one, and one above.
static Matrix banded(Matrix bands) {
  Matrix a = {n, n, {{0}}};
  EACH_ELEMENT(a) a.at[i][j] = i - j >= -1 && i - j <= 2 ? bands.at[1 + i - j][j] : 0;
  return a;
}

static void bands(void) {
  const Stack below = random_matrices(n - 1, 1, 0), above = random_matrices(n - 1, 1, 0);
  const Stack middle = matrices(n, 1), all = random_matrices(4, n, 0);
  const Stack b = random_matrices(n, k, 0), x = matrices(n, k);
  for (int index = 0; index < kCount; ++index) {
    set_member(middle, index, (Matrix){n, 1, {{2}, {-3}, {4}, {5 + index}}});
    Matrix dominant = M(all);
    for (int j = 0; j < n; ++j) dominant.at[1][j] += 3;
    set_member(all, index, dominant);
  }
  CALL(solve_tridiagonal, 0, n, k, ARRAY(below), ARRAY(middle), ARRAY(above), ARRAY(b), ARRAY(x),
       NULL);
  NEAR(times(tridiagonal(M(below), M(middle), M(above)), M(x)), M(b));
  CALL(solve_banded, 0, n, k, ARRAY(all), ARRAY(b), 2, 1, ARRAY(x), NULL);
  NEAR(times(banded(M(all)), M(x)), M(b));
}

static void qr(void) {
  const Stack a = random_matrices(m, n, 0), order = stack_of(kInt32, n, 1);
  EACH(flags, 0, MATSTACK_COMPLETE) {
    const int inner = flags ? m : n;
    const Stack q = matrices(m, inner), r = matrices(inner, n);
    CALL(qr, flags, m, n, ARRAY(a), ARRAY(q), ARRAY(r));
    NEAR(times(M(q), triangle(M(r), MATSTACK_UPPER)), M(a));
    NEAR(gram(adjoint(M(q))), identity(inner));
    CALL(qr_pivoted, flags, m, n, ARRAY(a), ARRAY(q), ARRAY(r), ARRAY(order));
    NEAR(times(M(q), M(r)), times(M(a), permutation(M(order))));
  }
  const Stack r = matrices(n, n);
  CALL(qr, 0, m, n, ARRAY(a), NULL, NULL, ARRAY(r));
  NEAR(gram(adjoint(M(r))), gram(adjoint(M(a))));
}

static void least_squares(void) {
  const Stack a = random_matrices(m, n, 3), b = random_matrices(m, k, 0), x = matrices(n, k);
  const Stack rank = numbers(kInt32), inverse = matrices(n, m);
  // An rtol of 1 cuts everything, unless the rank is declared to be full.
  EACH(flags, 0, MATSTACK_FULL_RANK) {
    CALL(lstsq, flags, m, n, k, ARRAY(a), ARRAY(b), flags ? 1 : MATSTACK_DEFAULT_RTOL, ARRAY(x),
         rank.data, NULL);
    NEAR(times(gram(adjoint(M(a))), M(x)), times(adjoint(M(a)), M(b)));
    NEAR(M(rank), scalar(n));
  }
  CALL(matrix_rank, 0, m, n, ARRAY(a), 1, rank.data, NULL);
  NEAR(M(rank), scalar(0));
  CALL(matrix_rank, 0, m, n, ARRAY(a), MATSTACK_DEFAULT_RTOL, rank.data, NULL);
  NEAR(M(rank), scalar(n));
  CALL(pinv, 0, m, n, ARRAY(a), MATSTACK_DEFAULT_RTOL, ARRAY(inverse), NULL);
  NEAR(times(M(inverse), M(a)), identity(n));
}

/// `pick` chooses among the sums of magnitudes down the columns.
static double column_sum(Matrix a, double (*pick)(double, double)) {
  double sums[kMost] = {0}, picked = NAN;
  EACH_ELEMENT(a) sums[j] += cabs(a.at[i][j]);
  for (int j = 0; j < a.cols; ++j) picked = pick(picked, sums[j]);
  return picked;
}

static void singular_values(void) {
  const Stack a = random_matrices(m, n, 3), s = stack_of(real_dtype(), n, 1), vh = matrices(n, n);
  EACH(flags, 0, MATSTACK_REDUCED) {
    const Stack u = matrices(m, flags ? n : m);
    CALL(svd, flags, m, n, ARRAY(a), ARRAY(u), ARRAY(s), ARRAY(vh), NULL);
    NEAR(times(M(u), times(diagonal(M(s), u.cols, n), M(vh))), M(a));
    NEAR(gram(adjoint(M(u))), identity(u.cols));
    NEAR(gram(M(vh)), identity(n));
  }
  const Stack alone = stack_of(real_dtype(), n, 1), number = numbers(real_dtype());
  CALL(svdvals, 0, m, n, ARRAY(a), ARRAY(alone), NULL);
  NEAR(M(alone), M(s));
  CALL(cond, 0, m, n, ARRAY(a), number.data, NULL);
  NEAR(M(number), scalar(M(s).at[0][0] / M(s).at[n - 1][0]));
#define NORM(ord, expected)                                                     \
  CALL(matrix_norm, 0, m, n, ARRAY(a), MATSTACK_NORM_##ord, number.data, NULL); \
  NEAR(M(number), scalar(expected))
  NORM(FROBENIUS, norm(M(a)));
  NORM(NUCLEAR, column_sum(M(s), fmax));
  NORM(ONE, column_sum(M(a), fmax));
  NORM(MINUS_ONE, column_sum(M(a), fmin));
  NORM(TWO, M(s).at[0][0]);
  NORM(MINUS_TWO, M(s).at[n - 1][0]);
  NORM(INFINITY, column_sum(adjoint(M(a)), fmax));
  NORM(MINUS_INFINITY, column_sum(adjoint(M(a)), fmin));
}

static void polar(void) {
  const Stack a = random_matrices(m, n, 3), u = matrices(m, n), p = matrices(n, n),
              alone = matrices(m, n);
  CALL(polar, 0, m, n, ARRAY(a), ARRAY(u), ARRAY(p), NULL);
  NEAR(times(M(u), hermitian(M(p), 0)), M(a));
  NEAR(gram(adjoint(M(u))), identity(n));
  CALL(polar, 0, m, n, ARRAY(a), ARRAY(alone), NULL, NULL, NULL);
  NEAR(M(alone), M(u));
  if (dtype != real_dtype()) return;
  const Stack any = random_matrices(2, 2, 0), rotation = matrices(2, 2);
  CALL(polar, MATSTACK_ROTATION, 2, 2, ARRAY(any), ARRAY(rotation), NULL, NULL, NULL);
  NEAR(determinant(M(rotation)), scalar(1));
}

static Matrix trace(Matrix a) {
  double complex sum = 0;
  for (int i = 0; i < a.rows; ++i) sum += a.at[i][i];
  return scalar(sum);
}

static void eigenvalues(void) {
  const Stack a = random_matrices(n, n, 1), b = random_matrices(n, n, 4), v = matrices(n, n);
  const Stack w = stack_of(real_dtype(), n, 1), alone = stack_of(real_dtype(), n, 1);
  EACH(upper, 0, MATSTACK_UPPER) {
    CALL(eigh, upper, n, ARRAY(a), NULL, NULL, ARRAY(w), ARRAY(v), NULL);
    NEAR(times(M(v), times(diagonal(M(w), n, n), adjoint(M(v)))), hermitian(M(a), upper));
    CALL(eigh, upper, n, ARRAY(a), ARRAY(b), ARRAY(w), ARRAY(v), NULL);
    NEAR(times(adjoint(M(v)), times(hermitian(M(a), upper), M(v))), diagonal(M(w), n, n));
    NEAR(times(adjoint(M(v)), times(hermitian(M(b), upper), M(v))), identity(n));
    CALL(eigvalsh, upper, n, ARRAY(a), ARRAY(b), ARRAY(alone), NULL);
    NEAR(M(alone), M(w));
  }
  const Stack values = stack_of(complex_dtype(), n, 1), vectors = stack_of(complex_dtype(), n, n);
  CALL(eigvals, 0, n, ARRAY(a), ARRAY(values), NULL);
  NEAR(trace(times(diagonal(M(values), n, n), diagonal(M(values), n, n))),
       trace(times(M(a), M(a))));
  CALL(eig, 0, n, ARRAY(a), ARRAY(values), ARRAY(vectors), NULL);
  NEAR(times(M(a), M(vectors)), times(M(vectors), diagonal(M(values), n, n)));
  NEAR(trace(gram(M(vectors))), scalar(n));

  const Stack t = matrices(n, n);
  CALL(schur, 0, n, ARRAY(a), ARRAY(t), ARRAY(v), NULL);
  NEAR(times(M(v), times(M(t), adjoint(M(v)))), M(a));
  NEAR(scalar(M(t).at[2][0]), scalar(0));
  const Stack left = random_matrices(m, m, 3), q = random_matrices(m, n, 0), x = matrices(m, n);
  CALL(solve_sylvester, 0, m, n, ARRAY(left), ARRAY(b), ARRAY(q), ARRAY(x), NULL);
  NEAR(plus(times(M(left), M(x)), 1, times(M(x), M(b))), M(q));
}

static Matrix exponential(Matrix a) {
  Matrix sum = identity(n);
  for (int term = 40; term > 0; --term) sum = plus(identity(n), 1.0 / term, times(a, sum));
  return sum;
}

static void functions(void) {
  const Stack a = random_matrices(n, n, 3), out = matrices(n, n);
  EACH(flags, 0, MATSTACK_HERMITIAN) {
#define READ(x) (flags ? hermitian(M(x), 0) : M(x))
    CALL(expm, flags, n, ARRAY(a), ARRAY(out), NULL);
    NEAR(M(out), exponential(READ(a)));
    CALL(logm, flags, n, ARRAY(a), ARRAY(out), NULL);
    NEAR(exponential(M(out)), READ(a));
    CALL(sqrtm, flags, n, ARRAY(a), ARRAY(out), NULL);
    NEAR(times(M(out), M(out)), READ(a));
    CALL(fractional_matrix_power, flags, n, ARRAY(a), -0.5, ARRAY(out), NULL);
    NEAR(times(READ(a), times(M(out), M(out))), identity(n));
  }
}

int main(void) {
  void (*const tests[])(void) = {products, lu,          triangular,    cholesky,
                                 bands,    qr,          least_squares, singular_values,
                                 polar,    eigenvalues, functions};
  for (dtype = MATSTACK_FLOAT32; dtype <= MATSTACK_COMPLEX128; ++dtype) {
    for (layout = kRows; layout <= kStrided; ++layout) {
      printf("dtype %d, layout %d\n", dtype, (int)layout);
      for (size_t i = 0; i < sizeof tests / sizeof *tests; ++i) {
        tests[i]();
        free_stacks();
      }
    }
  }
  return 0;
}
