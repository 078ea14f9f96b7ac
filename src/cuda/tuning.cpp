// The table of each measured card. It is apart from the kernels, so that tuning recompiles none.
#include "cuda/tuning.h"

#include <array>

namespace matstack::detail::cuda {
namespace {

constexpr CyclicRange kNever{all_types(65), all_types(129), all_types(0)};

// clang-format off
constexpr Tuning kH100{
    .compute_capability = 90,
    .crossovers = {{
    //   largest in warps  largest for any batch  least    largest in blocks     least resident
    //                                            batch %                        blocks
        {{40, 36, 40, 40}, {40, 36, 48, 40},        0,     {40, 36, 48, 40},     all_types(1)},  // matmul
        {{64, 48, 48, 32}, {320, 320, 256, 224},    1,     all_types(512),       {4, 2, 2, 4}},  // lu
        {all_types(0),     all_types(512),          0,     all_types(512),       {4, 2, 2, 4}},  // lu_factors
        {all_types(0),     all_types(1024),         0,     all_types(1024),      all_types(1)},  // unblocked_lu_factors
        {{64, 48, 40, 32}, {256, 256, 224, 160},    1,     all_types(512),       {2, 1, 2, 2}},  // inverse
        {all_types(0),     all_types(256),          1,     all_types(512),       all_types(2)},  // substitution
        {all_types(0),     {288, 240, 224, 176},    4,     {512, 512, 512, 400}, all_types(1)},  // cholesky
        {{44, 48, 48, 44}, {240, 208, 192, 176},    1,     all_types(512),       all_types(4)},  // qr
        {all_types(0),     {96, 52, 64, 48},      250,     {224, 208, 208, 208}, {2, 1, 1, 2}},  // eigh
        {all_types(0),     {104, 80, 80, 56},       0,     {104, 80, 80, 56},    all_types(1)},  // generalised_eigh
        {all_types(0),     all_types(96),           4,     all_types(512),       all_types(1)},  // svd
    }},
    .cyclic = {{
    //   least to 64       least to 128          largest thin
        kNever, kNever, kNever, kNever, kNever, kNever,
        {{65, 44, 40, 56}, {120, 104, 108, 129}, all_types(0)},         // cholesky
        {{61, 45, 46, 52}, {112, 116, 124, 129}, {128, 28, 28, 24}},    // qr
        {{40, 44, 43, 48}, {88, 104, 104, 129},  all_types(0)},         // eigh
        kNever,
        {{33, 39, 39, 42}, {65, 65, 65, 129},    {128, 128, 128, 32}},  // svd
    }},
    .streamed = {.busy_threads = 1024,
                 .widest_product = 4,
                 .widest_long_product = 12,
                 .most_work_unmerged = 4 << 20,
                 .most_serial_terms = 128,
                 .most_sides = 4,
                 .largest_for_any_batch = 512,
                 .order_per_matrix = 128},
    .warps = {.shared_bytes = 10 << 10,
              .shared_bytes_for_small_teams = 20 << 10,
              .shared_bytes_per_block = 16 << 10,
              .least_busy_warps = 2,
              .least_growing_team = 3,
              .least_logging_team = 4},
    .blocks = {.most_threads_per_column = 4,
               .least_waves = 8,
               .most_matrices_per_block = 4,
               .largest_with_narrow_panels = 64,
               .most_overflowing_blocks = 4,
               .largest_complex128_in_cache = 80,
               .most_eigh_bytes_in_cache = 96 << 10,
               .most_tall_bytes_per_matrix = 512 << 10},
    .tile_blocks = {.largest_expm_in_warps = {32, 21, 24, 20},
                    .largest_for_any_batch = 64,
                    .largest = 128,
                    .least_batch_beyond = 8,
                    .elements_per_thread = {16, 8, 8, 4},
                    .least_resident_with_serial_steps = 2},
    .matmul = {.least_work_for_block = 20 * 20 * 20,
               .short_batch_per_multiprocessor = 2,
               .cublas_tile = 64,
               .widest_edge = {8, 1, 16, 4},
               .largest_split = 256,
               .largest_in_squares = 192,
               .cublas_wide_tile = 96},
    .vendor = {.largest_always_batched = 128,
               .batched_getrf_size_per_matrix = 32,
               .batched_potrf_size_per_matrix = 128,
               .least_large_trsm = 64,
               .least_batch_for_large_trsm = 9,
               .batched_qr_elements_per_matrix = 8192,
               .least_matrices_per_eigh = 12,
               .most_matrices_per_eigh = 16384,
               .largest_jacobi_svd = 1024,
               .most_blocks_per_pass = 16384},
};
// clang-format on

/// A newly measured card's table joins this list.
constexpr std::array kMeasuredCards{&kH100};

constexpr bool keeps_lu_factors_from_cublas(const Tuning* tuning) {
  const Crossovers& row =
      tuning->crossovers.at(static_cast<std::size_t>(Family::unblocked_lu_factors));
  return std::ranges::all_of(
      std::array{row.largest_for_any_batch, row.largest_in_blocks}, [](ByType size) {
        return std::min({size.float32, size.float64, size.complex64, size.complex128}) >=
               kLargestBatchedLu;
      });
}
static_assert(std::ranges::all_of(kMeasuredCards, keeps_lu_factors_from_cublas));

}  // namespace

const Tuning& tuning_of(Device device) {
  const int capability = limits_of(device).compute_capability;
  for (const Tuning* tuning : kMeasuredCards) {
    if (tuning->compute_capability == capability) return *tuning;
  }
  return kH100;
}

}  // namespace matstack::detail::cuda
