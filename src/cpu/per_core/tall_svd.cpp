// The SVD and the rank of a tall matrix, from the SVD of its R (Chan, 1982).
#include "cpu/per_core/cutoff.h"
#include "cpu/per_core/driver.h"
#include "cpu/per_core/svd.h"
#include "cpu/per_core/tall_qr.h"
#include "kernels/svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

template <class T>
struct TallSvd {
  using S = RealOf<T>;

  TallSvd(const Operand& a, bool with_vectors, int group, Arena& arena)
      : qr(extent(a.rows), extent(a.cols), with_vectors ? group : 0,
           with_vectors ? extent(a.cols) : 0, arena),
        svd(extent(a.cols), extent(a.cols), with_vectors ? extent(a.cols) : 0, group, arena) {}

  void reduce(const BatchIndex& batch_index, const Operand& a, int lane) {
    qr.factor(batch_index, a, lane);
    exponents[lane] = qr.write_scaled_r(svd.input(lane));
    svd.reduce(lane);
    exponents[lane] += svd.exponent(lane);
  }

  TallQr<T> qr;
  SvdGroup<T> svd;
  /// Each lane's singular values are multiplied by 2^exponent.
  S exponents[kLanes<T>] = {};
};

template <class T>
class TallSvdKernel {
 public:
  TallSvdKernel(const SvdProblem& problem, int group, Arena& arena)
      : tall_(problem.a, problem.u.present(), group, arena) {}

  void reduce(const BatchIndex& batch_index, const SvdProblem& problem, int lane) {
    tall_.reduce(batch_index, problem.a, lane);
  }
  void iterate(int count) { tall_.svd.iterate(count); }

  void finish(const BatchIndex& batch_index, const SvdProblem& problem, int lane) const {
    const SvdGroup<T>& svd = tall_.svd;
    const int status = svd.status(lane);
    svd.finish(lane);
    rescale(svd.values().tile(), -tall_.exponents[lane]);
    batch_index.store(problem.s.transposed(), svd.values(), status);
    batch_index.store_integer(problem.status, status);
    if (!problem.u.present()) return;
    batch_index.store(problem.vh.transposed(), svd.vh_transposed(), status);
    TallQr<T>::for_each_strip(svd.u().cols, [&](int first, int count) {
      tall_.qr.load_strip(svd.u().from(0, first).head(svd.u().rows, count));
      tall_.qr.expand_strip(batch_index, columns_of<RealOf<T>>(problem.u, first, count),
                            {.slot = lane, .status = status});
    });
  }

 private:
  TallSvd<T> tall_;
};

/// In groups of one, it keeps the values of a broadcast matrix for each of its tolerances.
template <class T>
class TallRankKernel {
 public:
  using S = RealOf<T>;

  TallRankKernel(const RankProblem& problem, int group, Arena& arena)
      : tall_(problem.a, /*with_vectors=*/false, group, arena), alone_(group == 1) {}

  void reduce(const BatchIndex& batch_index, const RankProblem& problem, int lane) {
    known_ = alone_ && started_ && batch_index.repeats(problem.a);
    started_ = true;
    if (!known_) tall_.reduce(batch_index, problem.a, lane);
  }
  void iterate(int count) {
    if (!known_) tall_.svd.iterate(count);
  }

  void finish(const BatchIndex& batch_index, const RankProblem& problem, int lane) const {
    if (!known_) tall_.svd.finish(lane);
    const PaddedMatrix<S> s = tall_.svd.values();
    const int status = tall_.svd.status(lane);
    const int rank = rank_of(s, relative_cutoff<S>(batch_index, problem.cutoff));
    batch_index.store_integer(problem.rank, status == 0 ? rank : -1);
    batch_index.store_integer(problem.status, status);
    if (!problem.cond.present()) return;
    const S least = s(0, s.cols - 1);
    const S ratio = least == 0 ? Limits<S>::infinity : s(0, 0) / least;
    batch_index.element<S>(problem.cond, 0) = status == 0 ? ratio : Limits<S>::nan;
  }

 private:
  TallSvd<T> tall_;
  bool alone_;
  bool started_ = false;
  bool known_ = false;
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<SvdProblem> plan_oblong<kThisSet>(const SvdProblem& problem, DType dtype,
                                       std::int64_t most_per_item) {
  // Each matrix of a group keeps its Q, which for a long one costs more than the lanes save.
  constexpr std::int64_t kMostKeptElements = 1 << 18;
  const std::int64_t most_kept = kMostKeptElements / (problem.a.rows * problem.a.cols) + 1;
  if (problem.u.present() && most_kept < most_per_item) most_per_item = most_kept;
  return per_core::plan_groups<per_core::TallSvdKernel>(problem, dtype, most_per_item);
}

template <>
Plan<RankProblem> plan_oblong<kThisSet>(const RankProblem& problem, DType dtype,
                                        std::int64_t most_per_item) {
  return per_core::plan_groups<per_core::TallRankKernel>(problem, dtype, most_per_item);
}

}  // namespace cpu
}  // namespace matstack::detail
