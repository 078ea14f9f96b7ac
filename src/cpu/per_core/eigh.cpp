// The Hermitian eigenproblem, by the steps of LAPACK's heev: hetd2, steqr, and then unmtr where
// heev has ungtr. A generalised problem is first reduced as in hegv. Unlike LAPACK, the QR
// iteration runs on a group of matrices at once, with one in each lane.
#include "kernels/eigh.h"
#include "cpu/per_core/cholesky.h"
#include "cpu/per_core/driver.h"
#include "cpu/per_core/householder.h"
#include "cpu/per_core/rotations.h"
#include "kernels/arena.h"
#include "kernels/diagonals.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// Each step is Hᴴ·A·H = A - v·wᴴ - w·vᴴ, on both triangles so that no sum runs across a vector.
/// It is applied during the next step's product with A, which halves the passes over the matrix.
template <class T>
class Tridiagonaliser {
 public:
  using P = Packed<T>;
  using V = RealOf<P>;

  Tridiagonaliser(int n, Arena& arena) : work_(PaddedMatrix<T>::allocate(arena, 2, n)) {}

  /// `a` is Aᵀ, whose rows are A's columns. They become the reflectors.
  void reduce(PaddedMatrix<T> a, T* taus, const Tridiagonal<V>& to, int lane) const {
    clear(work_);
    PaddedMatrix<T> previous = w();
    for (int k = 0; k < a.rows; ++k) {
      const PaddedMatrix<T> v = a.row(k);
      for (int j = vector_start<T>(k); j < a.cols; j += kLanes<T>) {
        v.set_vector(0, j,
                     updated(v.vector(0, j), previous.vector(0, j), w().vector(0, j),
                             broadcast(previous(0, k)), broadcast(w()(0, k))));
      }
      to.diagonal[k].native[lane] = real(v(0, k));
      to.off[k].native[lane] = 0;
      if (k + 1 == a.rows) break;
      const auto [tau, beta] = make_reflector(v, v, k + 1);
      taus[k] = tau;
      to.off[k].native[lane] = beta;
      update_and_multiply(a, k + 1, previous, v);
      find_w(v, k + 1, tau);
      previous = v;
    }
  }

 private:
  [[nodiscard]] MATSTACK_INLINE PaddedMatrix<T> w() const { return work_.row(0); }
  [[nodiscard]] MATSTACK_INLINE PaddedMatrix<T> product() const { return work_.row(1); }

  MATSTACK_INLINE static P updated(P entries, P v_j, P w_j, P v_i, P w_i) {
    return sub_product(sub_product(entries, v_j, conj(w_i)), w_j, conj(v_i));
  }

  void update_and_multiply(PaddedMatrix<T> a, int first, PaddedMatrix<T> previous,
                           PaddedMatrix<T> v) const {
    constexpr int kMost = kRegisters == 32 ? 4 / kParts<T> : 3 / kParts<T>;
    const PaddedMatrix<T> w = this->w();
    const PaddedMatrix<T> product = this->product();
    const auto strip = [=]<int Vectors>(int start, Width<Vectors>) {
      P v_j[Vectors], w_j[Vectors], sums[Vectors] = {};
      MATSTACK_UNROLL
      for (int j = 0; j < Vectors; ++j) {
        v_j[j] = previous.vector(0, start + j * kLanes<T>);
        w_j[j] = w.vector(0, start + j * kLanes<T>);
      }
      PaddedMatrix<T> row = a.from(first, start);
      for (int i = first; i < a.rows; ++i, row.data += row.pitch) {
        const P v_i = broadcast(previous(0, i));
        const P w_i = broadcast(w(0, i));
        const P factor = broadcast(v(0, i));
        MATSTACK_UNROLL
        for (int j = 0; j < Vectors; ++j) {
          const P entries = updated(row.vector(0, j * kLanes<T>), v_j[j], w_j[j], v_i, w_i);
          row.set_vector(0, j * kLanes<T>, entries);
          sums[j] = add_product(sums[j], entries, factor);
        }
      }
      MATSTACK_UNROLL
      for (int j = 0; j < Vectors; ++j) product.set_vector(0, start + j * kLanes<T>, sums[j]);
    };
    for_each_vectors<T, kMost>(vector_start<T>(first), a.cols, strip);
  }

  void find_w(PaddedMatrix<T> v, int first, T tau) const {
    V overlap(0);
    for (int j = vector_start<T>(first); j < v.cols; j += kLanes<T>) {
      overlap = overlap + real(conj(v.vector(0, j)) * product().vector(0, j));
    }
    const V correction = V(abs2(tau) / 2) * sum_of_lanes(overlap);
    for (int j = vector_start<T>(first); j < v.cols; j += kLanes<T>) {
      const P value = product().vector(0, j) * broadcast(tau) - v.vector(0, j) * correction;
      w().set_vector(0, j,
                     select(column_numbers<T>(j) < index_lane<V>(first), constant<P>(0), value));
    }
  }

  PaddedMatrix<T> work_;
};

template <class T>
class EighKernel {
 public:
  using S = RealOf<T>;
  using V = Pack<S>;

  EighKernel(const EighProblem& problem, int group, Arena& arena)
      : n_(extent(problem.a.rows)),
        with_vectors_(problem.vectors.present()),
        a_(with_vectors_ ? group : 1, n_, n_, arena),
        taus_(arena.vector<T>(group * n_)),
        spare_(PaddedMatrix<T>::allocate(arena, n_, n_)),
        factor_(problem.b, arena),
        tridiagonaliser_(n_, arena),
        tridiagonal_(lay_out_diagonals<Tridiagonal<V>>(n_, arena)),
        rotations_(group, with_vectors_ ? n_ : 0, arena),
        sort_order_(n_, arena),
        block_(n_, n_, arena) {}

  void reduce(const BatchIndex& batch_index, const EighProblem& problem, int lane) {
    const PaddedMatrix<T> a = a_[with_vectors_ ? lane : 0];
    batch_index.load(a, problem.a.transposed());
    mirror_upper(a, spare_);
    scalings_[lane] = normalise(a.tile());
    if (problem.b.present()) reduce_to_standard(batch_index, problem.b, a, scalings_[lane]);
    tridiagonaliser_.reduce(a, &taus_[lane * n_], tridiagonal_, lane);
  }

  void iterate(int count) {
    clear_spare_lanes(tridiagonal_.diagonal, count);
    clear_spare_lanes(tridiagonal_.off, count);
    rotations_.start(count);
    convergence_ = tridiagonal_.diagonalise([&](VectorView<Rotation<V>> rotations, Sweep sweep) {
      rotations_.rotate(rotations, sweep);
    });
    rotations_.finish();
    sort_order_.find(tridiagonal_.diagonal, Order::ascending);
  }

  void finish(const BatchIndex& batch_index, const EighProblem& problem, int lane) {
    const int status = static_cast<int>(first_failure(scalings_[lane].status, convergence_[lane]));
    sort_order_.sort(tridiagonal_.diagonal, lane);
    const PaddedMatrix<S> values = sort_order_.sorted();
    rescale(values.tile(), -scalings_[lane].exponent);
    batch_index.store(problem.values.transposed(), values, status);
    batch_index.store_integer(problem.status, status);
    if (!with_vectors_) return;
    rotations_.write(spare_, sort_order_, lane);
    block_.apply({a_[lane].row_range(0, n_ - 1), &taus_[lane * n_], 1}, spare_);
    if (problem.b.present()) {
      // Factoring again costs little, and saves keeping a factor for each lane.
      factor_.factor(batch_index, problem.b);
      factor_.solve_adjoint(spare_);
      rescale(spare_.tile(), factor_.exponent);
    }
    batch_index.store(problem.vectors, spare_, status);
  }

 private:
  /// Aᵀ becomes (L⁻¹·A·L⁻ᴴ)ᵀ, which is conj(L)⁻¹·(L⁻¹·A)ᵀ.
  void reduce_to_standard(const BatchIndex& batch_index, const Operand& b, PaddedMatrix<T> a,
                          Normalised<S>& scaling) {
    factor_.factor(batch_index, b);
    scaling.status = first_failure(scaling.status, static_cast<S>(factor_.status));
    if (scaling.status != 0) return clear(a);
    transpose(spare_, a);
    factor_.solve(spare_);
    transpose(a, spare_);
    solve_lower(factor_.transposed.strided().transposed().conjugated(), DiagonalKind::stored, a);
    mirror_upper(a, spare_);
    const auto [exponent, status] = normalise(a.tile());
    scaling = {scaling.exponent + exponent - 2 * factor_.exponent, status};
  }

  int n_;
  bool with_vectors_;
  PaddedMatrices<T> a_;
  VectorView<T> taus_;
  PaddedMatrix<T> spare_;
  CholeskyFactor<T> factor_;
  Tridiagonaliser<T> tridiagonaliser_;
  Tridiagonal<V> tridiagonal_;
  RotationAccumulator<S> rotations_;
  SortOrder<S> sort_order_;
  BlockReflector<T> block_;
  Normalised<S> scalings_[kLanes<T>] = {};
  V convergence_{};
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<EighProblem> plan_per_core<kThisSet>(const EighProblem& problem, DType dtype,
                                          std::int64_t most_per_item) {
  return per_core::plan_groups<per_core::EighKernel>(problem, dtype, most_per_item);
}

}  // namespace cpu
}  // namespace matstack::detail
