#include "cpu/per_core/rotations.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// One matrix's part of a sweep.
template <class S>
struct Run {
  const S* rotations;
  int first;
  int last;

  /// Drops the identities at either end, which only served other lanes.
  MATSTACK_INLINE void trim() {
    const auto is_identity = [](const S* pair) { return pair[0] == 1 && pair[1] == 0; };
    while (first < last && is_identity(rotations + 2 * (last - first - 1))) --last;
    for (; first < last && is_identity(rotations); ++first) rotations += 2;
  }
};

template <int Vectors, class S>
MATSTACK_INLINE void rotate_strip(PaddedMatrix<S> strip, Run<S> run) {
  using V = Pack<S>;
  V carried[Vectors];
  MATSTACK_UNROLL
  for (int v = 0; v < Vectors; ++v) carried[v] = strip.vector(run.first, v * kLanes<S>);
  strip = strip.from(run.first, 0);
  for (int i = run.first; i < run.last; ++i, run.rotations += 2, strip.data += strip.pitch) {
    const V c(run.rotations[0]);
    const V s(run.rotations[1]);
    MATSTACK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const V next = strip.vector(1, v * kLanes<S>);
      strip.set_vector(0, v * kLanes<S>, carried[v] * c + next * s);
      carried[v] = next * c - carried[v] * s;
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
  for (int lane = 0; lane < count; ++lane) set_identity(rows_[lane]);
}

template <class S>
void RotationAccumulator<S>::rotate(VectorView<Rotation<V>> rotations, Sweep sweep) {
  if (sorted_.rows == 0) return;
  const int scalars = 2 * (sweep.last - sweep.first);
  if (sweep_count_ == kMostSweeps || scalars_saved_ + scalars > saved_.cols) flush();
  transpose_scalars(saved_.at(0, scalars_saved_), saved_.pitch,
                    reinterpret_cast<const S*>(&rotations[sweep.first]), kLanes<S>, scalars,
                    count_);
  sweeps_[sweep_count_++] = sweep;
  scalars_saved_ += scalars;
}

template <class S>
void RotationAccumulator<S>::flush() {
  for (int lane = 0; lane < count_; ++lane) {
    Run<S> runs[kMostSweeps];
    const S* rotations = saved_.at(lane, 0);
    for (int k = 0; k < sweep_count_; ++k) {
      runs[k] = {rotations, sweeps_[k].first, sweeps_[k].last};
      runs[k].trim();
      rotations += 2 * (sweeps_[k].last - sweeps_[k].first);
    }
    const PaddedMatrix<S> rows = rows_[lane];
    for_each_vectors<S, 4>(0, rows.cols, [&]<int Vectors>(int j, Width<Vectors>) {
      for (int k = 0; k < sweep_count_; ++k) rotate_strip<Vectors>(rows.from(0, j), runs[k]);
    });
  }
  sweep_count_ = scalars_saved_ = 0;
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
