// The team that runs a tile kernel on one large matrix: a thread, in scalars. Its overloads hand
// the longest steps to LAPACK and BLAS.
#pragma once

#include <cstdint>

#include "cpu/lapack/tile_routines.h"
#include "kernels/element.h"
#include "matstack/detail/pivoted_qr.h"
#include "matstack/detail/schur_form.h"
#include "matstack/detail/triangular_functions.h"

namespace matstack::detail::cpu::lapack {

class TileTeam : public Solo {
 public:
  TileTeam(const Grid& grid, Index matrix, const TileRoutines& routines)
      : grid_(grid), matrix_(matrix), routines_(routines) {}

  [[nodiscard]] const TileRoutines& routines() const { return routines_; }

  template <class T>
  void load(Tile<T> tile, const Operand& from) const {
    along(tile, from, [&](int i, int j, Index at) { tile(i, j) = read_element<T>(from, at); });
  }
  static void loaded() {}

  template <class T>
  void store(const Operand& to, Tile<T> tile) const {
    along(tile, to, [&](int i, int j, Index at) { write_element(to, at, tile(i, j)); });
  }
  template <class T>
  void store_upper(const Operand& to, Tile<T> tile) const {
    along(tile, to, [&](int i, int j, Index at) {
      write_element(to, at, i > j ? constant<T>(0) : tile(i, j));
    });
  }
  template <class T>
  void store_value(const Operand& to, T value) const {
    write_element(to, to.offset(grid_, matrix_), value);
  }
  template <class V>
  void store_indices(const Operand& to, VectorView<V> indices) const {
    along(indices.as_column(), to, [&](int i, int, Index at) {
      write_element(to, at, static_cast<std::int32_t>(indices[i]));
    });
  }
  template <class V>
  void store_index(const Operand& to, V index) const {
    if (to.present()) store_value(to, static_cast<std::int32_t>(index));
  }

 private:
  template <class T, class Body>
  void along(Tile<T> tile, const Operand& operand, Body body) const {
    const Index origin = operand.offset(grid_, matrix_);
    for_each(*this, tile,
             [&](int i, int j) { body(i, j, origin + element_offset(operand, i, j)); });
  }

  const Grid& grid_;
  Index matrix_;
  const TileRoutines& routines_;
};

/// The transpose of a tile with contiguous rows, which is what BLAS takes it for.
template <class T>
AnyMatrices transpose_of(Tile<T> tile) {
  return Matrices<T>{tile.data, tile.cols, tile.rows, max(tile.row_stride, tile.cols), 0};
}

template <class T>
void copy(Tile<T> from, Tile<T> to) {
  for_each(Solo{}, to, [&](int i, int j) { to(i, j) = from(i, j); });
}

/// A column-major copy in the routines' scratch.
template <class T>
Tile<T> copy_for_lapack(const TileTeam& team, Tile<T> tile) {
  const Tile<T> own{static_cast<T*>(team.routines().matrices()), tile.rows, tile.cols, 1,
                    tile.rows};
  copy(tile, own);
  return own;
}

/// `c` has contiguous rows. The factors may have contiguous columns instead.
template <class T>
void multiply_by_blocks(const TileTeam& team, Tile<T> c, Tile<T> a, Tile<T> b) {
  const auto op_of = [](Tile<T> x) { return x.col_stride == 1 ? Op::none : Op::transpose; };
  const auto stored = [](Tile<T> x) { return transpose_of(x.transposed_if(x.col_stride != 1)); };
  team.routines().gemm(op_of(b), stored(b), op_of(a), stored(a), transpose_of(c));
}

template <class T>
void subtract_row_product(const TileTeam& team, VectorView<T> y, VectorView<T> x, Tile<T> m) {
  team.routines().subtract_gemv(Op::none, transpose_of(m.head(x.size, y.size)), x.data, x.stride,
                                y.data, y.stride);
}

template <class T>
void subtract_column_product(const TileTeam& team, VectorView<T> y, Tile<T> m, VectorView<T> x) {
  team.routines().subtract_gemv(Op::transpose, transpose_of(m.head(y.size, x.size)), x.data,
                                x.stride, y.data, y.stride);
}

template <ByTriangle How, class T>
void apply_triangle(const TileTeam& team, Tile<T> u, Tile<T> w) {
  const bool by_rows = u.col_stride == 1;
  team.routines().apply_triangle_on_right(How == ByTriangle::divide, !by_rows,
                                          transpose_of(u.transposed_if(!by_rows)), transpose_of(w));
}

/// A row at a time from the last, since columns of a large tile would miss the cache.
template <class C>
RealOf<C> complete_root(const TileTeam& /*team*/, Tile<C> t, bool /*active*/) {
  RealOf<C> stuck = 0;
  for (int i = t.rows - 2; i >= 0; --i) {
    C* const row = &t(i, 0);
    for (int k = i + 1; k < t.cols; ++k) {
      const C* const later = &t(k, 0);
      const C element = row[k] = root_element(row[k], row[i] + later[k], stuck);
      for (int j = k + 1; j < t.cols; ++j) row[j] = sub_product(row[j], element, later[j]);
    }
  }
  return stuck;
}

template <class T>
NormAndStatus<RealOf<T>> find_quasi_triangle(const TileTeam& team, Tile<T> h, Tile<T> z,
                                             Tile<T> scratch, VectorView<RealOf<T>> flags) {
  const Tile<T> t = copy_for_lapack(team, h);
  const Tile<T> basis{t.data + Index{t.rows} * t.rows, t.rows, t.rows, 1, t.rows};
  const bool converged = team.routines().gees(t.rows, t.data, basis.data);
  if (!converged || has_non_finite(team, t.transposed()))
    return find_quasi_triangle(Solo{}, h, z, scratch, flags);
  copy(t, h);
  copy(basis, z);
  return {largest_magnitude(team, h), 0};
}

template <class T>
void factor_qr_pivoted(const TileTeam& team, Tile<T> a, VectorView<T> taus,
                       VectorView<RealOf<T>> order, VectorView<RealOf<T>> squares) {
  // Among NaNs, a library's search may choose any column, or none.
  if (has_non_finite(team, a)) return factor_qr_pivoted(Solo{}, a, taus, order, squares);
  const Tile<T> own = copy_for_lapack(team, a);
  team.routines().geqp3(a.rows, a.cols, own.data, taus.data);
  copy(own, a);
  for (int j = 0; j < a.cols; ++j) order[j] = static_cast<RealOf<T>>(team.routines().column(j));
}

template <class T>
void expand_reflectors(const TileTeam& team, Tile<T> q, VectorView<T> taus) {
  for_each(team, q.from(0, taus.size), [&](int i, int j) { q(i, taus.size + j) = constant<T>(0); });
  const Tile<T> own = copy_for_lapack(team, q);
  team.routines().orgqr(q.rows, q.cols, taus.size, own.data, taus.data);
  copy(own, q);
}

}  // namespace matstack::detail::cpu::lapack
