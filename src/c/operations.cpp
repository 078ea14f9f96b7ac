// The operations of the C interface. Each gives its inputs' shapes, and its Registration the rest.
#include "c/run.h"

using matstack::detail::c::run;

int matstack_matmul(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                    int64_t k, const void* a, const int64_t* a_strides, const void* b,
                    const int64_t* b_strides, void* out, const int64_t* out_strides, int flags) {
  return run(
      {"matmul", context, dtype, count, flags},
      {{a, a_strides, {m, n}, MATSTACK_CONJUGATE_A}, {b, b_strides, {n, k}, MATSTACK_CONJUGATE_B}},
      {{out, out_strides}});
}

int matstack_matvec(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                    const void* a, const int64_t* a_strides, const void* v,
                    const int64_t* v_strides, void* out, const int64_t* out_strides, int flags) {
  return run({"matvec", context, dtype, count, flags},
             {{a, a_strides, {m, n}, MATSTACK_CONJUGATE_A}, {v, v_strides, {n}}},
             {{out, out_strides}});
}

int matstack_matrix_power(const matstack_context* context, int dtype, int64_t count, int64_t n,
                          const void* a, const int64_t* a_strides, int64_t exponent, void* out,
                          const int64_t* out_strides, int32_t* status, int flags) {
  return run({"matrix_power", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{out, out_strides}}, status, {.exponent = exponent});
}

int matstack_solve(const matstack_context* context, int dtype, int64_t count, int64_t n, int64_t k,
                   const void* a, const int64_t* a_strides, const void* b, const int64_t* b_strides,
                   void* out, const int64_t* out_strides, int32_t* status, int flags) {
  return run({"solve", context, dtype, count, flags},
             {{a, a_strides, {n, n}}, {b, b_strides, {n, k}}}, {{out, out_strides}}, status);
}

int matstack_inv(const matstack_context* context, int dtype, int64_t count, int64_t n,
                 const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                 int32_t* status, int flags) {
  return run({"inv", context, dtype, count, flags}, {{a, a_strides, {n, n}}}, {{out, out_strides}},
             status);
}

int matstack_det(const matstack_context* context, int dtype, int64_t count, int64_t n,
                 const void* a, const int64_t* a_strides, void* out, int flags) {
  return run({"det", context, dtype, count, flags}, {{a, a_strides, {n, n}}}, {{out}});
}

int matstack_slogdet(const matstack_context* context, int dtype, int64_t count, int64_t n,
                     const void* a, const int64_t* a_strides, void* sign, void* logabsdet,
                     int flags) {
  return run({"slogdet", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{sign}, {logabsdet}});
}

int matstack_lu_factor(const matstack_context* context, int dtype, int64_t count, int64_t m,
                       int64_t n, const void* a, const int64_t* a_strides, void* lu,
                       const int64_t* lu_strides, int32_t* pivots, const int64_t* pivots_strides,
                       int32_t* status, int flags) {
  return run({"lu_factor", context, dtype, count, flags}, {{a, a_strides, {m, n}}},
             {{lu, lu_strides}, {pivots, pivots_strides}}, status);
}

int matstack_lu_solve(const matstack_context* context, int dtype, int64_t count, int64_t n,
                      int64_t k, const void* lu, const int64_t* lu_strides, const int32_t* pivots,
                      const int64_t* pivots_strides, const void* b, const int64_t* b_strides,
                      void* out, const int64_t* out_strides, int32_t* status, int flags) {
  return run({"lu_solve", context, dtype, count, flags},
             {{lu, lu_strides, {n, n}}, {pivots, pivots_strides, {n}}, {b, b_strides, {n, k}}},
             {{out, out_strides}}, status);
}

int matstack_solve_triangular(const matstack_context* context, int dtype, int64_t count, int64_t n,
                              int64_t k, const void* a, const int64_t* a_strides, const void* b,
                              const int64_t* b_strides, void* out, const int64_t* out_strides,
                              int32_t* status, int flags) {
  const bool right = (flags & MATSTACK_RIGHT) != 0;
  return run({"solve_triangular", context, dtype, count, flags},
             {{a, a_strides, {n, n}}, {b, b_strides, {right ? k : n, right ? n : k}}},
             {{out, out_strides}}, status);
}

int matstack_inv_triangular(const matstack_context* context, int dtype, int64_t count, int64_t n,
                            const void* a, const int64_t* a_strides, void* out,
                            const int64_t* out_strides, int32_t* status, int flags) {
  return run({"inv_triangular", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{out, out_strides}}, status);
}

int matstack_cholesky(const matstack_context* context, int dtype, int64_t count, int64_t n,
                      const void* a, const int64_t* a_strides, void* out,
                      const int64_t* out_strides, int32_t* status, int flags) {
  return run({"cholesky", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{out, out_strides}}, status);
}

int matstack_cholesky_solve(const matstack_context* context, int dtype, int64_t count, int64_t n,
                            int64_t k, const void* factor, const int64_t* factor_strides,
                            const void* b, const int64_t* b_strides, void* out,
                            const int64_t* out_strides, int32_t* status, int flags) {
  return run({"cholesky_solve", context, dtype, count, flags},
             {{factor, factor_strides, {n, n}}, {b, b_strides, {n, k}}}, {{out, out_strides}},
             status);
}

int matstack_cholesky_pivoted(const matstack_context* context, int dtype, int64_t count, int64_t n,
                              const void* a, const int64_t* a_strides, double rtol, void* l,
                              const int64_t* l_strides, int32_t* permutation,
                              const int64_t* permutation_strides, int32_t* rank, int32_t* status,
                              int flags) {
  return run({"cholesky_pivoted", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{l, l_strides}, {permutation, permutation_strides}, {rank}}, status, {.rtol = rtol});
}

int matstack_cholesky_update(const matstack_context* context, int dtype, int64_t count, int64_t n,
                             int64_t k, const void* factor, const int64_t* factor_strides,
                             const void* v, const int64_t* v_strides, void* out,
                             const int64_t* out_strides, int32_t* status, int flags) {
  return run({"cholesky_update", context, dtype, count, flags},
             {{factor, factor_strides, {n, n}}, {v, v_strides, {n, k}}}, {{out, out_strides}},
             status);
}

int matstack_solve_tridiagonal(const matstack_context* context, int dtype, int64_t count, int64_t n,
                               int64_t k, const void* below, const int64_t* below_strides,
                               const void* diagonal, const int64_t* diagonal_strides,
                               const void* above, const int64_t* above_strides, const void* b,
                               const int64_t* b_strides, void* out, const int64_t* out_strides,
                               int32_t* status, int flags) {
  const int64_t off_diagonal = n > 0 ? n - 1 : 0;
  return run({"solve_tridiagonal", context, dtype, count, flags},
             {{below, below_strides, {off_diagonal}},
              {diagonal, diagonal_strides, {n}},
              {above, above_strides, {off_diagonal}},
              {b, b_strides, {n, k}}},
             {{out, out_strides}}, status);
}

int matstack_solve_banded(const matstack_context* context, int dtype, int64_t count, int64_t n,
                          int64_t k, const void* bands, const int64_t* bands_strides, const void* b,
                          const int64_t* b_strides, int64_t below, int64_t above, void* out,
                          const int64_t* out_strides, int32_t* status, int flags) {
  // A sum that wraps is refused, as are negative counts.
  const auto rows = static_cast<int64_t>(static_cast<uint64_t>(below) + above + 1);
  return run({"solve_banded", context, dtype, count, flags},
             {{bands, bands_strides, {rows, n}}, {b, b_strides, {n, k}}}, {{out, out_strides}},
             status, {.below = below, .above = above});
}

int matstack_qr(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                const void* a, const int64_t* a_strides, void* q, const int64_t* q_strides, void* r,
                const int64_t* r_strides, int flags) {
  return run({"qr", context, dtype, count, flags}, {{a, a_strides, {m, n}}},
             {{q, q_strides}, {r, r_strides}});
}

int matstack_qr_pivoted(const matstack_context* context, int dtype, int64_t count, int64_t m,
                        int64_t n, const void* a, const int64_t* a_strides, void* q,
                        const int64_t* q_strides, void* r, const int64_t* r_strides,
                        int32_t* permutation, const int64_t* permutation_strides, int flags) {
  return run({"qr_pivoted", context, dtype, count, flags}, {{a, a_strides, {m, n}}},
             {{q, q_strides}, {r, r_strides}, {permutation, permutation_strides}});
}

int matstack_lstsq(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                   int64_t k, const void* a, const int64_t* a_strides, const void* b,
                   const int64_t* b_strides, double rtol, void* solution,
                   const int64_t* solution_strides, int32_t* rank, int32_t* status, int flags) {
  return run({"lstsq", context, dtype, count, flags},
             {{a, a_strides, {m, n}}, {b, b_strides, {m, k}}},
             {{solution, solution_strides}, {rank}}, status, {.rtol = rtol});
}

int matstack_svd(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                 const void* a, const int64_t* a_strides, void* u, const int64_t* u_strides,
                 void* s, const int64_t* s_strides, void* vh, const int64_t* vh_strides,
                 int32_t* status, int flags) {
  return run({"svd", context, dtype, count, flags}, {{a, a_strides, {m, n}}},
             {{u, u_strides}, {s, s_strides}, {vh, vh_strides}}, status);
}

int matstack_svdvals(const matstack_context* context, int dtype, int64_t count, int64_t m,
                     int64_t n, const void* a, const int64_t* a_strides, void* out,
                     const int64_t* out_strides, int32_t* status, int flags) {
  return run({"svdvals", context, dtype, count, flags}, {{a, a_strides, {m, n}}},
             {{out, out_strides}}, status);
}

int matstack_pinv(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                  const void* a, const int64_t* a_strides, double rtol, void* out,
                  const int64_t* out_strides, int32_t* status, int flags) {
  return run({"pinv", context, dtype, count, flags}, {{a, a_strides, {m, n}}}, {{out, out_strides}},
             status, {.rtol = rtol});
}

int matstack_matrix_rank(const matstack_context* context, int dtype, int64_t count, int64_t m,
                         int64_t n, const void* a, const int64_t* a_strides, double rtol,
                         int32_t* out, int32_t* status, int flags) {
  return run({"matrix_rank", context, dtype, count, flags}, {{a, a_strides, {m, n}}}, {{out}},
             status, {.rtol = rtol});
}

int matstack_cond(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                  const void* a, const int64_t* a_strides, void* out, int32_t* status, int flags) {
  return run({"cond", context, dtype, count, flags}, {{a, a_strides, {m, n}}}, {{out}}, status);
}

int matstack_matrix_norm(const matstack_context* context, int dtype, int64_t count, int64_t m,
                         int64_t n, const void* a, const int64_t* a_strides, int ord, void* out,
                         int32_t* status, int flags) {
  return run({"matrix_norm", context, dtype, count, flags}, {{a, a_strides, {m, n}}}, {{out}},
             status, {.ord = ord});
}

int matstack_polar(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                   const void* a, const int64_t* a_strides, void* u, const int64_t* u_strides,
                   void* p, const int64_t* p_strides, int32_t* status, int flags) {
  return run({"polar", context, dtype, count, flags}, {{a, a_strides, {m, n}}},
             {{u, u_strides}, {p, p_strides, /*may_be_null=*/true}}, status);
}

int matstack_eigh(const matstack_context* context, int dtype, int64_t count, int64_t n,
                  const void* a, const int64_t* a_strides, const void* b, const int64_t* b_strides,
                  void* eigenvalues, const int64_t* eigenvalues_strides, void* eigenvectors,
                  const int64_t* eigenvectors_strides, int32_t* status, int flags) {
  return run({"eigh", context, dtype, count, flags},
             {{a, a_strides, {n, n}}, {b, b_strides, {n, n}}},
             {{eigenvalues, eigenvalues_strides}, {eigenvectors, eigenvectors_strides}}, status);
}

int matstack_eigvalsh(const matstack_context* context, int dtype, int64_t count, int64_t n,
                      const void* a, const int64_t* a_strides, const void* b,
                      const int64_t* b_strides, void* out, const int64_t* out_strides,
                      int32_t* status, int flags) {
  return run({"eigvalsh", context, dtype, count, flags},
             {{a, a_strides, {n, n}}, {b, b_strides, {n, n}}}, {{out, out_strides}}, status);
}

int matstack_eig(const matstack_context* context, int dtype, int64_t count, int64_t n,
                 const void* a, const int64_t* a_strides, void* eigenvalues,
                 const int64_t* eigenvalues_strides, void* eigenvectors,
                 const int64_t* eigenvectors_strides, int32_t* status, int flags) {
  return run({"eig", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{eigenvalues, eigenvalues_strides}, {eigenvectors, eigenvectors_strides}}, status);
}

int matstack_eigvals(const matstack_context* context, int dtype, int64_t count, int64_t n,
                     const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                     int32_t* status, int flags) {
  return run({"eigvals", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{out, out_strides}}, status);
}

int matstack_schur(const matstack_context* context, int dtype, int64_t count, int64_t n,
                   const void* a, const int64_t* a_strides, void* t, const int64_t* t_strides,
                   void* z, const int64_t* z_strides, int32_t* status, int flags) {
  return run({"schur", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{t, t_strides}, {z, z_strides}}, status);
}

int matstack_solve_sylvester(const matstack_context* context, int dtype, int64_t count, int64_t m,
                             int64_t n, const void* a, const int64_t* a_strides, const void* b,
                             const int64_t* b_strides, const void* q, const int64_t* q_strides,
                             void* out, const int64_t* out_strides, int32_t* status, int flags) {
  return run({"solve_sylvester", context, dtype, count, flags},
             {{a, a_strides, {m, m}}, {b, b_strides, {n, n}}, {q, q_strides, {m, n}}},
             {{out, out_strides}}, status);
}

int matstack_expm(const matstack_context* context, int dtype, int64_t count, int64_t n,
                  const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                  int32_t* status, int flags) {
  return run({"expm", context, dtype, count, flags}, {{a, a_strides, {n, n}}}, {{out, out_strides}},
             status);
}

int matstack_logm(const matstack_context* context, int dtype, int64_t count, int64_t n,
                  const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                  int32_t* status, int flags) {
  return run({"logm", context, dtype, count, flags}, {{a, a_strides, {n, n}}}, {{out, out_strides}},
             status);
}

int matstack_sqrtm(const matstack_context* context, int dtype, int64_t count, int64_t n,
                   const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                   int32_t* status, int flags) {
  return run({"sqrtm", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{out, out_strides}}, status);
}

int matstack_fractional_matrix_power(const matstack_context* context, int dtype, int64_t count,
                                     int64_t n, const void* a, const int64_t* a_strides, double p,
                                     void* out, const int64_t* out_strides, int32_t* status,
                                     int flags) {
  return run({"fractional_matrix_power", context, dtype, count, flags}, {{a, a_strides, {n, n}}},
             {{out, out_strides}}, status, {.p = p});
}
