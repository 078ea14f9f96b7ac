// Linear algebra on one small matrix, inside your own CUDA kernel or CPU loop. It is header-only,
// and compiles under nvcc, NVRTC and a plain C++20 compiler.
//
// These are the algorithms of the batched functions, with their accuracy, conventions and statuses:
// 0 is success, k > 0 the failing pivot counted from 1, -1 no convergence and -2 non-finite input.
// A failed matrix's floating results are NaN.
//
// Each function has two forms. One thread gets its result by value, and may call it in divergent
// code. The threads of a Group all pass the same matrices, result and Workspace. They wait for each
// other on the way in and out, and inputs are read before any result is written.
#pragma once

#include "matstack/device/group.h"
// That header must come first, to name the namespace of these.
#include "matstack/detail/polar.h"
#include "matstack/detail/workspace_tiles.h"

// With everything inlined, the sizes are constants in every loop.
#if defined(__CUDACC__)
#define MATSTACK_FLAT MATSTACK_INLINE
#else
#define MATSTACK_FLAT [[gnu::flatten]] inline
#endif

namespace matstack::device {

template <class T, int Rows, int Cols = Rows>
struct Result {
  Matrix<T, Rows, Cols> value;
  int status;
};

/// Reduced: q has orthonormal columns, and r is upper triangular. NaN passes through.
template <class T, int Rows, int Cols = Rows>
struct Qr {
  static constexpr int kOrder = Rows < Cols ? Rows : Cols;
  Matrix<T, Rows, kOrder> q;
  Matrix<T, kOrder, Cols> r;
};

template <class T, int Rows, int Cols = 1>
struct Lstsq {
  Matrix<T, Rows, Cols> solution;
  int rank;
  int status;
};

/// The values ascend, and the vectors are columns.
template <class T, int N>
struct Eigh {
  Vector<Real<T>, N> eigenvalues;
  Matrix<T, N> eigenvectors;
  int status;
};

/// Thin: a = u·diag(s)·vh, and the values descend.
template <class T, int Rows, int Cols = Rows>
struct Svd {
  static constexpr int kOrder = Rows < Cols ? Rows : Cols;
  Matrix<T, Rows, kOrder> u;
  Vector<Real<T>, kOrder> s;
  Matrix<T, kOrder, Cols> vh;
  int status;
};

/// a = u·p, where u has orthonormal rows or columns and p is Hermitian.
template <class T, int Rows, int Cols = Rows>
struct Polar {
  Matrix<T, Rows, Cols> u;
  Matrix<T, Cols> p;
  int status;
};

/// What `polar` may give as u. A rotation needs a real square matrix, and its p may then have one
/// negative eigenvalue.
enum class Nearest { unitary, rotation };

// For a group.

/// The x of a·x = b, by LU with row pivoting.
template <int Size, class T, int N, int K, int Sides>
MATSTACK_FLAT void solve(Group<Size> /*group*/, const Matrix<T, N, N>& a, const Matrix<T, N, K>& b,
                         Result<T, N, K>& x, Workspace<T, N, N, Sides>& workspace) {
  static_assert(K <= Sides, "solve: the workspace has too few right-hand sides");
  using namespace detail;
  const WorkspaceTiles<Size, T, N, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  copy(team, tile_of(a.elements), tiles.tall());
  copy(team, tile_of(b.elements), tiles.beside(K));
  const auto lu = tiles.lu();
  publish(team, lu.solve(team, /*pivoting=*/true, tiles.beside(K)), x.status);
  copy(team, tiles.beside(K), tile_of(x.value.elements));
}

template <int Size, class T, int N, int Sides>
MATSTACK_FLAT void inv(Group<Size> /*group*/, const Matrix<T, N, N>& a, Result<T, N, N>& inverse,
                       Workspace<T, N, N, Sides>& workspace) {
  using namespace detail;
  const WorkspaceTiles<Size, T, N, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  copy(team, tile_of(a.elements), tiles.tall());
  const auto lu = tiles.lu();
  publish(team, lu.invert(team, /*pivoting=*/true, tiles.square()), inverse.status);
  copy(team, tiles.square(), tile_of(inverse.value.elements));
}

/// Every thread gets the determinant, which is 0 for a singular matrix.
template <int Size, class T, int N, int Sides>
MATSTACK_FLAT T det(Group<Size> /*group*/, const Matrix<T, N, N>& a,
                    Workspace<T, N, N, Sides>& workspace) {
  using namespace detail;
  const WorkspaceTiles<Size, T, N, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  copy(team, tile_of(a.elements), tiles.tall());
  const auto lu = tiles.lu();
  const T value =
      determinant_of(tiles.tall(), lu.swaps, lu.factor(team, /*pivoting=*/true)).value();
  team.sync();
  return value;
}

/// The L of a = L·Lᴴ, from a's lower triangle.
template <int Size, class T, int N, int Sides>
MATSTACK_FLAT void cholesky(Group<Size> /*group*/, const Matrix<T, N, N>& a, Result<T, N, N>& l,
                            Workspace<T, N, N, Sides>& workspace) {
  using namespace detail;
  const WorkspaceTiles<Size, T, N, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  const auto tile = tiles.whole();
  copy(team, tile_of(a.elements), tile);
  const auto factor = Cholesky<T>::factor(team, tile);
  factor.finish(team);
  publish(team, factor.status, l.status);
  copy(team, tile, tile_of(l.value.elements));
}

/// The x of l·lᴴ·x = b.
template <int Size, class T, int N, int K, int Sides>
MATSTACK_FLAT void cholesky_solve(Group<Size> /*group*/, const Matrix<T, N, N>& l,
                                  const Matrix<T, N, K>& b, Result<T, N, K>& x,
                                  Workspace<T, N, N, Sides>& workspace) {
  static_assert(K <= Sides, "cholesky_solve: the workspace has too few right-hand sides");
  using namespace detail;
  const WorkspaceTiles<Size, T, N, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  copy(team, tile_of(l.elements), tiles.tall());
  copy(team, tile_of(b.elements), tiles.beside(K));
  const auto factor = Cholesky<T>::adopt(team, tiles.tall());
  factor.solve(PlainSubstitution{}, team, tiles.beside(K));
  publish(team, factor.status, x.status);
  copy(team, tiles.beside(K), tile_of(x.value.elements));
}

template <int Size, class T, int M, int N, int Sides>
MATSTACK_FLAT void qr(Group<Size> /*group*/, const Matrix<T, M, N>& a, Qr<T, M, N>& result,
                      Workspace<T, M, N, Sides>& workspace) {
  using namespace detail;
  const WorkspaceTiles<Size, T, M, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  const detail::Qr<T> factors{tiles.tall().transposed_if(M < N), N, tiles.taus()};
  copy(team, tile_of(a.elements), factors.input());
  const Tile<T> upper = factors.factor(team, factors.taus.size);
  for_each(team, upper,
           [&](int i, int j) { result.r(i, j) = i <= j ? upper(i, j) : constant<T>(0); });
  copy(team, factors.expand(team, factors.taus.size), tile_of(result.q.elements));
}

/// Of the x that minimise the norm of a·x - b, the one of least norm. Singular values that are not
/// above `rtol` times the largest count as zero.
template <int Size, class T, int M, int N, int K, int Sides>
MATSTACK_FLAT void lstsq(Group<Size> /*group*/, const Matrix<T, M, N>& a, const Matrix<T, M, K>& b,
                         Lstsq<T, N, K>& result, Workspace<T, M, N, Sides>& workspace,
                         Real<T> rtol = detail::default_rtol<Real<T>>(M > N ? M : N)) {
  static_assert(K <= Sides, "lstsq: the workspace has too few right-hand sides");
  using namespace detail;
  const WorkspaceTiles<Size, T, M, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  const auto solver = tiles.minimum_norm(K);
  copy(team, tile_of(a.elements).transposed_if(M < N), solver.system.tall());
  if (M < N) conjugate(team, solver.system.tall());
  copy(team, tile_of(b.elements), solver.system.b());
  const auto [rank, status] = solver.solve(team, rtol);
  publish(team, rank, result.rank);
  publish(team, status, result.status);
  copy(team, solver.system.x(), tile_of(result.solution.elements));
}

/// Reads a's lower triangle.
template <int Size, class T, int N, int Sides>
MATSTACK_FLAT void eigh(Group<Size> /*group*/, const Matrix<T, N, N>& a, Eigh<T, N>& result,
                        Workspace<T, N, N, Sides>& workspace) {
  using namespace detail;
  const WorkspaceTiles<Size, T, N, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  const auto system = tiles.eigh();
  copy(team, tile_of(a.elements), system.a);
  publish(team, system.decompose(team, /*with_vectors=*/true), result.status);
  copy(team, system.values().as_column(), tile_of(result.eigenvalues.elements));
  copy(team, system.a, tile_of(result.eigenvectors.elements));
}

template <int Size, class T, int M, int N, int Sides>
MATSTACK_FLAT void svd(Group<Size> /*group*/, const Matrix<T, M, N>& a, Svd<T, M, N>& result,
                       Workspace<T, M, N, Sides>& workspace) {
  using namespace detail;
  const WorkspaceTiles<Size, T, M, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  const auto factors = tiles.svd();
  copy(team, tile_of(a.elements).transposed_if(M < N), factors.input());
  publish(team, decompose(team, factors), result.status);
  copy(team, M < N ? factors.vh.transposed() : factors.u, tile_of(result.u.elements));
  copy(team, factors.values().as_column(), tile_of(result.s.elements));
  copy(team, M < N ? factors.u.transposed() : factors.vh, tile_of(result.vh.elements));
}

template <Nearest Kind = Nearest::unitary, int Size, class T, int M, int N, int Sides>
MATSTACK_FLAT void polar(Group<Size> /*group*/, const Matrix<T, M, N>& a, Polar<T, M, N>& result,
                         Workspace<T, M, N, Sides>& workspace) {
  using namespace detail;
  static_assert(Kind == Nearest::unitary || (M == N && !kIsComplex<T>),
                "polar: a rotation needs a real square matrix");
  const WorkspaceTiles<Size, T, M, N, Sides> tiles(workspace);
  const auto team = tiles.team();
  const detail::Polar<T, decltype(tiles.svd())> factors{
      tiles.svd(), tile_of(result.u.elements).transposed_if(M < N), tile_of(result.p.elements),
      M < N};
  copy(team, tile_of(a.elements).transposed_if(M < N), factors.svd.input());
  publish(team, factors.decompose(team, Kind == Nearest::rotation), result.status);
}

// For one thread.

template <class T, int N, int K>
MATSTACK_FLAT Result<T, N, K> solve(const Matrix<T, N, N>& a, const Matrix<T, N, K>& b) {
  Workspace<T, N, N, K> workspace;
  Result<T, N, K> x;
  solve(Group<1>{}, a, b, x, workspace);
  return x;
}

template <class T, int N>
MATSTACK_FLAT Result<T, N, N> inv(const Matrix<T, N, N>& a) {
  Workspace<T, N> workspace;
  Result<T, N, N> inverse;
  inv(Group<1>{}, a, inverse, workspace);
  return inverse;
}

template <class T, int N>
MATSTACK_FLAT T det(const Matrix<T, N, N>& a) {
  Workspace<T, N> workspace;
  return det(Group<1>{}, a, workspace);
}

template <class T, int N>
MATSTACK_FLAT Result<T, N, N> cholesky(const Matrix<T, N, N>& a) {
  Workspace<T, N> workspace;
  Result<T, N, N> l;
  cholesky(Group<1>{}, a, l, workspace);
  return l;
}

template <class T, int N, int K>
MATSTACK_FLAT Result<T, N, K> cholesky_solve(const Matrix<T, N, N>& l, const Matrix<T, N, K>& b) {
  Workspace<T, N, N, K> workspace;
  Result<T, N, K> x;
  cholesky_solve(Group<1>{}, l, b, x, workspace);
  return x;
}

template <class T, int M, int N>
MATSTACK_FLAT Qr<T, M, N> qr(const Matrix<T, M, N>& a) {
  Workspace<T, M, N> workspace;
  Qr<T, M, N> result;
  qr(Group<1>{}, a, result, workspace);
  return result;
}

template <class T, int M, int N, int K>
MATSTACK_FLAT Lstsq<T, N, K> lstsq(const Matrix<T, M, N>& a, const Matrix<T, M, K>& b,
                                   Real<T> rtol = detail::default_rtol<Real<T>>(M > N ? M : N)) {
  Workspace<T, M, N, K> workspace;
  Lstsq<T, N, K> result;
  lstsq(Group<1>{}, a, b, result, workspace, rtol);
  return result;
}

template <class T, int N>
MATSTACK_FLAT Eigh<T, N> eigh(const Matrix<T, N, N>& a) {
  Workspace<T, N> workspace;
  Eigh<T, N> result;
  eigh(Group<1>{}, a, result, workspace);
  return result;
}

template <class T, int M, int N>
MATSTACK_FLAT Svd<T, M, N> svd(const Matrix<T, M, N>& a) {
  Workspace<T, M, N> workspace;
  Svd<T, M, N> result;
  svd(Group<1>{}, a, result, workspace);
  return result;
}

template <Nearest Kind = Nearest::unitary, class T, int M, int N>
MATSTACK_FLAT Polar<T, M, N> polar(const Matrix<T, M, N>& a) {
  Workspace<T, M, N> workspace;
  Polar<T, M, N> result;
  polar<Kind>(Group<1>{}, a, result, workspace);
  return result;
}

}  // namespace matstack::device

#undef MATSTACK_FLAT
