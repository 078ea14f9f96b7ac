// Every norm but Frobenius's is an extreme sum down the columns of some matrix.
#pragma once

#include "matstack/linalg.h"

namespace matstack::detail {

struct NormSums {
  /// Whether that matrix is the column of singular values.
  bool of_singular_values;
  bool transposes;
  bool least;
};

constexpr NormSums sums_for(MatrixNorm ord) {
  const bool extreme_value = ord == MatrixNorm::two || ord == MatrixNorm::minus_two;
  return {.of_singular_values = extreme_value || ord == MatrixNorm::nuclear,
          .transposes =
              extreme_value || ord == MatrixNorm::infinity || ord == MatrixNorm::minus_infinity,
          .least = ord == MatrixNorm::minus_one || ord == MatrixNorm::minus_two ||
                   ord == MatrixNorm::minus_infinity};
}

}  // namespace matstack::detail
