// TiledMatrix's members.
#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <tuple>

#include "toolkit/request.h"
#include "toolkit/tiled/tiling.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;
using detail::RaggedLayout;
using Tiles = std::vector<TiledMatrix::Tile>;

void check_tile(Request& request, const Tiles& tiles, std::size_t i, const Pair& extents) {
  const std::string name = "tile " + std::to_string(i);
  const auto& [row, col, values] = tiles[i];
  const Array array = request.input(name.c_str(), values, kFloating);
  if (array.dtype != tiles[0].values.dtype()) {
    request.reject_dtype(name.c_str(), array, to_string(tiles[0].values.dtype()) + " like tile 0");
  }
  if (array.rank() != 2) request.reject_shape(name.c_str(), array, "a matrix");
  if (row < 0 || col < 0 || row > extents[0] - array.rows() || col > extents[1] - array.cols()) {
    request.reject(name + " has shape " + to_string(array.shape) + " at " +
                   to_string(Dims{row, col}) + ", expected it to lie within " +
                   to_string(Dims(extents)));
  }
}

/// Sweeps down the rows. The tiles that cross one row are disjoint so far, so a new one can meet
/// only its two neighbours among them.
void check_disjoint(const Request& request, const Tiles& tiles) {
  // Within a row, tiles end before others begin.
  std::vector<std::tuple<std::int64_t, bool, std::size_t>> edges;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    if (tiles[i].values.size() == 0) continue;
    edges.emplace_back(tiles[i].row, true, i);
    edges.emplace_back(tiles[i].row + tiles[i].values.shape()[0], false, i);
  }
  std::ranges::sort(edges);
  const auto require_apart = [&](std::size_t left, std::size_t right) {
    if (tiles[left].col + tiles[left].values.shape()[1] <= tiles[right].col) return;
    const Dims shared{std::max(tiles[left].row, tiles[right].row), tiles[right].col};
    request.reject("tiles " + std::to_string(std::min(left, right)) + " and " +
                   std::to_string(std::max(left, right)) + " overlap at " + to_string(shared));
  };
  std::map<std::int64_t, std::size_t> crossing;
  for (const auto& [row, begins, i] : edges) {
    if (!begins) {
      crossing.erase(tiles[i].col);
      continue;
    }
    const auto next = crossing.lower_bound(tiles[i].col);
    if (next != crossing.end()) require_apart(i, next->second);
    if (next != crossing.begin()) require_apart(std::prev(next)->second, i);
    crossing.emplace_hint(next, tiles[i].col, i);
  }
}

std::shared_ptr<const Tiling> tiling_of(const Request& request, const Tiles& tiles,
                                        const Pair& extents) {
  std::vector<std::int64_t> shapes;
  std::vector<Pair> corners;
  for (const auto& [row, col, values] : tiles) {
    shapes.insert(shapes.end(), values.shape().begin(), values.shape().end());
    corners.push_back({row, col});
  }
  // No kernel reads this layout's tables.
  const auto no_upload = [](auto /*values*/) { return nullptr; };
  const auto layout = RaggedLayout::of_shapes(shapes, std::ssize(tiles), 2, no_upload);
  const detail::Grouping& grouping = *layout.grouping();

  std::vector<Tiling::Stack> stacks;
  std::array<std::vector<std::int64_t>, 2> lines;
  for (const std::int64_t tile : grouping.order().on_host()) {
    const std::int64_t group = grouping.group_of(tile);
    if (layout.size_in(group) == 0) continue;
    const Dims shape = layout.shape_in(group);
    if (grouping.place_of(tile) == 0) {
      stacks.push_back({{grouping.count(group), shape[0], shape[1]},
                        layout.offset_of(tile),
                        {std::ssize(lines[0]), std::ssize(lines[1])}});
    }
    for (const int side : {0, 1}) {
      for (std::int64_t i = 0; i < shape[side]; ++i) lines[side].push_back(corners[tile][side] + i);
    }
  }
  const auto placed = [&](const std::vector<std::int64_t>& numbers) {
    const detail::Execution& execution = request.execution();
    return Tensor(View(numbers.data(), {std::ssize(numbers)}), execution.device, execution.context);
  };
  return std::make_shared<const Tiling>(Tiling{extents,
                                               std::move(corners),
                                               layout,
                                               std::move(stacks),
                                               {placed(lines[0]), placed(lines[1])}});
}

TiledMatrix checked(const Tiles& tiles, const Pair& extents, const Context& context) {
  Request request("TiledMatrix", context);
  if (extents[0] < 0 || extents[1] < 0) {
    request.reject("the shape is " + to_string(Dims(extents)) + ", expected no negative extent");
  }
  for (std::size_t i = 0; i < tiles.size(); ++i) check_tile(request, tiles, i, extents);
  check_disjoint(request, tiles);
  const auto tiling = request.naming_function([&] { return tiling_of(request, tiles, extents); });
  const DType dtype = tiles.empty() ? DType::float64 : tiles[0].values.dtype();
  const Tensor values = request.make(dtype, {tiling->layout.elements()});
  for (std::int64_t i = 0; i < std::ssize(tiles); ++i) {
    copy(tiles[i].values, tiling->tile_in(values, i), context);
  }
  return Tiling::adopt(tiling, values);
}

std::shared_ptr<const Tiling> moved(Tiling tiling, Device device, const Context& context) {
  for (Tensor& lines : tiling.lines) lines = Tensor(lines, device, context);
  return std::make_shared<const Tiling>(std::move(tiling));
}

}  // namespace

TiledMatrix::TiledMatrix(const Tiles& tiles, std::int64_t rows, std::int64_t cols,
                         const Context& context)
    : TiledMatrix(checked(tiles, {rows, cols}, context)) {}

TiledMatrix::TiledMatrix(const TiledMatrix& source, Device device, const Context& context)
    : TiledMatrix(moved(*source.tiling_, device, context), {source.values_, device, context}) {}

TiledMatrix::TiledMatrix(std::shared_ptr<const Tiling> tiling, Tensor values)
    : tiling_(std::move(tiling)), values_(std::move(values)) {}

std::int64_t TiledMatrix::rows() const { return tiling_->extents[0]; }
std::int64_t TiledMatrix::cols() const { return tiling_->extents[1]; }

Tiles TiledMatrix::tiles() const {
  Tiles tiles;
  for (const auto& [row, col] : tiling_->corners) {
    tiles.push_back({row, col, tiling_->tile_in(values_, std::ssize(tiles))});
  }
  return tiles;
}

}  // namespace matstack
