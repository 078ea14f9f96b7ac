// The Schur form, by Hessenberg reduction and Francis's double-shift QR iteration.
//
// Real and complex matrices take the same steps, in their own arithmetic, until no diagonal block
// is larger than 2×2. Those blocks are then split in complex arithmetic.
#pragma once

#include "kernels/householder.h"
#include "kernels/rotation.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// The root with a real part that is not negative; of a negative number, the one above the axis.
template <class V>
MATSTACK_INLINE Complex<V> complex_sqrt(Complex<V> z) {
  const V major = sqrt(V(0.5) * (modulus(z) + abs(z.re)));
  const V minor = select(major > V(0), z.im / (major + major), V(0));
  return select(z.re < V(0), Complex<V>(abs(minor), with_sign_of(major, z.im)),
                Complex<V>(major, minor));
}

/// Of the eigenvalues of [[a, b], [c, d]], the one further from d, less d.
template <class T>
MATSTACK_INLINE Complex<RealOf<T>> further_eigenvalue_offset(T a, T bc, T d) {
  using C = Complex<RealOf<T>>;
  const T half_gap = (a - d) * RealOf<T>(0.5);
  const T discriminant = add_product(bc, half_gap, half_gap);
  const C half(real(half_gap), imag(half_gap));
  const C root = complex_sqrt(C(real(discriminant), imag(discriminant)));
  return half + select(real(conj(half) * root) < RealOf<T>(0), -root, root);
}

/// h = Hᴴ·h·H and z = z·H, for the reflector that acts from row `first`. It skips the columns of
/// `h` before `first` and the rows from `rows` on. `v` is conjugated on return.
template <class Team, class T>
MATSTACK_INLINE void reflect_both_sides(const Team& team, Strip<T> v, T tau, int first, int rows,
                                        Tile<T> h, Tile<T> z) {
  reflect(team, v, conj(tau), h.from(first, first));
  for (int i = 1; i < v.size; ++i) v[i] = conj(v[i]);
  reflect(team, v, tau, h.head(rows, h.cols).from(0, first).transposed());
  reflect(team, v, tau, z.from(0, first).transposed());
}

/// `z` may have no rows. Otherwise it gets the transformation.
template <class Team, class T>
MATSTACK_INLINE void reduce_to_hessenberg(const Team& team, Tile<T> h, Tile<T> z, Strip<T> taus,
                                          Strip<T> work) {
  const int n = h.rows;
  for (int k = 0; k + 1 < n; ++k) {
    const Strip<T> v = h.col(k).from(k + 1);
    const Reflection<T> reflection = make_reflector(team, v);
    for_each(team, v.size, [&](int i) { work[i] = conj(v[i]); });
    if (team.rank() == 0) {
      v[0] = T(reflection.beta);
      taus[k] = reflection.tau;
    }
    reflect(team, v, conj(reflection.tau), h.from(k + 1, k + 1));
    reflect(team, work.head(v.size), reflection.tau, h.from(0, k + 1).transposed());
  }
  if (z.rows > 0) expand_shifted_reflectors(team, z, h, taus);
  for_each(team, n, [&](int i) {
    for (int j = 0; j + 1 < i; ++j) h(i, j) = constant<T>(0);
  });
}

/// `h` and `z` must have a column of zeros after their last, and `h` a row too, so that every
/// reflector can have three elements.
template <class T>
class FrancisIteration {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE FrancisIteration(Tile<T> h, Tile<T> z, Strip<V> work, V norm)
      : h_(h), z_(z), open_(work), progress_(norm + norm, h.rows) {}

  /// Returns the status.
  template <class Team>
  MATSTACK_INLINE V run(const Team& team) {
    V stalled(0);
    V last_size(0);
    while (true) {
      mark_open_blocks(team);
      Shifts shifts{};
      const OpenBlock<V> block = find_block(shifts);
      const Mask active = block.exists & progress_.may_continue();
      if (!team.any_of(active)) return progress_.status();
      progress_.count(active);
      progress_.top = block.span(active).last;

      // Some matrices, such as a cyclic shift, need a jolt now and then.
      const V size = block.high * index_lane<V>(h_.rows) - block.low;
      const Mask jolt = (size == last_size) & (stalled == V(9));
      stalled = select((size == last_size) & !jolt, stalled + V(1), V(0));
      last_size = size;
      sweep(team, block, active, choose(shifts, jolt));
    }
  }

 private:
  using Mask = MaskOf<V>;

  /// The shifts are the eigenvalues of a 2×2 matrix with diagonal (a, d) and b·c = bc.
  struct Shifts {
    T a;
    T d;
    T bc;
    /// The sizes of the block's last two subdiagonal entries, summed.
    V coupling;
  };

  /// Zeroes what is negligible below the diagonal, and marks the runs of two or more that remain.
  /// An entry must be small beside its neighbours on the diagonal too: balancing can make the small
  /// eigenvalues depend on entries far below the norm. A matrix that is slow to converge is let
  /// off.
  template <class Team>
  MATSTACK_INLINE void mark_open_blocks(const Team& team) const {
    const Strip<T> below = h_.from(1, 0).diagonal();
    const V most = progress_.tolerance;
    const Mask is_slow = progress_.sweeps_left < index_lane<V>(15 * h_.rows + 100);
    const V least = select(is_slow, most, most * V(Limits<V>::eps));
    for_each(team, below.size, [&](int i) {
      const V nearby = (abs1(h_(i, i)) + abs1(h_(i + 1, i + 1))) * V(4 * Limits<V>::eps);
      below[i] = select(abs1(below[i]) > min(most, max(least, nearby)), below[i], constant<T>(0));
    });
    for_each(team, below.size, [&](int i) {
      const V before = i > 0 ? abs1(below[i - 1]) : V(0);
      open_[i] = min(abs1(below[i]), max(before, abs1(h_(i + 2, i + 1))));
    });
  }

  MATSTACK_INLINE OpenBlock<V> find_block(Shifts& shifts) const {
    return OpenBlock<V>(open_, progress_.top, V(0), [&](int i, Mask inside, V depth) {
      const Mask at_bottom = inside & (depth == V(1));
      shifts.a = select(at_bottom, h_(i, i), shifts.a);
      shifts.d = select(at_bottom, h_(i + 1, i + 1), shifts.d);
      shifts.bc = select(at_bottom, h_(i, i + 1) * h_(i + 1, i), shifts.bc);
      shifts.coupling = shifts.coupling + select(inside & (depth < V(3)), abs1(h_(i + 1, i)), V(0));
    });
  }

  /// Unless the two eigenvalues are a real matrix's conjugate pair, takes the one nearer to d
  /// twice: a spectrum that is symmetric about their midpoint would otherwise never separate.
  MATSTACK_INLINE static Shifts choose(Shifts shifts, Mask jolt) {
    const Complex<V> further = further_eigenvalue_offset(shifts.a, shifts.bc, shifts.d);
    const Mask pair = kIsComplex<T> ? V(0) > V(0) : !is_zero(further.im);
    T offset;
    if constexpr (kIsComplex<T>) {
      offset = further;
    } else {
      offset = further.re;
    }
    const T nearer =
        shifts.d - select(is_zero(offset), constant<T>(0), Divisor<T>(offset).divide(shifts.bc));
    const T displaced = shifts.d + T(V(0.75) * shifts.coupling);
    return {select(jolt, displaced, select(pair, shifts.a, nearer)),
            select(jolt, displaced, select(pair, shifts.d, nearer)),
            select(jolt, T(V(-0.4375) * shifts.coupling * shifts.coupling),
                   select(pair, shifts.bc, constant<T>(0))),
            shifts.coupling};
  }

  template <class Team>
  MATSTACK_INLINE void sweep(const Team& team, const OpenBlock<V>& block, Mask lanes,
                             const Shifts& shifts) const {
    const int n = h_.rows;
    for (int i = 0; i + 1 < n; ++i) {
      const V index = index_lane<V>(i);
      const Mask active = lanes & block.covers(index);
      if (!team.any_of(active)) continue;
      const Mask chasing = active & (index > block.low);

      // The first column of the doubly shifted block, or else the bulge. Each member has a copy.
      const T gap = h_(i, i) - shifts.a;
      T v[3] = {gap * (h_(i, i) - shifts.d) - shifts.bc + h_(i, i + 1) * h_(i + 1, i),
                h_(i + 1, i) * (gap + (h_(i + 1, i + 1) - shifts.d)),
                h_(i + 1, i) * h_(i + 2, i + 1)};
      const Strip<T> bulge = h_.col(i > 0 ? i - 1 : 0).from(i);
      MATSTACK_UNROLL
      for (int k = 0; k < 3; ++k) {
        v[k] = select(active, select(chasing, bulge[k], v[k]), constant<T>(k == 0 ? 1 : 0));
      }
      const Reflection<T> reflection = make_reflector(Solo{}, Strip<T>{v, 3, 1});
      for_each(team, 3, [&](int k) {
        bulge[k] = select(chasing, k == 0 ? T(reflection.beta) : constant<T>(0), bulge[k]);
      });
      reflect_both_sides(team, Strip<T>{v, 3, 1}, reflection.tau, i, i + 4 < n ? i + 4 : n, h_, z_);
    }
  }

  Tile<T> h_;
  Tile<T> z_;
  Strip<V> open_;
  Progress<V> progress_;
};

/// Makes `h` triangular by splitting its 2×2 blocks. If the matrix was `real`, a complex pair comes
/// out exactly conjugate, the one above the axis first, and all other values exactly real.
template <class Team, class V>
MATSTACK_INLINE void split_blocks(const Team& team, Tile<Complex<V>> h, Tile<Complex<V>> z,
                                  bool was_real) {
  using C = Complex<V>;
  for (int i = 0; i + 1 < h.rows; ++i) {
    const auto active = !is_zero(h(i + 1, i));
    if (!team.any_of(active)) continue;
    const C offset = further_eigenvalue_offset(h(i, i), h(i, i + 1) * h(i + 1, i), h(i + 1, i + 1));
    const C value = h(i + 1, i + 1) + offset;
    C vector[2] = {select(active, offset, constant<C>(1)), h(i + 1, i)};
    const C tau = make_reflector(Solo{}, Strip<C>{vector, 2, 1}).tau;
    reflect_both_sides(team, Strip<C>{vector, 2, 1}, tau, i, i + 2, h, z);
    if (was_real && team.rank() == 0) {
      const auto pair = active & (value.im > V(0));
      h(i, i) = select(pair, value, h(i, i));
      h(i + 1, i + 1) = select(pair, conj(value), h(i + 1, i + 1));
    }
    team.sync();
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
