// General eigenproblems for a stack too short to fill the lanes. This is the tile algorithm on one
// matrix in scalars, with vectors along its rows in the two steps that do nearly all of the work.
#include "kernels/eig.h"
#include "cpu/lanes/lane_sums.h"
#include "cpu/per_core/driver.h"
#include "cpu/per_core/householder.h"
#include "cpu/per_core/products.h"
#include "kernels/element.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// A rotation, for vectors in which complex numbers are interleaved.
template <class T, int Bytes>
class InterleavedGivens {
 public:
  using S = RealOf<T>;
  using Vector = Native<S, Bytes>;

  MATSTACK_INLINE explicit InterleavedGivens(const Givens<T>& rotation)
      : c_(rotation.c - Vector{}), s_(real(rotation.s) - Vector{}) {
    const Native<S> signs = alternating<S>(-1, 1);
    crossed_ = load_unaligned<Vector>(&signs) * imag(rotation.s);
  }

  MATSTACK_INLINE void apply(Vector& x, Vector& y) const {
    Vector first = x * c_ + y * s_;
    Vector second = y * c_ - x * s_;
    if constexpr (kIsComplex<T>) {
      first += exchange_lanes<1>(y) * crossed_;
      second += exchange_lanes<1>(x) * crossed_;
    }
    x = first;
    y = second;
  }

 private:
  Vector c_;
  Vector s_;
  Vector crossed_;
};

/// Rotates `count` triples of vectors, `step` elements apart, whose members are `pitch` apart.
template <int Bytes, class T>
MATSTACK_INLINE void rotate_triples(const GivensPair<T>& pair, T* data, int pitch, int step,
                                    int count) {
  using Vector = Native<RealOf<T>, Bytes>;
  const InterleavedGivens<T, Bytes> first(pair.first);
  const InterleavedGivens<T, Bytes> second(pair.second);
  const auto run = [&](int pivot) MATSTACK_INLINE_LAMBDA {
    for (int k = 0; k < count; ++k, data += step) {
      Vector x[3];
      MATSTACK_UNROLL
      for (int i = 0; i < 3; ++i) x[i] = load_unaligned<Vector>(data + i * pitch);
      first.apply(x[pivot], x[2]);
      second.apply(x[0], x[1]);
      MATSTACK_UNROLL
      for (int i = 0; i < 3; ++i)
        store_unaligned(reinterpret_cast<RealOf<T>*>(data + i * pitch), x[i]);
    }
  };
  pair.pivots_on_top ? run(0) : run(1);
}

/// The team of a Francis iteration that accumulates the transpose of its basis.
template <class T>
struct Sweeper : Solo {
  Tile<T> basis_transposed;
};

/// The rows of both tiles end in a vector's worth of zeros.
template <class T>
MATSTACK_INLINE void rotate_both_sides(const Sweeper<T>& team, const GivensPair<T>& pair, int first,
                                       int rows, Tile<T> h, Tile<T> /*z*/) {
  constexpr int kEach = kVectorBytes / sizeof(T);
  const auto rotate_rows = [](const GivensPair<T>& by, Tile<T> tile) MATSTACK_INLINE_LAMBDA {
    rotate_triples<kVectorBytes>(by, tile.data, tile.row_stride, kEach,
                                 (tile.cols + kEach - 1) / kEach);
  };
  rotate_rows(pair, h.from(first, first));
  // Upwards, since the next rotation waits for the last rows.
  const GivensPair<T> on_columns = pair.conjugated();
  rotate_triples<sizeof(T)>(on_columns, &h(rows - 1, first), 1, -h.row_stride, rows);
  rotate_rows(on_columns, team.basis_transposed.from(first, 0));
}

template <class T>
void copy(PaddedMatrix<T> to, Tile<T> from) {
  clear_padding(to);
  for_each(Solo{}, from, [&](int i, int j) { to.set(i, j, from(i, j)); });
}

template <class T>
void copy(Tile<T> to, StridedView<T> from) {
  for_each(Solo{}, to, [&](int i, int j) { to(i, j) = from(i, j); });
}

/// Room for the steps that run on vectors.
template <class T>
struct Workspace {
  using C = Complex<RealOf<T>>;

  Workspace(int n, bool with_vectors, Arena& arena)
      : padded(PaddedMatrix<T>::allocate(arena, n, n)),
        reflectors(PaddedMatrix<T>::allocate(arena, n, n)),
        taus(arena.vector<T>(n)),
        column(arena.vector<T>(n)),
        block(n, n, arena),
        h(lay_out(n, n, arena)),
        basis_transposed(lay_out(n, with_vectors ? n : 0, arena)),
        basis(PaddedMatrix<C>::allocate(arena, with_vectors ? 2 * n : 0, n)) {}

  /// With a spare row, and a spare vector in each row.
  static Tile<T> lay_out(int rows, int cols, Arena& arena) {
    constexpr int kLine = 64 / sizeof(T);
    const int pitch = ((cols / kLine + 2) | 1) * kLine;
    return arena.tile<T>(rows + 1, cols, pitch, 64).head(rows, cols);
  }

  PaddedMatrix<T> padded;
  PaddedMatrix<T> reflectors;
  VectorView<T> taus;
  VectorView<T> column;
  BlockReflector<T> block;
  Tile<T> h;
  Tile<T> basis_transposed;
  /// The transposes of the Schur vectors, and below them of the eigenvectors.
  PaddedMatrix<C> basis;
};

template <class T>
struct LoneTeam : Solo {
  template <class Element>
  void load(Tile<Element> to, const Operand& from) const {
    const Operand own = batch_index.matrix<RealOf<T>>(from);
    for_each(*this, to, [&](int i, int j) {
      to(i, j) = read_element<Element>(own, element_offset(own, i, j));
    });
  }
  static void loaded() {}
  template <class Element>
  void store(const Operand& to, Tile<Element> from) const {
    const Operand own = batch_index.matrix<RealOf<T>>(to);
    for_each(*this, from,
             [&](int i, int j) { write_element(own, element_offset(own, i, j), from(i, j)); });
  }
  void store_index(const Operand& to, RealOf<T> index) const {
    batch_index.store_integer(to, static_cast<int>(index));
  }

  BatchIndex batch_index;
  const Workspace<T>& work;
};

/// As the tiles' reduce_to_hessenberg(), on `work.padded`. It leaves zeros below the subdiagonal.
template <class T>
void reduce_to_hessenberg(const Workspace<T>& work) {
  const PaddedMatrix<T> a = work.padded;
  clear(work.reflectors);
  for (int k = 0; k + 1 < a.rows; ++k) {
    const VectorView<T> x = work.column.from(k + 1);
    const PaddedMatrix<T> v = work.reflectors.row(k);
    const auto conjugate_v = [&] { v.generate([&](int, int j) { return conj(v.vector(0, j)); }); };
    for (int i = 0; i < x.size; ++i) x[i] = a(k + 1 + i, k);
    const auto [tau, beta] = detail::make_reflector<Tail::graded>(Solo{}, x);
    work.taus[k] = tau;
    for (int i = 0; i < x.size; ++i) v.set(0, k + 1 + i, i == 0 ? constant<T>(1) : x[i]);
    reflect_columns(v.from(0, k + 1), conj(tau), a.from(k + 1, vector_start<T>(k + 1)));
    for (int i = 0; i < x.size; ++i) a.set(k + 1 + i, k, T(i == 0 ? beta : 0));
    conjugate_v();
    reflect_rows(v, k + 1, tau, a);
    conjugate_v();
  }
}

template <class T>
NormAndStatus<RealOf<T>> find_quasi_triangle(const LoneTeam<T>& team, Tile<T> h, Tile<T> z,
                                             Tile<T> /*scratch*/, VectorView<RealOf<T>> flags) {
  const Workspace<T>& work = team.work;
  const Tile<T> both[] = {work.h, work.basis_transposed};
  for (const Tile<T>& own : both) {
    __builtin_memset(static_cast<void*>(own.data), 0, (own.rows + 1) * own.row_stride * sizeof(T));
  }
  copy(work.padded, h);
  reduce_to_hessenberg(work);
  copy(work.h, work.padded.strided());
  const RealOf<T> norm = largest_magnitude(AllLanes{}, work.padded.tile())[0];
  if (z.rows > 0) {
    set_identity(work.padded);
    work.block.apply({work.reflectors.row_range(0, h.rows - 1), work.taus.data, 1}, work.padded,
                     /*is_identity=*/true);
    copy(work.basis_transposed, work.padded.strided().transposed());
  }
  const RealOf<T> status =
      FrancisIteration<T>(work.h, {}, flags, norm).run(Sweeper<T>{{}, work.basis_transposed});
  for_each(team, h, [&](int i, int j) { h(i, j) = work.h(i, j); });
  for_each(team, z, [&](int i, int j) { z(i, j) = work.basis_transposed(j, i); });
  return {norm, status};
}

template <class T, class C>
void combine_schur_vectors(const LoneTeam<T>& team, Tile<C> vectors, Tile<C> weights,
                           VectorView<C> last_weights) {
  const int n = vectors.rows;
  const PaddedMatrix<C> basis = team.work.basis.row_range(0, n);
  const PaddedMatrix<C> combined = team.work.basis.row_range(n, n);
  clear_padding(basis);
  for_each(team, vectors, [&](int i, int j) { basis.set(j, i, -vectors(i, j)); });
  for_each(team, weights, [&](int k, int j) {
    if (j >= k) weights(k, j) = j == k ? last_weights[k] : constant<C>(0);
  });
  const StridedView<C> triangle{&weights.data->re, 2 * weights.row_stride, 2, 1, false};
  clear(combined);
  for (int k = 0; k < n; k += kPanel<C>) {
    const int count = min(kPanel<C>, n - k);
    subtract_product(combined.row_range(k, count), triangle.from(k, 0),
                     basis.row_range(0, k + count));
  }
  copy(vectors, combined.strided().transposed());
}

template <class T>
class LoneEigKernel {
 public:
  LoneEigKernel(const EigProblem& problem, Arena& arena)
      : tiles_(problem, arena), work_(extent(problem.a.rows), problem.vectors.present(), arena) {}

  void run(const BatchIndex& batch_index, const EigProblem& problem) const {
    tiles_.run(LoneTeam<T>{{}, batch_index, work_}, problem);
  }

 private:
  EigKernel<T> tiles_;
  Workspace<T> work_;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<EigProblem> plan_per_core<kThisSet>(const EigProblem& problem, DType dtype, std::int64_t) {
  return per_core::plan_each<per_core::LoneEigKernel>(problem, dtype);
}

}  // namespace cpu
}  // namespace matstack::detail
