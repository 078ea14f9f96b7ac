// The C interface, for C99, C++ and whatever can call C. Link `pkg-config --libs matstack_c`.
//
// An operation works on a stack of `count` matrices. It takes a context, the element type, the
// sizes, the inputs, its numbers, the outputs, a status if a matrix can fail, and flags.
//
// The comments give the shape of one member of each array. A matrix or vector is followed by its
// strides, which count elements: from one member to the next, and then along each of its axes.
// Null strides mean packed, by rows unless the flags have MATSTACK_COLUMN_MAJOR. An array of shape
// () is `count` adjacent numbers. Inputs may have any strides, and outputs may overlap them.
// Pivots, permutations and the index in a message count from 0.
//
// `status` gets a number for each matrix, and the call then neither fails for a matrix's values
// nor, on matstack's own kernels, waits for a GPU. If it is null, the call waits, and returns
// MATSTACK_LINALG_ERROR if a matrix failed. Either way that matrix's results are NaN.
#ifndef MATSTACK_C_H
#define MATSTACK_C_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/// What a function returns. Later releases may add errors.
enum {
  MATSTACK_SUCCESS = 0,
  /// A wrong pointer, type, size, stride, flag or device.
  MATSTACK_ARGUMENT_ERROR = 1,
  /// The next call works.
  MATSTACK_OUT_OF_MEMORY_ERROR = 2,
  /// A matrix failed, in a call with no `status`. The other matrices have their results.
  MATSTACK_LINALG_ERROR = 3,
  /// An error of CUDA or LAPACK, say.
  MATSTACK_OTHER_ERROR = 4
};

/// A matrix's status is 0 for success, k > 0 for the failing pivot counted from 1, or one of these.
enum {
  MATSTACK_NO_CONVERGENCE = -1,
  MATSTACK_NON_FINITE_INPUT = -2,
  MATSTACK_NO_PRINCIPAL_VALUE = -3
};

/// The values of `dtype`. A complex number is its real part and then its imaginary part. Results
/// that are called real or complex have the same precision.
enum {
  MATSTACK_FLOAT32 = 1,
  MATSTACK_FLOAT64 = 2,
  MATSTACK_COMPLEX64 = 3,
  MATSTACK_COMPLEX128 = 4
};

/// Flags, to be joined by `|`. With none, an operation has the defaults of C++ and Python. It
/// refuses any that its comment does not name, but for the first.
enum {
  /// Matrices with null strides are packed by columns, as in Fortran.
  MATSTACK_COLUMN_MAJOR = 1 << 0,
  /// Read the first or the second input conjugated. With swapped strides, that is its adjoint.
  MATSTACK_CONJUGATE_A = 1 << 1,
  MATSTACK_CONJUGATE_B = 1 << 2,
  /// Use the upper triangle rather than the lower.
  MATSTACK_UPPER = 1 << 3,
  /// Without row pivoting, accuracy rests on the matrix: diagonal dominance is enough.
  MATSTACK_NO_PIVOT = 1 << 4,
  /// Use Cholesky's factorisation, and read only the lower triangle.
  MATSTACK_POSITIVE_DEFINITE = 1 << 5,
  /// Solve with aᴴ.
  MATSTACK_ADJOINT = 1 << 6,
  /// The triangle stands on the right of the solution.
  MATSTACK_RIGHT = 1 << 7,
  /// Take the diagonal to be ones, without reading it.
  MATSTACK_UNIT_DIAGONAL = 1 << 8,
  /// Subtract v·vᴴ.
  MATSTACK_DOWNDATE = 1 << 9,
  /// A square q.
  MATSTACK_COMPLETE = 1 << 10,
  /// Use plain QR, which is faster and cuts nothing.
  MATSTACK_FULL_RANK = 1 << 11,
  /// Only min(m, n) singular vectors on each side.
  MATSTACK_REDUCED = 1 << 12,
  /// Make u the nearest rotation, of a real square matrix.
  MATSTACK_ROTATION = 1 << 13,
  /// Read the lower triangle, and take an eigenvalue that is negative only by rounding as zero.
  MATSTACK_HERMITIAN = 1 << 14
};

/// The values of `ord`. ONE is the largest sum of magnitudes down a column, INFINITY along a row,
/// and TWO the largest singular value. Their MINUS forms take the least.
enum {
  MATSTACK_NORM_FROBENIUS = 0,
  MATSTACK_NORM_NUCLEAR = 1,
  MATSTACK_NORM_ONE = 2,
  MATSTACK_NORM_MINUS_ONE = 3,
  MATSTACK_NORM_TWO = 4,
  MATSTACK_NORM_MINUS_TWO = 5,
  MATSTACK_NORM_INFINITY = 6,
  MATSTACK_NORM_MINUS_INFINITY = 7
};

/// Singular values or pivots that are not above `rtol` times the largest count as zero. This asks
/// for max(m, n)·eps, but at most √eps.
#define MATSTACK_DEFAULT_RTOL (-1.0)

/// The message of this thread's last error, or "" if it has had none. Its next error overwrites it.
const char* matstack_last_error(void);
/// Such as "0.2.0".
const char* matstack_version(void);
/// The GPUs that this build can use: 0 without CUDA or a driver.
int matstack_cuda_device_count(void);

/// Where a call runs. A null one means the CPU with the defaults, as does a new one. Threads may
/// share a context while none changes it.
typedef struct matstack_context matstack_context;
/// A device is this, or the index of a CUDA device.
enum { MATSTACK_CPU = -1 };

int matstack_context_create(matstack_context** context);
/// Takes null too. Work that is still queued does not need the context.
void matstack_context_destroy(matstack_context* context);
/// All arrays and the status are on this device. Strides are always on the host.
int matstack_context_set_device(matstack_context* context, int device);
/// A cudaStream_t on that device. Null is the default stream.
int matstack_context_set_stream(matstack_context* context, void* stream);
/// The most CPU threads that a call uses. 0 means the library's default.
int matstack_context_set_threads(matstack_context* context, int threads);
/// The source of scratch memory, which any thread may call. `allocate` gives memory aligned to 16
/// bytes, usable by work queued on `stream` from now on, or null if there is none. Such work may
/// still be using what `deallocate` gets. Two nulls bring back the library's own.
int matstack_context_set_allocator(
    matstack_context* context,
    void* (*allocate)(void* user, size_t bytes, int device, void* stream),
    void (*deallocate)(void* user, void* data, size_t bytes, int device, void* stream), void* user);

// Products

/// out (m, k) = a (m, n) · b (n, k). Flags: CONJUGATE_A, CONJUGATE_B.
int matstack_matmul(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                    int64_t k, const void* a, const int64_t* a_strides, const void* b,
                    const int64_t* b_strides, void* out, const int64_t* out_strides, int flags);

/// out (m) = a (m, n) · v (n). Flags: CONJUGATE_A.
int matstack_matvec(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                    const void* a, const int64_t* a_strides, const void* v,
                    const int64_t* v_strides, void* out, const int64_t* out_strides, int flags);

/// out (n, n) is a power of a (n, n). A negative exponent raises the inverse.
int matstack_matrix_power(const matstack_context* context, int dtype, int64_t count, int64_t n,
                          const void* a, const int64_t* a_strides, int64_t exponent, void* out,
                          const int64_t* out_strides, int32_t* status, int flags);

// LU

/// a (n, n) · out (n, k) = b (n, k). Flags: NO_PIVOT, POSITIVE_DEFINITE.
int matstack_solve(const matstack_context* context, int dtype, int64_t count, int64_t n, int64_t k,
                   const void* a, const int64_t* a_strides, const void* b, const int64_t* b_strides,
                   void* out, const int64_t* out_strides, int32_t* status, int flags);

/// out (n, n) is the inverse of a (n, n).
int matstack_inv(const matstack_context* context, int dtype, int64_t count, int64_t n,
                 const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                 int32_t* status, int flags);

/// out () is the determinant of a (n, n).
int matstack_det(const matstack_context* context, int dtype, int64_t count, int64_t n,
                 const void* a, const int64_t* a_strides, void* out, int flags);

/// The determinant of a (n, n) is sign () · exp(logabsdet ()), where logabsdet is real.
int matstack_slogdet(const matstack_context* context, int dtype, int64_t count, int64_t n,
                     const void* a, const int64_t* a_strides, void* sign, void* logabsdet,
                     int flags);

/// lu (m, n) holds U and, below its diagonal, L of a (m, n). Step i swapped rows i and pivots[i],
/// of pivots (min(m, n)). A singular matrix fails, but keeps its factors. Flags: NO_PIVOT.
int matstack_lu_factor(const matstack_context* context, int dtype, int64_t count, int64_t m,
                       int64_t n, const void* a, const int64_t* a_strides, void* lu,
                       const int64_t* lu_strides, int32_t* pivots, const int64_t* pivots_strides,
                       int32_t* status, int flags);

/// a · out (n, k) = b (n, k), from a's lu (n, n) and pivots (n). Flags: ADJOINT.
int matstack_lu_solve(const matstack_context* context, int dtype, int64_t count, int64_t n,
                      int64_t k, const void* lu, const int64_t* lu_strides, const int32_t* pivots,
                      const int64_t* pivots_strides, const void* b, const int64_t* b_strides,
                      void* out, const int64_t* out_strides, int32_t* status, int flags);

// Triangular

/// a (n, n) · out (n, k) = b (n, k), or with RIGHT, out (k, n) · a = b (k, n). Flags: UPPER, RIGHT,
/// UNIT_DIAGONAL.
int matstack_solve_triangular(const matstack_context* context, int dtype, int64_t count, int64_t n,
                              int64_t k, const void* a, const int64_t* a_strides, const void* b,
                              const int64_t* b_strides, void* out, const int64_t* out_strides,
                              int32_t* status, int flags);

/// out (n, n) is the inverse of a (n, n). Flags: UPPER, UNIT_DIAGONAL.
int matstack_inv_triangular(const matstack_context* context, int dtype, int64_t count, int64_t n,
                            const void* a, const int64_t* a_strides, void* out,
                            const int64_t* out_strides, int32_t* status, int flags);

// Cholesky

/// a (n, n) = out · outᴴ, or with UPPER, outᴴ · out. Flags: UPPER.
int matstack_cholesky(const matstack_context* context, int dtype, int64_t count, int64_t n,
                      const void* a, const int64_t* a_strides, void* out,
                      const int64_t* out_strides, int32_t* status, int flags);

/// a · out (n, k) = b (n, k), from a's factor (n, n). Flags: UPPER.
int matstack_cholesky_solve(const matstack_context* context, int dtype, int64_t count, int64_t n,
                            int64_t k, const void* factor, const int64_t* factor_strides,
                            const void* b, const int64_t* b_strides, void* out,
                            const int64_t* out_strides, int32_t* status, int flags);

/// l (n, n) · lᴴ is the semidefinite a (n, n), with its rows and columns in the order of
/// permutation (n). The columns of l from rank () on are zero.
int matstack_cholesky_pivoted(const matstack_context* context, int dtype, int64_t count, int64_t n,
                              const void* a, const int64_t* a_strides, double rtol, void* l,
                              const int64_t* l_strides, int32_t* permutation,
                              const int64_t* permutation_strides, int32_t* rank, int32_t* status,
                              int flags);

/// out (n, n) is the factor of a + v (n, k) · vᴴ, from a's factor (n, n). Flags: UPPER, DOWNDATE.
int matstack_cholesky_update(const matstack_context* context, int dtype, int64_t count, int64_t n,
                             int64_t k, const void* factor, const int64_t* factor_strides,
                             const void* v, const int64_t* v_strides, void* out,
                             const int64_t* out_strides, int32_t* status, int flags);

// Banded systems

/// a · out (n, k) = b (n, k), where a has the bands below (n - 1), diagonal (n) and above (n - 1).
int matstack_solve_tridiagonal(const matstack_context* context, int dtype, int64_t count, int64_t n,
                               int64_t k, const void* below, const int64_t* below_strides,
                               const void* diagonal, const int64_t* diagonal_strides,
                               const void* above, const int64_t* above_strides, const void* b,
                               const int64_t* b_strides, void* out, const int64_t* out_strides,
                               int32_t* status, int flags);

/// a · out (n, k) = b (n, k), where a has so many diagonals below and above its main one. Its
/// element (i, j) is element (above + i - j, j) of bands (below + above + 1, n).
int matstack_solve_banded(const matstack_context* context, int dtype, int64_t count, int64_t n,
                          int64_t k, const void* bands, const int64_t* bands_strides, const void* b,
                          const int64_t* b_strides, int64_t below, int64_t above, void* out,
                          const int64_t* out_strides, int32_t* status, int flags);

// QR, with k = min(m, n), or with COMPLETE, k = m. Without that flag q may be null, for r alone.

/// a (m, n) = q (m, k) · r (k, n). Flags: COMPLETE.
int matstack_qr(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                const void* a, const int64_t* a_strides, void* q, const int64_t* q_strides, void* r,
                const int64_t* r_strides, int flags);

/// The same of a's columns in the order of permutation (n). Flags: COMPLETE.
int matstack_qr_pivoted(const matstack_context* context, int dtype, int64_t count, int64_t m,
                        int64_t n, const void* a, const int64_t* a_strides, void* q,
                        const int64_t* q_strides, void* r, const int64_t* r_strides,
                        int32_t* permutation, const int64_t* permutation_strides, int flags);

// Least squares

/// Of the x that minimise ‖a (m, n) · x - b (m, k)‖, solution (n, k) has the least norm. rank () is
/// a's. Flags: FULL_RANK.
int matstack_lstsq(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                   int64_t k, const void* a, const int64_t* a_strides, const void* b,
                   const int64_t* b_strides, double rtol, void* solution,
                   const int64_t* solution_strides, int32_t* rank, int32_t* status, int flags);

// SVD, with k = min(m, n). Singular values are real, and descend.

/// a (m, n) = u (m, m) · diag(s (k)) · vh (n, n). With REDUCED, they are u (m, k) and vh (k, n).
/// Flags: REDUCED.
int matstack_svd(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                 const void* a, const int64_t* a_strides, void* u, const int64_t* u_strides,
                 void* s, const int64_t* s_strides, void* vh, const int64_t* vh_strides,
                 int32_t* status, int flags);

/// out (k) has the singular values of a (m, n).
int matstack_svdvals(const matstack_context* context, int dtype, int64_t count, int64_t m,
                     int64_t n, const void* a, const int64_t* a_strides, void* out,
                     const int64_t* out_strides, int32_t* status, int flags);

/// out (n, m) is the pseudo-inverse of a (m, n).
int matstack_pinv(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                  const void* a, const int64_t* a_strides, double rtol, void* out,
                  const int64_t* out_strides, int32_t* status, int flags);

/// out () is the rank of a (m, n).
int matstack_matrix_rank(const matstack_context* context, int dtype, int64_t count, int64_t m,
                         int64_t n, const void* a, const int64_t* a_strides, double rtol,
                         int32_t* out, int32_t* status, int flags);

/// out () is real: the largest singular value of a (m, n) over the least.
int matstack_cond(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                  const void* a, const int64_t* a_strides, void* out, int32_t* status, int flags);

/// out () is real: the norm of a (m, n) that `ord` names.
int matstack_matrix_norm(const matstack_context* context, int dtype, int64_t count, int64_t m,
                         int64_t n, const void* a, const int64_t* a_strides, int ord, void* out,
                         int32_t* status, int flags);

/// a (m, n) = u (m, n) · p (n, n), where p may be null. Flags: ROTATION.
int matstack_polar(const matstack_context* context, int dtype, int64_t count, int64_t m, int64_t n,
                   const void* a, const int64_t* a_strides, void* u, const int64_t* u_strides,
                   void* p, const int64_t* p_strides, int32_t* status, int flags);

// Eigenvalues. Column i of the eigenvectors belongs to eigenvalue i.

/// The real ascending eigenvalues (n), and the eigenvectors (n, n), of a Hermitian a (n, n). Unless
/// it is null, b (n, n) is positive definite, and a·v = λ·b·v. Flags: UPPER.
int matstack_eigh(const matstack_context* context, int dtype, int64_t count, int64_t n,
                  const void* a, const int64_t* a_strides, const void* b, const int64_t* b_strides,
                  void* eigenvalues, const int64_t* eigenvalues_strides, void* eigenvectors,
                  const int64_t* eigenvectors_strides, int32_t* status, int flags);

/// The same eigenvalues alone. Flags: UPPER.
int matstack_eigvalsh(const matstack_context* context, int dtype, int64_t count, int64_t n,
                      const void* a, const int64_t* a_strides, const void* b,
                      const int64_t* b_strides, void* out, const int64_t* out_strides,
                      int32_t* status, int flags);

/// The eigenvalues (n) and eigenvectors (n, n) of any a (n, n). Both are complex, even if a is
/// real.
int matstack_eig(const matstack_context* context, int dtype, int64_t count, int64_t n,
                 const void* a, const int64_t* a_strides, void* eigenvalues,
                 const int64_t* eigenvalues_strides, void* eigenvectors,
                 const int64_t* eigenvectors_strides, int32_t* status, int flags);

/// The same eigenvalues alone.
int matstack_eigvals(const matstack_context* context, int dtype, int64_t count, int64_t n,
                     const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                     int32_t* status, int flags);

/// a (n, n) = z (n, n) · t (n, n) · zᴴ, with z unitary and t triangular, or if real
/// quasi-triangular.
int matstack_schur(const matstack_context* context, int dtype, int64_t count, int64_t n,
                   const void* a, const int64_t* a_strides, void* t, const int64_t* t_strides,
                   void* z, const int64_t* z_strides, int32_t* status, int flags);

/// a (m, m) · out (m, n) + out · b (n, n) = q (m, n).
int matstack_solve_sylvester(const matstack_context* context, int dtype, int64_t count, int64_t m,
                             int64_t n, const void* a, const int64_t* a_strides, const void* b,
                             const int64_t* b_strides, const void* q, const int64_t* q_strides,
                             void* out, const int64_t* out_strides, int32_t* status, int flags);

// Matrix functions. out (n, n) is the principal value for a (n, n). Flags: HERMITIAN.

int matstack_expm(const matstack_context* context, int dtype, int64_t count, int64_t n,
                  const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                  int32_t* status, int flags);

int matstack_logm(const matstack_context* context, int dtype, int64_t count, int64_t n,
                  const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                  int32_t* status, int flags);

int matstack_sqrtm(const matstack_context* context, int dtype, int64_t count, int64_t n,
                   const void* a, const int64_t* a_strides, void* out, const int64_t* out_strides,
                   int32_t* status, int flags);

int matstack_fractional_matrix_power(const matstack_context* context, int dtype, int64_t count,
                                     int64_t n, const void* a, const int64_t* a_strides, double p,
                                     void* out, const int64_t* out_strides, int32_t* status,
                                     int flags);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
