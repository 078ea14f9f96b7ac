// The threads that share one matrix in <matstack/device.h>, and their scratch.
#pragma once

#include "matstack/device/matrix.h"
// That header must come first, to name the namespace of these.
#include "matstack/detail/group_teams.h"
#include "matstack/detail/products.h"
#include "matstack/detail/rotation.h"

namespace matstack::device {

/// `Size` adjacent threads of a warp, the first of them a multiple of `Size` into it. They must all
/// make a call together, and other groups need not. Group<1> is one thread, on the host too.
template <int Size>
struct Group {
  static_assert(Size > 0 && Size <= 32 && (Size & (Size - 1)) == 0,
                "a group has 1, 2, 4, 8, 16 or 32 threads");

  /// This thread's place in the group.
  [[nodiscard]] MATSTACK_INLINE static int rank() { return detail::GroupTeam<Size>::rank(); }
  /// Waits for the group, and lets each thread see what the others have written.
  MATSTACK_INLINE static void sync() { detail::GroupTeam<Size>::sync(); }
};

/// Scratch for any one call on a matrix of this shape, with `Sides` right-hand sides. A group's
/// threads must all see the same one, best in shared memory.
template <class T, int Rows, int Cols = Rows, int Sides = 1>
class Workspace {
  static constexpr int kShorter = Rows < Cols ? Rows : Cols;
  static constexpr int kLonger = Rows + Cols - kShorter;

  template <int, class, int, int, int>
  friend class detail::WorkspaceTiles;

  // An odd pitch spreads a column over the banks of shared memory.
  T main_[kLonger][(kShorter + Sides) | 1];
  T squares_[2][kShorter][kShorter | 1];
  T sides_[kShorter][Sides];
  T vectors_[3][kShorter];
  Real<T> reals_[3][kShorter];
  detail::Rotation<Real<T>> rotations_[2][kShorter];
};

/// As Matrix::load().
template <int Size, class T, int Rows, int Cols, class U>
MATSTACK_INLINE void load(Group<Size> /*group*/, Matrix<T, Rows, Cols>& matrix, const U* from,
                          long long row_stride = Cols, long long col_stride = 1) {
  detail::for_each(detail::GroupTeam<Size>{}, Rows * Cols, [&](int at) {
    const int i = at / Cols;
    const int j = at % Cols;
    matrix(i, j) = detail::read_as<T>(from[i * row_stride + j * col_stride]);
  });
}

template <int Size, class T, int Rows, int Cols, class U>
MATSTACK_INLINE void store(Group<Size> /*group*/, const Matrix<T, Rows, Cols>& matrix, U* to,
                           long long row_stride = Cols, long long col_stride = 1) {
  detail::for_each(detail::GroupTeam<Size>{}, Rows * Cols, [&](int at) {
    const int i = at / Cols;
    const int j = at % Cols;
    detail::write_as(to[i * row_stride + j * col_stride], matrix(i, j));
  });
}

/// How a product takes a factor.
enum class Op { none, adjoint };
/// What a product does to its result: `assign`, `add` or `subtract`.
using Update = detail::Update;

/// c = a·b, with either factor's adjoint in its place. `c` must be neither `a` nor `b`.
template <Op OpA = Op::none, Op OpB = Op::none, Update How = Update::assign, int Size, class T,
          int RowsA, int ColsA, int RowsB, int ColsB, int Rows, int Cols>
MATSTACK_INLINE void matmul(Group<Size> /*group*/, const Matrix<T, RowsA, ColsA>& a,
                            const Matrix<T, RowsB, ColsB>& b, Matrix<T, Rows, Cols>& c) {
  using detail::Conjugate;
  constexpr bool kLeft = OpA == Op::adjoint;
  constexpr bool kRight = OpB == Op::adjoint;
  static_assert((kLeft ? ColsA : RowsA) == Rows && (kRight ? RowsB : ColsB) == Cols &&
                    (kLeft ? RowsA : ColsA) == (kRight ? ColsB : RowsB),
                "matmul: the shapes of a, b and c do not fit");
  constexpr Conjugate kOnlyOne = kLeft ? Conjugate::left : Conjugate::right;
  constexpr Conjugate kAlike = kLeft ? Conjugate::both : Conjugate::neither;
  const detail::Tile<T> left = detail::tile_of(a.elements);
  const detail::Tile<T> right = detail::tile_of(b.elements);
  detail::multiply<How, kLeft == kRight ? kAlike : kOnlyOne>(
      detail::GroupTeam<Size>{}, detail::tile_of(c.elements), kLeft ? left.transposed() : left,
      kRight ? right.transposed() : right);
}

}  // namespace matstack::device
