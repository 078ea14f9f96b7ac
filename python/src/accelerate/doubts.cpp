#include "doubts.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>
#include <optional>

#include "core/scratch.h"
#include "determinants.h"
#include "matstack/config.h"
#include "members.h"

namespace matstack::python::accelerate {
namespace {

using detail::Scratch;

template <class Real>
constexpr Real kEpsilon = std::numeric_limits<Real>::epsilon();
/// A reciprocal condition below this is near to singular. It is about eps^(2/3), which leaves room
/// for rounding and for a poor estimate.
template <class Real>
constexpr Real kNear = sizeof(Real) == sizeof(float) ? Real(0x1p-16) : Real(0x1p-36);

/// A part of a task that stays in cache, and all of whose arrays have the whole batch's axes. Each
/// test is written so that NaN fails it.
template <class Real>
class Chunk {
 public:
  Chunk(Task& task, const Context& context)
      : task_(task),
        context_(context),
        batch_(task.inputs[0].batch_shape()),
        is_doubtful_(detail::element_count(batch_)) {}

  /// Gives the doubtful members.
  std::vector<std::int64_t> run() {
    switch (task_.routine) {
      case Routine::solve:
        solve();
        break;
      case Routine::inv:
      case Routine::pinv:
        invert();
        break;
      case Routine::det:
      case Routine::slogdet:
        find_determinants();
        break;
      case Routine::lu_factor:
        factor_lu(task_);
        break;
      case Routine::cholesky:
        factor_cholesky();
        break;
      case Routine::lstsq:
        fit();
        break;
      case Routine::svdvals:
        find_singular_values();
        break;
      case Routine::eig:
        find_eigenvectors();
        break;
      case Routine::expm:
        exponentiate();
        break;
      default:
        compute(task_);
    }
    std::vector<std::int64_t> doubtful;
    for (std::int64_t i = 0; i < std::ssize(is_doubtful_); ++i) {
      if (is_doubtful_[i] != 0) doubtful.push_back(i);
    }
    return doubtful;
  }

 private:
  [[nodiscard]] Members<Real> members(const Array& array) const { return {array, batch_.size()}; }

  [[nodiscard]] Scratch scratch(DType dtype, const Dims& core) const {
    return {dtype, detail::concatenate(batch_, core), {Device::cpu(), context_}};
  }

  template <class Test>
  void doubt_unless(const Test& is_sound) {
    const std::int64_t count = std::ssize(is_doubtful_);
    for (std::int64_t i = 0; i < count; ++i) is_doubtful_[i] |= static_cast<int>(!is_sound(i));
  }

  /// Runs a task, and doubts the members that fail.
  void compute(Task& task) {
    std::vector<std::int32_t> own(task.status.data == nullptr ? is_doubtful_.size() : 0);
    if (!own.empty())
      task.status = Array::contiguous(own.data(), DType::int32, batch_, Device::cpu());
    const auto* const status = static_cast<const std::int32_t*>(task.status.data);
    if (accelerate::run(task, context_)) doubt_unless([=](auto i) { return status[i] == 0; });
    if (!own.empty()) task.status = {};
  }

  static bool is_well_conditioned(Real squared_norm, Real squared_norm_of_inverse) {
    return squared_norm * squared_norm_of_inverse * (kNear<Real> * kNear<Real>) < 1;
  }

  void invert() {
    compute(task_);
    const Members<Real> a = members(task_.inputs[0]), x = members(task_.results[0]);
    doubt_unless([&](auto i) { return is_well_conditioned(a.squared_norm(i), x.squared_norm(i)); });
  }

  /// A singular system can have a modest solution. So one more right-hand side is solved for, with
  /// no pattern to it, and the size of its solution estimates that of the inverse.
  void solve() {
    const Array &a = task_.inputs[0], &b = task_.inputs[1];
    const std::int64_t n = b.rows();
    // It joins the others only where copying them costs less than a second factorisation.
    const bool joins = n > 4 && 4 * b.cols() < n;
    const std::int64_t others = joins ? b.cols() : 0;
    const detail::Execution execution{Device::cpu(), context_};
    const Scratch sides(b.dtype, joins ? detail::concatenate(batch_, {n, others + 1}) : Dims{n, 1},
                        execution);
    const Scratch solutions = scratch(b.dtype, {n, others + 1});
    Task probed{
        Routine::solve, {a, sides.array()}, {solutions.array()}, task_.options, task_.status};
    write_probe(Members<Real>(sides.array(), sides.array().rank() - 2));
    if (joins) {
      copy_columns(members(b), members(sides.array()), others);
      probed.inputs[1].conjugate = b.conjugate;
      compute(probed);
      copy_columns(members(solutions.array()), members(task_.results[0]), others);
    } else {
      compute(probed);
      accelerate::run(task_, context_);
    }
    const Members<Real> matrices = members(a);
    const Members<Real> estimate = members(solutions.array().columns(others, 1));
    doubt_unless([&](auto i) {
      return is_well_conditioned(matrices.squared_norm(i), estimate.squared_norm(i));
    });
  }

  /// Into the last column. No simple combination of these numbers, such as 1, -2, 1, is near zero.
  static void write_probe(const Members<Real>& sides) {
    for (std::int64_t row = 0; row < sides.rows(); ++row) {
      const auto value = static_cast<Real>(std::sin(static_cast<double>((row + 1) * (row + 2))));
      for (std::int64_t i = 0; i < sides.count(); ++i) {
        Real* const element = sides.at(i, row, sides.cols() - 1);
        element[sides.parts() - 1] = 0;
        element[0] = value + std::copysign(Real(0.5), value);
      }
    }
  }

  static void copy_columns(const Members<Real>& from, const Members<Real>& to, std::int64_t cols) {
    const auto copy = [&]<int Parts> {
      for (std::int64_t i = 0; i < from.count(); ++i) {
        for (std::int64_t col = 0; col < cols; ++col) {
          for (std::int64_t row = 0; row < from.rows(); ++row) {
            std::copy_n(from.at(i, row, col), Parts, to.at(i, row, col));
          }
        }
      }
    };
    if (from.parts() == 1) return copy.template operator()<1>();
    copy.template operator()<2>();
  }

  /// A pivot is what is left of an element once multiples of those above it, by at most 1, are
  /// taken off. So it may be all rounding if it is tiny beside them.
  void factor_lu(Task& task) {
    compute(task);
    const Members<Real> lu = members(task.results[0]);
    const std::int64_t pivots = std::min(lu.rows(), lu.cols());
    doubt_unless([&](auto i) {
      bool is_sound = true;
      for (std::int64_t k = 0; k < pivots; ++k) {
        Real column = 0;
        for (std::int64_t row = 0; row <= k; ++row) column += lu.size_at(i, row, k);
        is_sound &= lu.size_at(i, k, k) > kNear<Real> * column;
      }
      return is_sound;
    });
  }

  void find_determinants() {
    const Array& a = task_.inputs[0];
    const std::size_t own = task_.routine == Routine::det ? 1 : 2;
    Task factoring{Routine::lu_factor, {a}, {task_.results.begin() + own, task_.results.end()}};
    std::optional<Scratch> lu, pivots;
    if (factoring.results.empty()) {
      const detail::Execution execution{Device::cpu(), context_};
      lu.emplace(a.dtype, a.shape, execution);
      pivots.emplace(DType::int32, leading(a.shape, a.rank() - 1), execution);
      factoring.results = {lu->array(), pivots->array()};
    }
    factor_lu(factoring);

    const Members<Real> factors = members(factoring.results[0]);
    const Members<std::int32_t> swaps(factoring.results[1], batch_.size());
    const Members<Real> first = members(task_.results[0]), last = members(task_.results[own - 1]);
    doubt_unless([&](auto i) {
      const ScaledProduct product = determinant_of(factors, swaps, i);
      const std::complex<double> number =
          own == 1 ? product.value() : product.fraction / product.magnitude_of_fraction();
      first.at(i, 0, 0)[first.parts() - 1] = static_cast<Real>(number.imag());
      first.at(i, 0, 0)[0] = static_cast<Real>(number.real());
      if (own == 2) *last.at(i, 0, 0) = static_cast<Real>(product.logarithm());
      return !task_.options.doubts_range || std::isnormal(first.size_at(i, 0, 0));
    });
  }

  /// A pivot's rounding error is at most about n·eps of the element that it came from.
  void factor_cholesky() {
    compute(task_);
    const Members<Real> a = members(task_.inputs[0]), factor = members(task_.results[0]);
    const Real margin = 16 * static_cast<Real>(a.rows()) * kEpsilon<Real>;
    doubt_unless([&](auto i) {
      bool is_sound = true;
      for (std::int64_t k = 0; k < a.rows(); ++k) {
        const Real root = *factor.at(i, k, k);
        is_sound &= root * root > margin * *a.at(i, k, k);
      }
      return is_sound;
    });
  }

  /// LAPACK's drivers each judge the rank in their own way, and agree only far from the cutoff.
  void fit() {
    constexpr double kMargin = 32;
    task_.options.rtol = std::max<double>(kMargin * task_.options.rtol.value_or(0), kNear<Real>);
    task_.options.full_rank = false;
    compute(task_);
    const Members<std::int32_t> rank(task_.results[1], batch_.size());
    const std::int64_t full = std::min(task_.inputs[0].rows(), task_.inputs[0].cols());
    doubt_unless([&](auto i) { return *rank.at(i, 0, 0) == full; });
  }

  /// Our iteration may round a tiny value to zero, which makes a condition number infinite.
  void find_singular_values() {
    compute(task_);
    const Members<Real> values = members(task_.results[0]);
    doubt_unless([&](auto i) {
      return *values.at(i, 0, values.cols() - 1) > 0 || *values.at(i, 0, 0) == 0;
    });
  }

  /// LAPACK turns a complex vector so that its largest component is real.
  void find_eigenvectors() {
    compute(task_);
    const Members<Real> vectors = members(task_.results[1]);
    for (std::int64_t i = 0; i < vectors.count(); ++i) {
      for (std::int64_t col = 0; col < vectors.cols(); ++col) turn(vectors, i, col);
    }
  }

  static void turn(const Members<Real>& vectors, std::int64_t i, std::int64_t col) {
    std::int64_t largest = 0;
    Real most = 0;
    for (std::int64_t row = 0; row < vectors.rows(); ++row) {
      const Real squared = vectors.squared_at(i, row, col);
      largest = squared > most ? row : largest;
      most = std::max(most, squared);
    }
    Real* const pivot = vectors.at(i, largest, col);
    if (pivot[1] == 0) return;
    const Real cosine = pivot[0] / std::sqrt(most), sine = pivot[1] / std::sqrt(most);
    for (std::int64_t row = 0; row < vectors.rows(); ++row) {
      Real* const element = vectors.at(i, row, col);
      const Real real = element[0], imag = element[1];
      element[0] = real * cosine + imag * sine;
      element[1] = imag * cosine - real * sine;
    }
    pivot[1] = 0;
  }

  void exponentiate() {
    compute(task_);
    for (const std::int64_t i : find_non_finite(task_.results[0])) is_doubtful_[i] = 1;
  }

  Task& task_;
  const Context& context_;
  Dims batch_;
  std::vector<int> is_doubtful_;
};

std::vector<std::int64_t> run_chunk(Task& task, const Context& context) {
  const bool is_single = detail::real_dtype(task.inputs[0].dtype) == DType::float32;
  return is_single ? Chunk<float>(task, context).run() : Chunk<double>(task, context).run();
}

/// A lone thread keeps a chunk in its cache. Several need more, to repay waking them.
std::int64_t members_in_a_chunk(const Task& task, const Context& context) {
  constexpr std::int64_t kBytesAlone = 1 << 17, kBytesForEachOfSeveral = 1 << 20;
  constexpr std::int64_t kLeastForEach = 32;
  const std::int64_t threads = context.threads > 0 ? context.threads : get_num_threads();
  const Array& a = task.inputs[0];
  const std::int64_t bytes = a.rows() * std::max(a.cols(), task.inputs.back().cols()) *
                             static_cast<std::int64_t>(size_of(a.dtype));
  const std::int64_t budget = threads == 1 ? kBytesAlone : kBytesForEachOfSeveral;
  return threads * kLeastForEach *
         (budget / (std::max<std::int64_t>(bytes, 1) * kLeastForEach) + 1);
}

template <class Real>
std::vector<std::int64_t> list_non_finite(const Members<Real>& matrices) {
  std::vector<std::int64_t> found;
  for (std::int64_t i = 0; i < matrices.count(); ++i) {
    if (!std::isfinite(matrices.squared_norm(i))) found.push_back(i);
  }
  return found;
}

/// Runs `count` slices of the batch along `axis`, from `first` and `step` apart. Gives the doubtful
/// members' places among those.
std::vector<std::int64_t> run_slices(Task part, const Context& context, int axis,
                                     std::int64_t first, std::int64_t count, std::int64_t step) {
  const auto cut = [&](Array& array) {
    array = array.narrowed(axis, first, count);
    array.strides[axis] *= step;
  };
  std::ranges::for_each(part.inputs, cut);
  std::ranges::for_each(part.results, cut);
  if (step > 1) part.status = {};
  if (part.status.data != nullptr) cut(part.status);
  return run_chunk(part, context);
}

}  // namespace

std::vector<std::int64_t> run_and_doubt(Task task, const Context& context) {
  const Dims batch = task.batch();
  const std::int64_t members = detail::element_count(batch);
  for (std::size_t i = 0; i < task.inputs.size(); ++i) {
    task.inputs[i] = expanded(task.inputs[i], task.core_rank(i), batch);
  }
  if (members == 0) return {};
  if (members == 1) return run_chunk(task, context);
  // Slices along the first axis that is long are runs of the flattened batch.
  int axis = 0;
  while (batch[axis] == 1) ++axis;
  const std::int64_t extent = batch[axis], inner = members / extent;

  // A sample spares a long stack that is mostly doubtful from being done twice.
  constexpr std::int64_t kSample = 16, kLeastSampled = 32 * kSample;
  std::vector<std::int64_t> doubtful;
  const std::int64_t sampled = (kSample + inner - 1) / inner;
  if (members >= kLeastSampled && extent >= 16 * sampled) {
    const std::int64_t gap = extent / sampled;
    if (2 * std::ssize(run_slices(task, context, axis, gap / 2, sampled, gap)) > sampled * inner) {
      doubtful.resize(members);
      std::iota(doubtful.begin(), doubtful.end(), 0);
      return doubtful;
    }
  }

  const std::int64_t length = std::max<std::int64_t>(members_in_a_chunk(task, context) / inner, 1);
  if (extent < 2 * length) return run_chunk(task, context);
  for (std::int64_t first = 0, count = 0; first < extent; first += count) {
    // The last chunk takes the remainder, which by itself would leave lanes empty.
    count = extent - first < 2 * length ? extent - first : length;
    for (const std::int64_t place : run_slices(task, context, axis, first, count, 1)) {
      doubtful.push_back(first * inner + place);
    }
  }
  return doubtful;
}

std::vector<std::int64_t> find_non_finite(const Array& matrices) {
  const int batch_rank = matrices.rank() - 2;
  if (detail::real_dtype(matrices.dtype) == DType::float32) {
    return list_non_finite(Members<float>(matrices, batch_rank));
  }
  return list_non_finite(Members<double>(matrices, batch_rank));
}

}  // namespace matstack::python::accelerate
