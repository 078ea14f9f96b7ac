// How a block's threads are arranged over a matrix that they hold in registers.
#pragma once

namespace matstack::detail::cuda {

/// A thread holds this many stripes of rows, and this many rows of each.
inline constexpr int kStripes = 4;
inline constexpr int kRowsPerStripe = 4;

/// A group is `lanes` threads of one warp, and holds whole columns, so a sum down a column needs
/// only shuffles. Column j belongs to group j % groups, so all stay busy as elimination moves on.
struct CyclicShape {
  /// A power of two from 4 to 32.
  int lanes;
  /// They fill whole warps.
  int groups;

  [[nodiscard]] constexpr int threads() const { return lanes * groups; }
  [[nodiscard]] constexpr int stripe_height() const { return kRowsPerStripe * lanes; }
  [[nodiscard]] constexpr int most_rows() const { return kStripes * stripe_height(); }
  /// Rounded up to whole stripes.
  [[nodiscard]] constexpr int padded(int rows) const {
    return (rows + stripe_height() - 1) & -stripe_height();
  }
};

/// The fewest threads that hold a matrix, with `slots` columns in each. It has no lanes if the
/// matrix is too tall.
constexpr CyclicShape cyclic_shape(long long rows, long long cols, int slots) {
  constexpr int kWarp = 32;
  constexpr int kMostColumns = 1024;
  for (int lanes = 4; lanes <= kWarp && cols <= kMostColumns; lanes *= 2) {
    const int per_warp = kWarp / lanes;
    const int warps = static_cast<int>(cols - 1) / (slots * per_warp) + 1;
    if (const CyclicShape shape{lanes, warps * per_warp}; rows <= shape.most_rows()) return shape;
  }
  return {};
}

}  // namespace matstack::detail::cuda
