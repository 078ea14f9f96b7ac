// Banded matrices, and their storage.
#pragma once

#include "support/matrices.h"

namespace matstack::test {

inline Matrices banded(const Matrices& a, Index below, Index above) {
  return {a.count(), a.rows(), a.cols(), [&](Index m, Index i, Index j) {
            return i - j <= below && j - i <= above ? a(m, i, j) : Scalar(0);
          }};
}

/// As solve_banded() takes them.
inline Matrices bands_of(const Matrices& a, Index below, Index above) {
  return {a.count(), below + above + 1, a.cols(), [&](Index m, Index row, Index j) {
            const Index i = j + row - above;
            return i >= 0 && i < a.rows() ? a(m, i, j) : Scalar(0);
          }};
}

/// As columns. `depth` is -1, 0 or 1, for the diagonal above, the main one or the one below.
inline Matrices diagonal_of(const Matrices& a, Index depth) {
  return {a.count(), a.rows() - depth * depth, 1, [&](Index m, Index k, Index) {
            return a(m, k + (depth > 0 ? 1 : 0), k + (depth < 0 ? 1 : 0));
          }};
}

}  // namespace matstack::test
