// LAPACK: singular values and eigenvalues. Divide and conquer comes first, for its speed, and QR
// iteration is the second method.
#include <algorithm>
#include <functional>

#include "core/dtype.h"
#include "cpu/lapack/lapack.h"
#include "matstack/detail/bidiagonal.h"

namespace matstack::detail::cpu::lapack {
namespace {

constinit Routine gebrd_routine("gebrd");
constinit Routine gesdd_routine("gesdd");
constinit Routine gesvd_routine("gesvd");
constinit Routine syevd_routine("syevd", "heevd");
constinit Routine syev_routine("syev", "heev");
constinit Routine geev_routine("geev");

/// The second methods get room for panels this wide. Asking what they want would slow every call.
constexpr Index kPanelWidth = 32;

/// The least lengths of a routine's arrays of elements and of reals.
struct Lengths {
  Index elements;
  Index reals = 0;
};

Lengths gesdd_lengths(Index m, Index n, bool complex) {
  // The manual always counts a copy of R, but gesdd starts with QR only on a matrix this tall.
  const Index r = m >= 11 * n / 6 ? n * n : 0;
  if (complex) return {r + 2 * n + m, n * std::max(5 * n + 7, 2 * m + 2 * n + 1)};
  return {r + 3 * n + std::max(m, 3 * n * n + 4 * n)};
}

Lengths syevd_lengths(Index n, bool vectors, bool complex) {
  if (!vectors) return complex ? Lengths{n + 1, n} : Lengths{2 * n + 1};
  return complex ? Lengths{n * n + 2 * n, 2 * n * n + 5 * n + 1} : Lengths{2 * n * n + 6 * n + 1};
}

char svd_job(const AnyMatrices& a, const AnyMatrices& u) {
  if (!u.present()) return 'N';
  return u.cols == a.cols ? 'S' : 'A';
}

/// Turns the diagonal into descending singular values, and returns whether they converged. `work`
/// has room for four diagonals.
template <class Real>
bool diagonalise(void* diagonal, void* above, void* work, int n) {
  const VectorView<Real> d{static_cast<Real*>(diagonal), n, 1};
  const VectorView<Real> e{static_cast<Real*>(above), n, 1};
  auto* const rotations = static_cast<Rotation<Real>*>(work);
  e[n - 1] = 0;
  const Bidiagonal<Real> matrix(d, e, {rotations, n, 1}, {rotations + n, n, 1});
  if (matrix.diagonalise([](auto, auto, Sweep) {}) != 0) return false;
  for (int i = 0; i < n; ++i) {
    if (is_nan(d[i])) return false;
    d[i] = abs(d[i]);
  }
  std::sort(d.data, d.data + n, std::greater());
  return true;
}

}  // namespace

// For values alone LAPACK's drivers use dqds, which never returns on some glued matrices, in
// OpenBLAS and in MKL alike. So our own iteration follows LAPACK's reduction.
void Lapack::singular_values(const AnyMatrices& a, const AnyMatrices& s, const Integers& info) {
  const Function function = gebrd_routine[dtype()];
  const Index m = a.rows;
  const Index n = a.cols;
  const Work above = reals(n);
  const Work left_taus = elements(n);
  const Work right_taus = elements(n);
  const Work rotations = reals(4 * n);
  with_workspace(addressable(m, function, a), [&](void* work, Index length) {
    return function.with_info(m, n, a.data, a.ld, s.data, above.data, left_taus.data,
                              right_taus.data, work, length);
  });
  if (!account(20, m, n, n)) return;
  const auto iterate =
      real_dtype(dtype()) == DType::float32 ? diagonalise<float> : diagonalise<double>;
  info(0) = iterate(s.data, above.data, rotations.data, static_cast<int>(n)) ? 0 : 1;
}

bool Lapack::svd(const AnyMatrices& a, const AnyMatrices& u, const AnyMatrices& s,
                 const AnyMatrices& vh, const Integers& info) {
  if (!u.present()) {
    singular_values(a, s, info);
    return true;
  }
  const Function function = gesdd_routine[dtype()];
  const Index m = a.rows;
  const Index n = a.cols;
  const Lengths least = gesdd_lengths(m, n, is_complex(dtype()));
  const Work real_work = reals(addressable(least.reals, function, a));
  const Work integer_work = integers(8 * n);
  const auto decompose = [&](void* work, Index length) {
    const auto call = [&](auto... more_work) {
      return function.with_info(svd_job(a, u), m, n, a.data, a.ld, s.data, u.data,
                                std::max(u.ld, m), vh.data, std::max(vh.ld, n), work, length,
                                more_work...);
    };
    return is_complex(dtype()) ? call(real_work.data, integer_work.data) : call(integer_work.data);
  };
  const std::int32_t result = with_workspace(addressable(least.elements, function, a), decompose);
  if (account(50, m, n, n)) info(0) = result;
  return true;
}

void Lapack::svd_again(const AnyMatrices& a, const AnyMatrices& u, const AnyMatrices& s,
                       const AnyMatrices& vh, const Integers& info) {
  const Function function = gesvd_routine[dtype()];
  const Index m = a.rows;
  const Index n = a.cols;
  const Work work = elements(3 * n + kPanelWidth * (m + n));
  const Work real_work = reals(is_complex(dtype()) ? 5 * n : 0);
  if (is_workspace_query()) return;
  // For values alone it would use dqds, so it is asked to overwrite `a` with vectors.
  const char left_job = u.present() ? svd_job(a, u) : 'O';
  const auto call = [&](auto... more_work) {
    return function.with_info(left_job, svd_job(a, u), m, n, a.data, a.ld, s.data, u.data,
                              std::max(u.ld, m), vh.data, std::max(vh.ld, n), work.data,
                              work.length, more_work...);
  };
  info(0) = is_complex(dtype()) ? call(real_work.data) : call();
}

void Lapack::eigh(const AnyMatrices& a, const AnyMatrices& values, bool vectors,
                  const Integers& info) {
  const Function function = syevd_routine[dtype()];
  const Index n = a.rows;
  const Lengths least = syevd_lengths(n, vectors, is_complex(dtype()));
  const Work real_work = reals(addressable(least.reals, function, a));
  const Work integer_work = integers(5 * n + 3);
  const auto decompose = [&](void* work, Index length) {
    const auto call = [&](auto... more_work) {
      return function.with_info(vectors ? 'V' : 'N', 'L', n, a.data, a.ld, values.data, work,
                                length, more_work..., integer_work.data, integer_work.length);
    };
    return is_complex(dtype()) ? call(real_work.data, real_work.length) : call();
  };
  // heevd asks for too little to apply its reflectors in blocks, which takes a panel of up to 64
  // columns and its triangular factor.
  const Index panel_length = is_complex(dtype()) && vectors ? 64 * (n + 65) : 0;
  const std::int32_t result =
      with_workspace(addressable(least.elements, function, a), decompose, panel_length);
  if (account(vectors ? 25 : 10, n, n, n)) info(0) = result;
}

// It always finds the vectors, in `a`: for values alone it would repeat syevd's method.
void Lapack::eigh_again(const AnyMatrices& a, const AnyMatrices& values,
                        const AnyMatrices& /*vectors*/, const Integers& info) {
  const Function function = syev_routine[dtype()];
  const Index n = a.rows;
  const Work work = elements((kPanelWidth + 2) * n);
  const Work real_work = reals(is_complex(dtype()) ? 3 * n : 0);
  if (is_workspace_query()) return;
  const auto call = [&](auto... more_work) {
    return function.with_info('V', 'L', n, a.data, a.ld, values.data, work.data, work.length,
                              more_work...);
  };
  info(0) = is_complex(dtype()) ? call(real_work.data) : call();
}

void Lapack::geev(const AnyMatrices& a, const AnyMatrices& values, const AnyMatrices& vectors,
                  const Integers& info) {
  const Function function = geev_routine[dtype()];
  const Index n = a.rows;
  const Work real_work = reals(2 * n);
  const char job = vectors.present() ? 'V' : 'N';
  const Index ld = std::max(vectors.ld, n);
  const void* const no_left_vectors = nullptr;
  const Index least = addressable((is_complex(dtype()) ? 2 : 4) * n, function, a);
  const std::int32_t result = with_workspace(least, [&](void* work, Index length) {
    if (is_complex(dtype())) {
      return function.with_info('N', job, n, a.data, a.ld, values.data, no_left_vectors, n,
                                vectors.data, ld, work, length, real_work.data);
    }
    return function.with_info('N', job, n, a.data, a.ld, values.data, values.at(0, 0, 1),
                              no_left_vectors, n, vectors.data, ld, work, length);
  });
  if (account(100, n, n, n)) info(0) = result;
}

}  // namespace matstack::detail::cpu::lapack
