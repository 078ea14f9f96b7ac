// Small products, as cuBLAS's gemmStridedBatched, but with part of a warp for each matrix and both
// factors whole in shared memory.
#include <limits>
#include <optional>

#include "cuda/route.cuh"
#include "cuda/streamed/launchers.h"
#include "kernels/arena.h"
#include "kernels/matmul.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const MatmulProblem& problem);

namespace {

/// Each thread sums a square of up to this side in registers.
constexpr int kGreatestSide = 4;

__host__ __device__ int threads_across(std::int64_t size, int side = kGreatestSide) {
  return (extent(size) - 1) / side + 1;
}

/// The size of team that leaves the fewest threads idle, and the largest of those.
int fullest_team(const Operand& product) {
  const int across = threads_across(product.cols);
  const auto cost = [&](int size) {
    return ((threads_across(product.rows) - 1) / (size / across) + 1) * size;
  };
  int best = kWarpSize;
  for (int size = kWarpSize / 2; size >= across; size /= 2) {
    if (cost(size) < cost(best)) best = size;
  }
  return best;
}

/// The team spans the product's columns and steps down its rows. Finished rows overwrite those of
/// `a`, which saves a third of the shared memory.
template <class T, int Side>
class TiledMatmulKernel {
 public:
  using Problem = MatmulProblem;

  MATSTACK_INLINE TiledMatmulKernel(const Problem& problem, Arena& arena)
      : rows_(arena.tile<T>(extent(problem.a.rows),
                            max(extent(problem.a.cols), extent(problem.b.cols)))),
        b_(arena.tile<T>(extent(problem.b.rows), extent(problem.b.cols))) {}

  __device__ __forceinline__ void run(const WarpTeam<>& team, const Problem& problem) const {
    const Tile<T> a = rows_.head(rows_.rows, b_.rows);
    const Tile<T> product = rows_.head(rows_.rows, b_.cols);
    team.load(a, problem.a);
    team.load(b_, problem.b);
    team.loaded();

    // Neighbouring threads take neighbouring rows and columns, which lie in different banks.
    const int across = threads_across(b_.cols, Side);
    const SmallDivisor by_row(across);
    const int down = by_row.quotient(team.size());
    const int own_row = by_row.quotient(team.rank());
    const int own_col = team.rank() - own_row * across;
    for (int top = 0; top < a.rows; top += down * Side) {
      int rows[Side];
      int cols[Side];
      T sums[Side][Side];
      for_square([&](int i, int j) {
        rows[i] = top + own_row + i * down;
        cols[j] = own_col + j * across;
        sums[i][j] = constant<T>(0);
      });
#pragma unroll 4
      for (int k = 0; k < b_.rows; ++k) {
        for_square([&](int i, int j) {
          sums[i][j] = add_product(sums[i][j], a(min(rows[i], a.rows - 1), k),
                                   b_(k, min(cols[j], b_.cols - 1)));
        });
      }
      team.sync();
      for_square([&](int i, int j) {
        if (own_row < down && rows[i] < product.rows && cols[j] < product.cols)
          product(rows[i], cols[j]) = sums[i][j];
      });
    }
    team.store(problem.product, product);
  }

 private:
  MATSTACK_INLINE static int max(int x, int y) { return x > y ? x : y; }
  MATSTACK_INLINE static int min(int x, int y) { return x < y ? x : y; }

  template <class Body>
  __device__ __forceinline__ static void for_square(Body body) {
#pragma unroll
    for (int i = 0; i < Side; ++i) {
#pragma unroll
      for (int j = 0; j < Side; ++j) body(i, j);
    }
  }

  Tile<T> rows_;
  Tile<T> b_;
};

/// A long sum's operands ask for a larger team than its product does. Smaller squares then give all
/// of the team work.
template <class T, int Side = kGreatestSide>
bool launch_products(const Launch& launch, const MatmulProblem& problem) {
  using Kernel = TiledMatmulKernel<T, Side>;
  const Operand& product = problem.product;
  const int size = team_size_for<Kernel>(launch, problem, fullest_team(product));
  if constexpr (Side > 1) {
    if (threads_across(product.rows, Side / 2) * threads_across(product.cols, Side / 2) <= size) {
      return launch_products<T, Side / 2>(launch, problem);
    }
  }
  return launch_teams<T, Kernel>(launch, problem, size);
}

/// The rows of all the matrices of `a` as one matrix, if they share `b` and are evenly spaced.
std::optional<MatmulProblem> merge_rows(const Grid& grid, MatmulProblem problem) {
  if (grid.rank > 1 || grid.count == 1 || problem.b.step(0) != 0) return std::nullopt;
  for (Operand* operand : {&problem.a, &problem.product}) {
    if (operand->rows == 1) operand->row_stride = operand->step(0);
    if (operand->step(0) != operand->rows * operand->row_stride) return std::nullopt;
    operand->rows *= grid.count;
  }
  if (problem.a.rows > std::numeric_limits<int>::max()) return std::nullopt;
  return problem;
}

/// A stack times a shared matrix is one large product. That pays unless the shared matrix is the
/// smaller part of what each member reads.
bool try_as_one_product(const Launch& launch, const MatmulProblem& problem) {
  const std::optional<MatmulProblem> merged = merge_rows(launch.grid, problem);
  if (!merged) return false;
  const Launch one{launch.execution, launch.dtype, {}};
  if (footprint(problem).small) {
    return 2 * problem.a.rows < problem.b.cols && stream_product(one, *merged, /*merged=*/true);
  }
  if (!is_worth_merging(launch, problem) && stream_product(launch, problem, /*merged=*/false)) {
    return true;
  }
  run(one, *merged);
  return true;
}

}  // namespace

template <>
void run(const Launch& launch, const MatmulProblem& problem) {
  if (try_as_one_product(launch, problem) || try_as_one_product(launch, transposed(problem)))
    return;
  if (stream_product(launch, problem, /*merged=*/false)) return;
  if (is_few_products(launch, problem) && run_blocked(launch, problem)) return;
  const auto in_warps = [&]<class T>(std::type_identity<T>) {
    // A small product is never long both ways.
    const bool too_wide = threads_across(problem.b.cols) > kWarpSize;
    return launch_products<T>(launch, too_wide ? transposed(problem) : problem);
  };
  route(launch, problem, in_warps, suits_warps(Family::matmul, launch, problem.a, problem.b));
}

}  // namespace matstack::detail::cuda
