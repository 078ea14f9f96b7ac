#include <matstack/toolkit/tiled.h>

#include <random>

#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(TiledMatrices);

using Tiles = std::vector<TiledMatrix::Tile>;

constexpr DType kFloatingTypes[] = {DType::float32, DType::float64, DType::complex64,
                                    DType::complex128};

/// Its tiles touch, share rows and columns, repeat a shape and leave the last row and column bare.
struct Example {
  Example(DType dtype, Device device)
      : mask(zeros({9, 11}, {.dtype = dtype, .device = device})),
        dense(small_numbers(dtype, {9, 11}, device)),
        tiled(cut(), 9, 11) {
    dense *= mask;
  }

  Tiles cut() {
    Tiles tiles;
    for (const auto [row, col, rows, cols] : std::vector<std::array<int, 4>>{
             {0, 0, 2, 3}, {2, 1, 4, 4}, {3, 3, 0, 2}, {1, 5, 2, 3}, {7, 0, 1, 10}, {3, 7, 2, 3}}) {
      const auto part = [r = Range{row, row + rows}, c = Range{col, col + cols}](const Tensor& a) {
        return slice(slice(a, 0, r), 1, c);
      };
      assign(part(mask), 1);
      tiles.push_back({row, col, part(dense)});
    }
    return tiles;
  }

  Tensor mask;
  Tensor dense;
  TiledMatrix tiled;
};

testing::AssertionResult same(const View& found, const View& expected) {
  return holds(found, expected.shape(), values_of(expected));
}

/// About half its elements are zero, and so is its fourth row.
Tensor thinned(DType dtype, const Dims& shape, Device device) {
  Tensor a =
      where(small_numbers(DType::int32, shape, device) > 0, small_numbers(dtype, shape, device), 0);
  assign(at(a, 0, 3), 0);
  return a;
}

TEST_P(TiledMatrices, ValuesAndSums) {
  for (const DType dtype : kFloatingTypes) {
    const auto [mask, dense, tiled] = Example(dtype, device());
    EXPECT_TRUE(same(to_dense(tiled), dense));
    EXPECT_TRUE(same(to_dense(TiledMatrix(tiled.tiles(), 9, 11)), dense));
    EXPECT_TRUE(same(row_sums(TiledMatrix(tiled, Device::cpu())), sum(dense, {.axis = 1})));
    EXPECT_TRUE(same(row_sums(tiled), sum(dense, {.axis = 1})));
    EXPECT_TRUE(same(column_sums(tiled), sum(dense, {.axis = 0})));
    EXPECT_TRUE(same(to_dense(with_values(tiled, tiled.values() + 1)), dense + mask));
    const Tensor row = small_numbers(dtype, {11}, device());
    tiled.values() *= tiled_from_dense(row, tiled).values();
    EXPECT_TRUE(same(to_dense(tiled), dense * row));
  }
}

TEST_P(TiledMatrices, SumsAreInDoublePrecision) {
  const Tensor left = tensor<float>({1e9, 1}, {1, 2}), right = tensor<float>({-1e9}, {1, 1});
  EXPECT_TRUE(holds(row_sums(TiledMatrix({{0, 0, left}, {0, 2, right}}, 1, 3)), {1}, {1}));
}

TEST_P(TiledMatrices, Products) {
  for (const DType dtype : kFloatingTypes) {
    const Example example(dtype, device());
    for (const int form : {0, 1, 2, 3}) {
      SCOPED_TRACE(to_string(dtype) + ", form " + std::to_string(form));
      const TiledMatmulOptions options{.transpose = form % 2 == 1, .conjugate = form >= 2};
      View dense = options.transpose ? example.dense.transposed() : example.dense.view();
      if (options.conjugate) dense = dense.conjugated();
      const std::int64_t m = dense.shape()[0], n = dense.shape()[1];
      for (const Dims& shape : {Dims{n}, Dims{n, 5}, Dims{2, n, 3}, Dims{n, 0}}) {
        const Tensor b = small_numbers(dtype, shape, device());
        EXPECT_TRUE(
            same(matmul(example.tiled, b.conjugated(), options), matmul(dense, b.conjugated())));
      }
      for (const Dims& shape : {Dims{m}, Dims{5, m}, Dims{2, 3, m}}) {
        const Tensor a = small_numbers(dtype, shape, device());
        EXPECT_TRUE(same(matmul(a, example.tiled, options), matmul(a, dense)));
      }
      const Tensor a = thinned(dtype, {6, m}, device()), b = thinned(dtype, {n, 6}, device());
      EXPECT_TRUE(same(matmul(sparse_from_dense(a), example.tiled, options), matmul(a, dense)));
      EXPECT_TRUE(same(matmul(example.tiled, sparse_from_dense(b), options), matmul(dense, b)));
    }
  }
}

TEST_P(TiledMatrices, AProductAddedToTheTiles) {
  for (const DType dtype : kFloatingTypes) {
    const auto [mask, dense, tiled] = Example(dtype, device());
    const Tensor a = small_numbers(dtype, {5, 9}, device()), b = thinned(dtype, {5, 11}, device());
    const Tensor change = matmul(a.adjoint(), b) * mask;
    add_matmul(tiled, a.adjoint(), b);
    EXPECT_TRUE(same(to_dense(tiled), dense + change));
    add_matmul(tiled, a.adjoint(), sparse_from_dense(b));
    EXPECT_TRUE(same(to_dense(tiled), dense + 2 * change));
  }
}

TEST_P(TiledMatrices, OnlyTilesTakePart) {
  const Tensor two = tensor({2}, {1, 1}), nothing = tensor({}, {0, 2});
  const Tensor b = tensor({kNan, 3}, {2});
  EXPECT_TRUE(holds(matmul(TiledMatrix({{0, 1, two}}, 2, 2), b), {2}, {6, 0}));
  const TiledMatrix bare({{1, 0, nothing}}, 1, 2);
  EXPECT_TRUE(holds(matmul(bare, b), {1}, {0}));
  EXPECT_TRUE(holds(column_sums(bare), {2}, {0, 0}));
  EXPECT_TRUE(holds(to_dense(TiledMatrix({}, 1, 2)), {1, 2}, {0, 0}));
}

TEST(TiledMatrix, FindsExactlyTheOverlaps) {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<std::int64_t>(random() % limit); };
  int overlapping = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const Tensor counts = zeros({10, 10});
    Tiles tiles;
    for (int i = 0; i < 5; ++i) {
      const std::int64_t row = below(6), col = below(6);
      const Tensor part = slice(slice(counts, 0, {row, row + below(5)}), 1, {col, col + below(5)});
      part += 1;
      tiles.push_back({row, col, part});
    }
    if (item<double>(max(counts)) > 1) {
      ++overlapping;
      EXPECT_THROW(TiledMatrix(tiles, 10, 10), ArgumentError);
    } else {
      EXPECT_TRUE(same(to_dense(TiledMatrix(tiles, 10, 10)), counts));
    }
  }
  EXPECT_TRUE(overlapping > 100 && overlapping < 300) << overlapping;
}

TEST_P(TiledMatrices, Misuse) {
  const Tensor block = ones({2, 2}, {.device = device()}), single = cast(block, DType::float32);
  const auto making = [](const Tiles& tiles) {
    return [=] { const TiledMatrix made(tiles, 3, 4); };
  };
  expect_error<ArgumentError>(making({{1, 1, block}, {0, 2, block}}),
                              {"tiles 0 and 1 overlap at (1, 2)"});
  expect_error<ArgumentError>(making({{0, 0, block}, {2, 2, block}}),
                              {"tile 1", "(2, 2)", "within (3, 4)"});
  expect_error<ArgumentError>(making({{0, -1, block}}), {"tile 0", "(0, -1)"});
  expect_error<ArgumentError>(making({{0, 0, at(block, 0, 0)}}), {"tile 0", "a matrix"});
  expect_error<TypeError>(making({{0, 0, block}, {0, 2, single}}), {"tile 1", "float32"});
  const TiledMatrix a({{0, 0, block}}, 2, 3);
  expect_error<ArgumentError>([&] { (void)matmul(a, block); }, {"matmul: b", "3 rows"});
  expect_error<ArgumentError>(
      [&] { (void)matmul(sparse_from_dense(block), a, {.transpose = true}); },
      {"matmul: a", "3 columns"});
  expect_error<TypeError>([&] { (void)matmul(single, a); }, {"matmul: a", "float64"});
  expect_error<ArgumentError>([&] { add_matmul(a, block, block); }, {"add_matmul: b", "(2, 3)"});
  expect_error<ArgumentError>([&] { (void)with_values(a, block); }, {"values", "(4,)"});
  expect_error<ArgumentError>([&] { (void)tiled_from_dense(block, a); }, {"(2, 3)"});
}

}  // namespace
}  // namespace matstack::test
