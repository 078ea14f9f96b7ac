#include "cpu/per_core/rotations.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// One matrix's part of a sweep.
template <class S>
struct Run {
  const S* shears;
  int first;
  int last;

  /// Drops the identities at either end, which only served other lanes.
  MATSTACK_INLINE void trim() {
    const auto is_identity = [](const S* pair) { return pair[0] == 0 && pair[1] == 0; };
    while (first < last && is_identity(shears + 2 * (last - first - 1))) --last;
    for (; first < last && is_identity(shears); ++first) shears += 2;
  }

  [[nodiscard]] MATSTACK_INLINE Run from(int row) const {
    const int start = min(max(first, row), last);
    return {shears + 2 * (start - first), start, last};
  }
};

template <int Vectors, class S>
MATSTACK_INLINE void rotate_strip(PaddedMatrix<S> strip, Run<S> run) {
  using V = Pack<S>;
  V carried[Vectors];
  MATSTACK_UNROLL
  for (int v = 0; v < Vectors; ++v) carried[v] = strip.vector(run.first, v * kLanes<S>);
  strip = strip.from(run.first, 0);
  for (int i = run.first; i < run.last; ++i, run.shears += 2, strip.data += strip.pitch) {
    const V up(run.shears[0]);
    const V down(run.shears[1]);
    MATSTACK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const V next = strip.vector(1, v * kLanes<S>);
      strip.set_vector(0, v * kLanes<S>, carried[v] + next * up);
      carried[v] = next - carried[v] * down;
    }
  }
  MATSTACK_UNROLL
  for (int v = 0; v < Vectors; ++v) strip.set_vector(0, v * kLanes<S>, carried[v]);
}

}  // namespace

template <class S>
void SortOrder<S>::find(VectorView<V> values, Order order) const {
  const V sign(order == Order::ascending ? 1 : -1);
  for (int i = 0; i < values.size; ++i) {
    const V own = sign * values[i];
    V place = index_lane<V>(i);
    for (int j = 0; j < i; ++j) place = place - select(sign * values[j] > own, V(1), V(0));
    for (int j = i + 1; j < values.size; ++j) {
      place = place + select(sign * values[j] < own, V(1), V(0));
    }
    places_[i] = place;
  }
}

template <class S>
void SortOrder<S>::sort(VectorView<V> values, int lane) const {
  clear_padding(sorted_);
  for (int i = 0; i < values.size; ++i) {
    sorted_.set(0, place(i, lane), without_negative_zero(values[i][lane]));
  }
}

template <class S>
void RotationAccumulator<S>::start(int count) {
  count_ = count;
  earlier_sweeps_ = 0;
  for (int i = 0; i < scales_.size; ++i) scales_[i] = V(1);
  for (int lane = 0; lane < count; ++lane) set_identity(rows_[lane]);
}

template <class S>
void RotationAccumulator<S>::rotate(VectorView<Rotation<V>> rotations, Sweep sweep) {
  if (sorted_.rows == 0) return;
  const int scalars = 2 * (sweep.last - sweep.first);
  if (sweep_count_ == kMostSweeps || scalars_saved_ + scalars > saved_.cols) flush();

  V carried = scales_[sweep.first];
  V least(1);
  for (int i = sweep.first; i < sweep.last; ++i) {
    const auto [c, s] = rotations[i];
    const V next = scales_[i + 1];
    next_scales_[i] = c * carried;
    shears_[2 * i] = s * (next / next_scales_[i]);
    shears_[2 * i + 1] = s * (carried / (c * next));
    carried = c * next;
    least = min(least, min(abs(next_scales_[i]), abs(carried)));
  }
  next_scales_[sweep.last] = carried;

  transpose_scalars(saved_.at(0, scalars_saved_), saved_.pitch,
                    reinterpret_cast<const S*>(&shears_[2 * sweep.first]), kLanes<S>, scalars,
                    count_);
  // This leaves a multiplier room for a tiny sine.
  constexpr S kLeastScale = kPowerOfTwo<S, -Limits<S>::max_exponent / 2>;
  const auto in_range = least > V(kLeastScale);
  for (int lane = 0; lane < count_; ++lane) {
    if (!(least[lane] > kLeastScale)) rotate_plainly(lane, rotations, sweep);
  }
  for (int i = sweep.first; i <= sweep.last; ++i) {
    scales_[i] = select(in_range, next_scales_[i], V(1));
  }
  sweeps_[sweep_count_++] = sweep;
  scalars_saved_ += scalars;
}

template <class S>
void RotationAccumulator<S>::finish() {
  flush();
  for (int lane = 0; lane < count_; ++lane) apply_scales(lane);
}

template <class S>
void RotationAccumulator<S>::flush() {
  for (int lane = 0; lane < count_; ++lane) {
    apply_saved(lane);
    applied_[lane] = 0;
  }
  earlier_sweeps_ += sweep_count_;
  sweep_count_ = scalars_saved_ = 0;
}

template <class S>
void RotationAccumulator<S>::apply_saved(int lane) {
  Run<S> runs[kMostSweeps];
  const S* shears = saved_.at(lane, 0);
  const int first = applied_[lane];
  for (int k = 0; k < sweep_count_; ++k) {
    runs[k] = {shears, sweeps_[k].first, sweeps_[k].last};
    if (k >= first) runs[k].trim();
    shears += 2 * (sweeps_[k].last - sweeps_[k].first);
  }
  const PaddedMatrix<S> rows = rows_[lane];
  for_each_vectors<S, 4>(0, rows.cols, [&]<int Vectors>(int j, Width<Vectors>) {
    // The vectors start as the identity, and each sweep fills just one more diagonal above it.
    for (int k = first; k < sweep_count_; ++k) {
      rotate_strip<Vectors>(rows.from(0, j), runs[k].from(j - 1 - earlier_sweeps_ - k));
    }
  });
}

template <class S>
void RotationAccumulator<S>::apply_scales(int lane) const {
  const PaddedMatrix<S> rows = rows_[lane];
  for (int i = 0; i < rows.rows; ++i) {
    const PaddedMatrix<S> row = rows.row(i);
    const V scale(scales_[i][lane]);
    row.generate([&](int, int j) { return row.vector(0, j) * scale; });
    scales_[i].native[lane] = 1;
  }
}

template <class S>
void RotationAccumulator<S>::rotate_plainly(int lane, VectorView<Rotation<V>> rotations,
                                            Sweep sweep) {
  apply_saved(lane);
  applied_[lane] = sweep_count_ + 1;
  apply_scales(lane);
  const PaddedMatrix<S> rows = rows_[lane];
  for (int i = sweep.first; i < sweep.last; ++i) {
    const V c(rotations[i].c[lane]);
    const V s(rotations[i].s[lane]);
    for (int j = 0; j < rows.cols; j += kLanes<S>) {
      const V upper = rows.vector(i, j);
      const V lower = rows.vector(i + 1, j);
      rows.set_vector(i, j, upper * c + lower * s);
      rows.set_vector(i + 1, j, lower * c - upper * s);
    }
  }
}

template <class S>
void RotationAccumulator<S>::negate(int lane, int vector) const {
  const PaddedMatrix<S> row = rows_[lane].row(vector);
  row.generate([&](int, int j) { return -row.vector(0, j); });
}

template <class S>
PaddedMatrix<S> RotationAccumulator<S>::sort(const SortOrder<S>& sort_order, int lane) const {
  const PaddedMatrix<S> rows = rows_[lane];
  for (int i = 0; i < rows.rows; ++i) {
    sorted_.row(sort_order.place(i, lane)).generate([&](int, int j) {
      return without_negative_zero(rows.vector(i, j));
    });
  }
  return sorted_;
}

template class SortOrder<float>;
template class SortOrder<double>;
template class RotationAccumulator<float>;
template class RotationAccumulator<double>;

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
