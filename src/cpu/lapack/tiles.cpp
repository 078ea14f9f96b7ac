// Runs tile kernels on matrices that are too large or too few for packs.
#include <algorithm>

#include "core/visit.h"
#include "cpu/lapack/tile_team.h"
#include "cpu/lapack/vendor.h"
#include "cpu/vendor_route.h"
#include "kernels/problems.h"

namespace matstack::detail::cpu {
namespace {

using lapack::Index;
using lapack::TileWorkspace;

TileWorkspace for_schur(Index n) { return {2 * n * n, n}; }

TileWorkspace workspace_of(const SchurProblem& p) { return for_schur(p.a.rows); }
TileWorkspace workspace_of(const SchurFunctionProblem& p) { return for_schur(p.a.rows); }
TileWorkspace workspace_of(const SylvesterProblem& p) {
  return for_schur(std::max(p.a.rows, p.b.rows));
}
TileWorkspace workspace_of(const PivotedQrProblem& p) {
  const Index cols = std::max(p.a.cols, p.q.cols);
  return {p.a.rows * cols, cols};
}
template <class Problem>
TileWorkspace workspace_of(const Problem& /*problem*/) {
  return {};
}

template <class Kernel, class Problem>
void run_kernel(const Launch& launch, const Problem& problem) {
  // With no capacity, every tile goes to the overflow, whose size is counted in 64 bits.
  constexpr int kCapacity = 1;
  Arena sizes(nullptr, kCapacity, nullptr);
  const Kernel measured(problem, sizes);
  lapack::Vendor::for_each_chunk(launch, [&](lapack::Vendor& vendor) {
    Arena arena(vendor.allocate<char>(sizes.bytes_used()).data, kCapacity,
                vendor.allocate<char>(sizes.overflow_used()).data);
    const lapack::TileRoutines routines(vendor, workspace_of(problem));
    if (!vendor.account(4 * footprint(problem).work, 1, 1, 1)) return;
    Kernel(problem, arena).run(lapack::TileTeam(launch.grid, vendor.first(), routines), problem);
  });
}

}  // namespace

template <class Problem>
void run_on_large_tiles(const Launch& launch, const Problem& problem) {
  if constexpr (Traits<Problem>::kRoutes.tiles_at_any_size) {
    visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
      run_kernel<KernelOf<Problem, T>>(launch, problem);
    });
  }
}

#define MATSTACK_INSTANTIATE(family, Problem) \
  template void run_on_large_tiles(const Launch&, const Problem&);
MATSTACK_FOR_EACH_PROBLEM(MATSTACK_INSTANTIATE)

}  // namespace matstack::detail::cpu
