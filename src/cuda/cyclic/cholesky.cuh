// Cholesky's factor in a block's registers, right-looking and a column at a time. There are as many
// groups as a stripe has rows, so a thread needs only the stripes from each slot's own down.
#pragma once

#include "cuda/cyclic/member.cuh"
#include "cuda/stored_triangle.cuh"
#include "cuda/tuning.h"
#include "kernels/cholesky.h"

namespace matstack::detail::cuda {

template <class T>
class CyclicCholeskyKernel {
 public:
  using Problem = CholeskyProblem;
  using V = RealOf<T>;
  static constexpr int kMostThreads = most_cyclic_cholesky_threads(sizeof(T));

  static CyclicShape shape_for(const Problem& problem) {
    const CyclicShape least = cyclic_shape(problem.a.rows, 1, kStripes);
    return {least.lanes, least.stripe_height()};
  }

  MATSTACK_INLINE CyclicCholeskyKernel(const Problem& problem, CyclicShape shape, Arena& arena)
      : shape_(shape),
        diagonal_(arena.vector<V>(extent(problem.a.rows))),
        failure_(arena.vector<int>(1).data),
        count_(shape.padded(diagonal_.size) / shape.groups),
        panels_(arena.vector<T>(start_of(count_), sizeof(Packet<T>)).data) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const int width = shape_.groups;
#pragma unroll 1
    for (int p = 0; p < count_; ++p) {
      team.load_part(panel(p), problem.a, p * width, p * width,
                     [](int i, int j) { return j <= i; });
    }
    if (team.rank() == 0) *failure_ = 0;
    team.loaded();
    for (int i = team.rank(); i < diagonal_.size; i += team.size()) {
      diagonal_[i] = real(panel(i / width)(i % width, i % width));
    }
    const V exponent = half_exponent(safe_exponent(team, diagonal_.as_column()));
    rescale_panels(team, exponent + exponent);

    // What lies above the diagonal or past the last row never reaches the rest.
    const CyclicMember<T> member(shape_);
    T entries[kStripes][kPlaces];
#pragma unroll
    for (int slot = 0; slot < kStripes; ++slot) {
#pragma unroll
      for (int stripe = slot; stripe < kStripes; ++stripe) {
        if (slot >= first_slot()) member.read(column(slot, member.group()), stripe, entries[slot]);
      }
    }
    eliminate<0>(team, member, entries);

    int status = *failure_;
    // Anything not finite makes some pivot fail, so only then is it worth looking for.
    if (status != 0 && has_non_finite_input(team, problem.a)) status = kStatusNonFinite;
    rescale_panels(team, -exponent);
#pragma unroll 1
    for (int p = 0; p < count_; ++p) {
      const Tile<T> l = panel(p);
      const int top = p * width;
      team.store_part(problem.factor, 0, top, l.head(diagonal_.size, l.cols), [&](int i, int j) {
        return status != 0 ? not_a_number<T>() : i - top >= j ? l(i - top, j) : constant<T>(0);
      });
    }
    team.store_index(problem.status, status);
  }

 private:
  static constexpr int kPlaces = kStripes * kRowsPerStripe;

  /// Panel p is the columns of one slot, from the diagonal down. It is a striped_tile().
  [[nodiscard]] MATSTACK_INLINE int pitch_of(int p) const {
    return (count_ - p) * shape_.groups + Packet<T>::kSize;
  }
  [[nodiscard]] MATSTACK_INLINE int start_of(int p) const {
    return shape_.groups * (p * pitch_of(0) - shape_.groups * (p * (p - 1) / 2));
  }
  [[nodiscard]] __device__ Tile<T> panel(int p) const {
    const int rows = diagonal_.size - p * shape_.groups;
    return {panels_ + start_of(p), rows, ::min(rows, shape_.groups), 1, pitch_of(p)};
  }

  /// A matrix of fewer panels takes the last slots and stripes.
  [[nodiscard]] __device__ int first_slot() const { return kStripes - count_; }
  /// Where a column would start if it had all stripes.
  [[nodiscard]] __device__ T* column(int slot, int group) const {
    return &panel(slot - first_slot())(-slot * shape_.groups, group);
  }

  __device__ __forceinline__ void rescale_panels(const BlockTeam& team, V exponent) const {
    if (is_zero(exponent)) return;
#pragma unroll 1
    for (int p = 0; p < count_; ++p) rescale(team, panel(p), exponent);
  }

  __device__ __forceinline__ static bool has_non_finite_input(const BlockTeam& team,
                                                              const Operand& a) {
    const StoredTriangle<T> lower{own_matrix<T>(team, a), Pivots::real_parts};
    return is_nan(lower.fold(
        team, V(0), [](T x) { return finite_probe(x); }, [](V x, V y) { return x + y; }));
  }

  /// The columns of this slot and the later ones.
  template <int Slot>
  __device__ __forceinline__ void eliminate(const BlockTeam& team, const CyclicMember<T>& member,
                                            T (&entries)[kStripes][kPlaces]) const {
    const int width = shape_.groups;
    const int steps = Slot >= first_slot() ? panel(Slot - first_slot()).cols : 0;
#pragma unroll 1
    for (int k = 0; k < steps; ++k) {
      T* const finished = column(Slot, k);
      if (member.warp() == member.warp_of(k))
        finish_column<Slot>(member, entries[Slot], k, finished);
      team.sync();
      T row[kStripes];
#pragma unroll
      for (int slot = Slot; slot < kStripes; ++slot) {
        row[slot] = conj(finished[slot * width + member.group()]);
      }
      T factors[kPlaces];
#pragma unroll
      for (int stripe = Slot; stripe < kStripes; ++stripe) {
        member.read(finished, stripe, factors);
#pragma unroll
        for (int at = 0; at < (stripe - Slot + 1) * kRowsPerStripe; ++at) {
          const int slot = Slot + at / kRowsPerStripe;
          const int place = stripe * kRowsPerStripe + at % kRowsPerStripe;
          entries[slot][place] = sub_product(entries[slot][place], factors[place], row[slot]);
        }
      }
    }
    if constexpr (Slot + 1 < kStripes) eliminate<Slot + 1>(team, member, entries);
  }

  /// By the warp that holds the slot's k-th column.
  template <int Slot>
  __device__ __forceinline__ void finish_column(const CyclicMember<T>& member, T (&own)[kPlaces],
                                                int k, T* to) const {
    constexpr int kTop = Slot * kRowsPerStripe;
    // nvcc would turn a test for equality into an index, and send the matrix to local memory.
    V square(0);
#pragma unroll
    for (int i = 0; i < kRowsPerStripe; ++i) {
      square = select(member.place_of(k) >= i, real(own[kTop + i]), square);
    }
    square = member.from_lane(square, member.lane_of(k));
    if (member.group() != k) return;
    const bool usable = square > V(0) && square < V(Limits<V>::infinity);
    const V root = detail::sqrt(usable ? square : V(1));
    const V scale = reciprocal(root);
#pragma unroll
    for (int place = kTop; place < kPlaces; ++place) own[place] = own[place] * scale;
#pragma unroll
    for (int stripe = Slot; stripe < kStripes; ++stripe) member.write(to, stripe, own);
    if (member.lane() != member.lane_of(k)) return;
    to[Slot * shape_.groups + k] = T(root);
    if (!usable && *failure_ == 0) *failure_ = (Slot - first_slot()) * shape_.groups + k + 1;
  }

  CyclicShape shape_;
  VectorView<V> diagonal_;
  int* failure_;
  int count_;
  T* panels_;
};

}  // namespace matstack::detail::cuda
