// What the steps of kernels/from_svd.h need in order to run on padded matrices: a team, the factors
// of an SVD, and overloads of the tile algorithms that they call.
#pragma once

#include <cassert>

#include "cpu/per_core/products.h"
#include "cpu/per_core/svd.h"
#include "kernels/element.h"
#include "matstack/detail/svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// A padded matrix or its transpose, in the place of a Tile. A result is never a transpose.
template <class T>
struct PaddedView {
  explicit PaddedView(PaddedMatrix<T> matrix, bool transpose = false)
      : stored(matrix),
        is_transposed(transpose),
        rows(transpose ? matrix.cols : matrix.rows),
        cols(transpose ? matrix.rows : matrix.cols) {}

  [[nodiscard]] PaddedView transposed() const { return PaddedView(stored, !is_transposed); }
  [[nodiscard]] StridedView<T> strided() const {
    return is_transposed ? stored.strided().transposed() : stored.strided();
  }
  T operator()(int i, int j) const { return strided()(i, j); }
  void set(int i, int j, T value) const {
    stored.set(is_transposed ? j : i, is_transposed ? i : j, value);
  }

  PaddedMatrix<T> stored;
  bool is_transposed;
  int rows;
  int cols;
};

template <class T>
PaddedView<T> lay_out_like(PaddedView<T> /*factor*/, int rows, int cols, Arena& arena) {
  return PaddedView<T>(PaddedMatrix<T>::allocate(arena, rows, cols));
}

/// The team that finishes the matrix in one lane of a group.
template <class T>
struct Core : Solo {
  using S = RealOf<T>;

  void load(Tile<S> to, const Operand& from) const {
    const std::int64_t start = batch_index.offset(from);
    for_each(*this, to, [&](int i, int j) {
      to(i, j) = read_element<S>(from, start + element_offset(from, i, j));
    });
  }
  void store(const Operand& to, PaddedView<T> from) const { batch_index.store(to, from.stored); }
  void store_value(const Operand& to, S value) const {
    write_element(to, batch_index.offset(to), value);
  }
  void store_index(const Operand& to, S index) const {
    batch_index.store_integer(to, static_cast<int>(index));
  }

  BatchIndex batch_index;
  int lane;
  /// It must hold the right factor of any product, and the result of a Hermitian one.
  PaddedMatrix<T> scratch;
};

/// An SvdGroup that has iterated, in the place of an Svd.
template <class T>
class LaneSvd {
 public:
  using S = RealOf<T>;

  explicit LaneSvd(const SvdGroup<T>& group)
      : u(group.u()), vh(group.vh_transposed(), /*transpose=*/true), group_(group) {}

  [[nodiscard]] VectorView<S> values() const {
    const PaddedMatrix<S> row = group_.values();
    return {row.data, row.cols, 1};
  }

  /// All that remains is to sort the lane's values, and to form its vectors.
  SvdOutcome<S> decompose_scaled(const Core<T>& core) const {
    const int lane = core.lane;
    group_.finish(lane);
    return {group_.exponent(lane), static_cast<S>(group_.status(lane)), group_.orientation(lane)};
  }

  PaddedView<T> u;
  PaddedView<T> vh;

 private:
  const SvdGroup<T>& group_;
};

/// c = a·diag(weight)·b.
template <class T, class Weight>
void multiply_weighted(const Core<T>& core, PaddedMatrix<T> c, StridedView<T> a, Weight weight,
                       PaddedView<T> b) {
  assert(b.rows <= core.scratch.rows && b.cols <= core.scratch.cols);
  const PaddedMatrix<T> right = core.scratch.head(b.rows, b.cols);
  if (b.is_transposed) transpose(right, b.stored);
  const PaddedMatrix<T> from = b.is_transposed ? right : b.stored;
  right.generate([&](int i, int j) { return from.vector(i, j) * Pack<RealOf<T>>(-weight(i)); });
  clear(c);
  subtract_product(c, a, right);
}

template <class T>
void multiply(const Core<T>& core, PaddedView<T> c, PaddedView<T> a, PaddedView<T> b) {
  const auto one = [](int) { return RealOf<T>{1}; };
  multiply_weighted(core, c.stored, a.strided(), one, b);
}

template <class T, class Weight>
void multiply_hermitian(const Core<T>& core, PaddedView<T> c, PaddedView<T> a, Weight weight) {
  assert(c.rows <= core.scratch.rows);
  multiply_weighted(core, c.stored, a.strided().transposed().conjugated(), weight, a);
  mirror_upper(c.stored, core.scratch.head(c.rows, c.cols));
}

template <class T>
void blank_if_failed(const Core<T>& /*core*/, PaddedView<T> result, RealOf<T> status) {
  if (status != 0) result.stored.generate([](int, int) { return not_a_number<Packed<T>>(); });
}

template <class T>
void finish_result(const Core<T>& core, PaddedView<T> result, RealOf<T> exponent,
                   RealOf<T> status) {
  rescale(result.stored.tile(), exponent);
  blank_if_failed(core, result, status);
}

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
