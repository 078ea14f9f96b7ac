#include <algorithm>

#include "sweep/sweep.h"

namespace matstack::test {

TEST_P(Sweep, PinvAndLstsq) {
  for_all_sizes([&](Index rows, Index cols) {
    const Matrices a = full_rank(rows, cols);
    const View placed = place(a);
    // For full rank, these two imply Penrose's four conditions.
    const Matrices inverse = pinv(placed).value();
    const Matrices projector = rows >= cols ? a * inverse : inverse * a;
    expect_close(projector.adjoint(), projector);
    expect_close(rows >= cols ? inverse * a : a * inverse, identity(std::min(rows, cols)),
                 std::max(rows, cols), [](Index /*matrix*/) { return 1.0; });

    for (const bool plain_qr : {false, true}) {
      const Matrices b = random(rows, plain_qr ? 1 : 2);
      const Lstsq result = lstsq(placed, place(b), {.full_rank = plain_qr}).value();
      expect_product(inverse, b, result.solution);
      expect_all(result.rank, std::min(rows, cols));
    }
  });
}

TEST_P(Sweep, MatrixRankAndCond) {
  for_all_sizes([&](Index rows, Index cols) {
    const Index most = std::min(rows, cols);
    const Index rank = (most + 1) / 2;
    const View deficient = place(full_rank(rows, rank) * full_rank(rank, cols));
    expect_all(matrix_rank(deficient, {.rtol = 1e-3}).value(), rank);

    const View a = place(full_rank(rows, cols));
    expect_all(matrix_rank(a).value(), most);
    const Matrices values = svdvals(a).value();
    const Matrices ratio(values.count(), 1, 1, [&](Index m, Index /*row*/, Index /*col*/) {
      return values(m, 0, 0) / values(m, most - 1, 0);
    });
    expect_close(cond(a).value(), ratio, most, [&](Index m) { return ratio.norm(m); });
  });
}

}  // namespace matstack::test
