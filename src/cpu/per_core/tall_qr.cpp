#include "cpu/per_core/tall_qr.h"

#include "kernels/element.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

template <class T>
int whole_vectors(int count) {
  return vector_start<T>(count + kLanes<T> - 1);
}

/// Blocks are of about one height, which includes the R that they carry.
template <class T>
int block_height(int rows, int cols) {
  // A panel should fit the nearest cache, but carrying R wastes work unless a block is far taller.
  constexpr int kPanelBytes = 20 << 10;
  constexpr int kLeastAspect = 8;
  const int carried = whole_vectors<T>(cols);
  const int panel_rows = kPanelBytes / static_cast<int>(sizeof(T)) / min(cols, ColumnQr<T>::kWidth);
  const int fresh = max(panel_rows, kLeastAspect * carried) - carried;
  const int blocks = (rows - carried + fresh / 2) / fresh;
  return blocks < 2 ? rows : carried + whole_vectors<T>((rows - carried + blocks - 1) / blocks);
}

template <class T>
void clear_exponents(VectorView<T> exponents) {
  for (int j = 0; j < exponents.size; ++j) exponents[j] = 0;
}

template <class T>
void rescale_rows(PaddedMatrix<T> matrix, RealOf<T> exponent, VectorView<RealOf<T>> own,
                  RealOf<T> weight) {
  for (int j = 0; j < matrix.rows; ++j) {
    const RealOf<T> total = exponent + weight * own[j];
    if (total != 0) rescale(matrix.row(j).tile(), total);
  }
}

struct Inspection {
  bool finite = true;
  bool needs_scaling = false;
};

/// Where row j of `reduced` is not ordinary, reads column j of `given`, and sets its exponent to
/// `choose(largest, smallest)` if it is extreme.
template <class T, class Choose>
Inspection inspect(PaddedMatrix<T> reduced, const Operand& given, VectorView<RealOf<T>> exponents,
                   Choose choose) {
  using S = RealOf<T>;
  Inspection found;
  const bool all_finite = !has_non_finite(reduced.tile());
  for (int j = 0; j < reduced.rows; ++j) {
    const S size = largest_magnitude(AllLanes{}, reduced.row(j).tile())[0];
    if (all_finite && size > 0 && !is_extreme(size)) continue;
    S largest = 0;
    S smallest = Limits<S>::infinity;
    bool finite = true;
    for (std::int64_t i = 0; i < given.rows; ++i) {
      const T entry = read_element<T>(given, element_offset(given, i, j));
      finite &= finite_probe(entry) == 0;
      largest = max(largest, abs_max(entry));
      if (!is_zero(entry)) smallest = min(smallest, abs_max(entry));
    }
    found.finite &= finite;
    // A long column has an extreme norm before it has an extreme entry.
    if (finite && largest > 0 && (is_extreme(size) || is_extreme(largest) || !all_finite)) {
      exponents[j] = choose(largest, smallest);
      found.needs_scaling |= exponents[j] != 0;
    }
  }
  return found;
}

}  // namespace

template <class T>
TallQr<T>::TallQr(int rows, int cols, int slots, int other_cols, Arena& arena)
    : rows_(rows),
      cols_(cols),
      carried_(whole_vectors<T>(cols)),
      height_(block_height<T>(rows, cols)),
      blocks_(height_ == rows ? 1 : (rows - carried_ - 1) / (height_ - carried_) + 1),
      keeps_q_(slots > 0),
      reflectors_(PaddedMatrix<T>::allocate(arena, max(1, slots * blocks_) * cols, height_)),
      overlaps_(PaddedMatrix<T>::allocate(arena, reflectors_.rows, ColumnQr<T>::kWidth)),
      r_transposed_(PaddedMatrix<T>::allocate(arena, cols, cols)),
      exponents_(arena.vector<S>(cols)),
      strip_(PaddedMatrix<T>::allocate(arena, cols, min(other_cols, kStrip))),
      others_(PaddedMatrix<T>::allocate(arena, strip_.cols, height_)),
      other_exponents_(arena.vector<S>(strip_.cols)),
      qr_(arena) {}

template <class T>
auto TallQr<T>::block(int index) const -> Block {
  if (index == 0) return {0, height_, 0};
  const int first = carried_ + index * (height_ - carried_);
  return {first, min(height_ - carried_, rows_ - first), carried_};
}

template <class T>
auto TallQr<T>::factors(int slot, int index) const -> typename ColumnQr<T>::Factors {
  const int top = keeps_q_ ? (slot * blocks_ + index) * cols_ : 0;
  const Block rows = block(index);
  return {reflectors_.from(top, 0).head(cols_, rows.offset + rows.count),
          overlaps_.row_range(top, cols_)};
}

template <class T>
void TallQr<T>::load_block(PaddedMatrix<T> columns, const BatchIndex& batch_index,
                           const Operand& from, Block rows, VectorView<S> exponents) const {
  const PaddedMatrix<T> fresh = columns.from(0, rows.offset).head(columns.rows, rows.count);
  batch_index.load(fresh, columns_of<S>(from.transposed(), rows.first, rows.count));
  rescale_rows(fresh, S{0}, exponents, S{1});
}

template <class T>
void TallQr<T>::clear_below_top(PaddedMatrix<T> columns) const {
  const int start = vector_start<T>(cols_);
  const auto kept = column_numbers<T>(start) < index_lane<Pack<S>>(cols_);
  for (int j = 0; j < columns.rows && start < carried_; ++j) {
    columns.set_vector(j, start, select(kept, columns.vector(j, start), constant<Packed<T>>(0)));
  }
  clear(columns.from(0, carried_));
}

template <class T>
bool TallQr<T>::factor(const BatchIndex& batch_index, const Operand& a, int slot) const {
  const auto reduce = [&] {
    clear(r_transposed_);
    for (int index = 0; index < blocks_; ++index) {
      const auto own = factors(slot, index);
      if (index > 0) copy(own.columns.head(cols_, cols_), r_transposed_);
      load_block(own.columns, batch_index, a, block(index), exponents_);
      qr_.factor(own, r_transposed_);
    }
  };
  clear_exponents(exponents_);
  reduce();
  const Inspection found = inspect(r_transposed_, batch_index.matrix<S>(a), exponents_,
                                   [](S largest, S) { return Normaliser<S>(largest).exponent(); });
  if (found.needs_scaling) reduce();
  return found.finite;
}

template <class T>
void TallQr<T>::write_r(PaddedMatrix<T> r) const {
  rescale_rows(r_transposed_, S{0}, exponents_, S{-1});
  transpose(r, r_transposed_);
}

template <class T>
RealOf<T> TallQr<T>::write_scaled_r(PaddedMatrix<T> r) const {
  // These are exponents, since the norm of a column may be more than the type can hold.
  S most = -Limits<S>::infinity;
  S least = Limits<S>::infinity;
  for (int j = 0; j < cols_; ++j) {
    const S size = largest_magnitude(AllLanes{}, r_transposed_.row(j).tile())[0];
    if (size == 0) continue;
    most = max(most, exponent_of(size) - exponents_[j]);
    least = min(least, exponent_of(size) - exponents_[j]);
  }
  const S largest = power_of_two(clamp_exponent(most));
  S exponent = 0;
  if (least <= most && is_extreme(largest)) {
    exponent = min(centring_exponent(largest, power_of_two(clamp_exponent(least))),
                   kMostSafeExponent<S> - most);
  }
  rescale_rows(r_transposed_, exponent, exponents_, S{-1});
  transpose(r, r_transposed_);
  return exponent;
}

template <class T>
void TallQr<T>::load_identity(int first, int count) const {
  clear_exponents(other_exponents_);
  clear(strip(count));
  for (int j = 0; j < count; ++j) strip_.set(first + j, j, constant<T>(1));
}

template <class T>
void TallQr<T>::load_strip(PaddedMatrix<T> from) const {
  clear_exponents(other_exponents_);
  copy(strip(from.cols), from);
}

template <class T>
bool TallQr<T>::load_strip(const BatchIndex& batch_index, const Operand& b, bool project) const {
  const int count = extent(b.cols);
  const PaddedMatrix<T> top = others_.head(count, cols_);
  const auto reduce = [&] {
    if (!project) return load_block(top, batch_index, b, {0, cols_, 0}, other_exponents_);
    for (int index = 0; index < blocks_; ++index) {
      const auto own = factors(0, index);
      const PaddedMatrix<T> columns = others_.head(count, own.columns.cols);
      load_block(columns, batch_index, b, block(index), other_exponents_);
      qr_.apply_adjoint(own, columns);
      clear_below_top(top);
    }
  };
  clear_exponents(other_exponents_);
  reduce();
  const Inspection found =
      inspect(top, batch_index.matrix<S>(b), other_exponents_, [](S largest, S smallest) {
        // The sums down a column need more room than elimination does.
        constexpr S kMostExponent = kMostSafeExponent<S> - 16;
        return min(centring_exponent(largest, smallest), kMostExponent - exponent_of(largest));
      });
  if (found.needs_scaling) reduce();
  transpose(strip(count), top);
  return found.finite;
}

template <class T>
void TallQr<T>::store_strip(const BatchIndex& batch_index, const Operand& x, S exponent,
                            int status) const {
  const PaddedMatrix<T> top = others_.head(extent(x.cols), cols_);
  transpose(top, strip(top.rows));
  rescale_rows(top, exponent, other_exponents_, S{-1});
  batch_index.store(x.transposed(), top, status);
}

template <class T>
void TallQr<T>::expand_strip(const BatchIndex& batch_index, const Operand& x,
                             const Expansion& how) const {
  const int count = extent(x.cols);
  transpose(others_.head(count, cols_), strip(count));
  for (int index = blocks_ - 1; index >= 0; --index) {
    const auto own = factors(how.slot, index);
    const Block rows = block(index);
    const PaddedMatrix<T> columns = others_.head(count, own.columns.cols);
    clear_below_top(columns);
    // A block's Q keeps a triangle at the top triangular, since the R that it carried was.
    qr_.apply(own, columns, how.reach);
    const PaddedMatrix<T> fresh = columns.from(0, rows.offset);
    rescale_rows(fresh, how.exponent, other_exponents_, S{-1});
    batch_index.store(columns_of<S>(x.transposed(), rows.first, rows.count), fresh, how.status);
  }
}

#define MATSTACK_INSTANTIATE(T) template class TallQr<T>;
MATSTACK_FOR_EACH_ELEMENT(MATSTACK_INSTANTIATE)

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
