// The limits come from `scripts/time_acceleration.py --everything`, against OpenBLAS and MKL, and
// for a GPU from docs/performance.md. Each lies where the gain is about 1.3, which leaves room for
// other machines. All are within the sizes of our own kernels.
#include "gains.h"

#include <algorithm>
#include <atomic>

namespace matstack::python::accelerate {
namespace {

constinit std::atomic<bool> takes_everything{false};

/// Above this side, a loop over single matrices is no longer mostly the cost of its calls.
constexpr std::int64_t kLargestSmall = 32;

/// The products of counts that overflow an integer are still in order.
double times(std::int64_t first, std::int64_t second, std::int64_t third = 1) {
  return static_cast<double>(first) * static_cast<double>(second) * static_cast<double>(third);
}

/// A call has a fixed cost, and each member saves the library's own for a matrix, and some more for
/// each unit of its work. All three are in those units.
Verdict repays(const Workload& workload, double work, double member_cost, double call_cost) {
  const double saved = static_cast<double>(workload.members) * (work + member_cost);
  return saved >= call_cost ? Verdict::taken : Verdict::few;
}

Verdict if_at_least(const Workload& workload, std::int64_t members) {
  return workload.members >= members ? Verdict::taken : Verdict::few;
}

Verdict judge_product(Library library, const Workload& workload) {
  const double work = times(workload.rows, workload.cols, workload.sides);
  if (workload.routine == Routine::einsum) {
    // NumPy's einsum has no BLAS, so it is slow at any size.
    const bool is_ours = std::min({workload.rows, workload.cols, workload.sides}) < 24
                             ? work <= 0x1p20
                             : std::max({workload.rows, workload.cols, workload.sides}) <= 160;
    return is_ours ? repays(workload, work, 32, 0x1p15) : Verdict::size;
  }
  const bool is_torch = library == Library::torch;
  if (workload.rows == 1 && workload.sides == 1) {
    return work > 8 ? Verdict::size : if_at_least(workload, 2048);
  }
  if (workload.cols == 1) {
    // The libraries' own loops are already quick at the smallest outer products.
    return work < 16 || work > 0x1p14 ? Verdict::size : repays(workload, work, 32, 0x1p15);
  }
  if (workload.rows == 1 || workload.sides == 1) {
    // NumPy has BLAS's products with a vector, which soon reach the speed of memory.
    if (work > (is_torch ? 4096 : 256)) return Verdict::size;
    return is_torch ? repays(workload, work, 32, 0x1p15) : if_at_least(workload, 192);
  }
  if (work > 0x1p18) return Verdict::size;
  return is_torch ? repays(workload, work, 512, 0x1.8p17) : repays(workload, work, 1024, 0x1p16);
}

/// BLAS packs its factors, which a narrow product does not repay. It gives a larger one to threads.
Verdict judge_lone_product(Library library, const Workload& workload) {
  const std::int64_t narrowest = std::min({workload.rows, workload.cols, workload.sides});
  const double work = times(workload.rows, workload.cols, workload.sides);
  const bool is_double = workload.dtype == DType::float64 || workload.dtype == DType::complex128;
  const bool wins = library == Library::numpy && is_double && narrowest >= 4 && narrowest <= 16 &&
                    work >= 0x1p16 && work <= 0x1p19;
  return wins ? Verdict::taken : Verdict::size;
}

/// In elements of the matrices, beside which a member costs the library 48.
double cost_of_a_call(Library library, Routine routine) {
  // Our side of a call from SciPy is Python code, but SciPy spends long on each member of most.
  const bool is_scipy = library == Library::scipy;
  switch (routine) {
    case Routine::inv:
      return is_scipy ? 512 : 2048;
    case Routine::solve:
      return is_scipy ? 512 : 4096;
    case Routine::lu_factor:
      return is_scipy ? 512 : 6144;
    case Routine::det:
    case Routine::slogdet:
    case Routine::cholesky:
      return is_scipy ? 16384 : 4096;
    case Routine::qr:
      return is_scipy ? 2048 : 768;
    default:
      return is_scipy ? 384 : 768;
  }
}

Verdict judge_factorisation(Library library, const Workload& workload) {
  constexpr double kMemberCost = 48;
  constexpr std::int64_t kLeastMembers = 8;
  const auto [shorter, longer] = std::minmax(workload.rows, workload.cols);
  const double work = times(shorter, longer);
  if (longer > 512 || (longer > 128 && work > 9216) || workload.sides > 1024) return Verdict::size;
  const bool is_native = library == Library::numpy || library == Library::torch;
  switch (workload.routine) {
    case Routine::lu_solve:
    case Routine::cholesky_solve:
    case Routine::solve_triangular:
      // SciPy loops over these in Python.
      if (library == Library::scipy) return if_at_least(workload, kLeastMembers);
      // With many right-hand sides, JAX's BLAS is as quick from here on.
      if (library == Library::jax && shorter >= 64 && workload.sides > 8) return Verdict::size;
      if (workload.members < 2 * kLeastMembers) return Verdict::few;
      return repays(workload, times(shorter, workload.sides), kMemberCost, 4096);
    case Routine::solve:
    case Routine::inv:
    case Routine::cholesky:
      // From here on, one matrix fills a core's vectors by itself.
      if (shorter >= 64 && workload.sides <= 128 && is_native) return Verdict::taken;
      break;
    case Routine::lu_factor:
      // An oblong matrix has a lane to itself, and the lanes must be full.
      if (shorter < longer && workload.members < 2 * kLeastMembers) return Verdict::few;
      break;
    case Routine::expm:
      // Larger ones spend their time in products, which BLAS does as well.
      if (shorter > 48) return Verdict::size;
      break;
    default:
      break;
  }
  if (workload.members < kLeastMembers) return Verdict::few;
  return repays(workload, work, kMemberCost, cost_of_a_call(library, workload.routine));
}

Verdict judge_on_gpu(const Workload& workload) {
  const std::int64_t longer = std::max(workload.rows, workload.cols);
  const auto within = [&](std::int64_t side, std::int64_t members) {
    return longer > side || workload.sides > 256 ? Verdict::size : if_at_least(workload, members);
  };
  switch (workload.routine) {
    case Routine::matmul: {
      // cuBLAS takes 2 to 5 ns for the smallest product, and reaches the speed of memory by 32×32.
      const double elements = times(workload.rows, workload.cols) +
                              times(workload.cols + workload.rows, workload.sides);
      const double bytes = elements * static_cast<double>(size_of(workload.dtype));
      const auto [least, most] = std::minmax({workload.rows, workload.cols, workload.sides});
      const bool wins = bytes <= 8192 && (most <= kLargestSmall || least <= 4);
      return wins ? if_at_least(workload, 4096) : Verdict::size;
    }
    case Routine::lu_solve:
    case Routine::cholesky_solve:
    case Routine::solve_triangular:
      return within(64, 256);
    case Routine::qr:
    case Routine::svd:
    case Routine::svdvals:
    case Routine::pinv:
      // Above 32×32, PyTorch and JAX take these one matrix at a time.
      return within(256, longer > kLargestSmall ? 8 : 32);
    case Routine::eigh:
    case Routine::eigvalsh:
      return within(128, 64);
    case Routine::eig:
    case Routine::eigvals:
      return within(32, 4);
    case Routine::lstsq:
    case Routine::expm:
      return within(32, 64);
    default:
      return within(128, 16);
  }
}

}  // namespace

Verdict judge(Library library, const Workload& workload) {
  if (workload.members == 0 || workload.rows == 0 || workload.cols == 0) return Verdict::few;
  if (takes_everything.load(std::memory_order_relaxed)) return Verdict::taken;
  const bool is_lone = workload.members == 1;
  if (is_lone && std::max({workload.rows, workload.cols, workload.sides}) <= kLargestSmall) {
    return Verdict::lone;
  }
  Verdict verdict = Verdict::size;
  if (workload.on_gpu) {
    verdict = judge_on_gpu(workload);
  } else if (workload.routine != Routine::matmul && workload.routine != Routine::einsum) {
    verdict = judge_factorisation(library, workload);
  } else {
    verdict = is_lone ? judge_lone_product(library, workload) : judge_product(library, workload);
  }
  return is_lone && verdict == Verdict::few ? Verdict::size : verdict;
}

void take_everything(bool everything) { takes_everything = everything; }

}  // namespace matstack::python::accelerate
