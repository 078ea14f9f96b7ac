#include "torch_operators.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <string>
#include <utility>

#include "core/dtype.h"
#include "entry.h"
#include "gains.h"
#include "matstack/error.h"
#include "tally.h"
#include "torch_kernels.h"

namespace matstack::python::accelerate {
namespace {

namespace kernels = torch_kernels;

#define MATSTACK_STRING_VIEW "St17basic_string_viewIcSt11char_traitsIcEE"
// Each follows a first parameter that is a tensor.
constexpr Parameters kOneTensor = parameters<'t'>("");
constexpr Parameters kTwoTensors = parameters<'t', 't'>("S3_");
constexpr Parameters kInv = parameters<'t', 'b'>("b");
constexpr Parameters kFactor = parameters<'t', 'b', 'b'>("bb");
constexpr Parameters kCholeskySolve = parameters<'t', 't', 'b'>("S3_b");
constexpr Parameters kSolve = parameters<'t', 't', 'b', 'b'>("S3_bb");
constexpr Parameters kTriangular = parameters<'t', 't', 'b', 'b', 'b'>("S3_bbb");
constexpr Parameters kLuSolve = parameters<'t', 't', 't', 'b', 'b'>("S3_S3_bb");
constexpr Parameters kQr = parameters<'t', 's'>(MATSTACK_STRING_VIEW);
constexpr Parameters kEigh = parameters<'t', 's', 'b'>(MATSTACK_STRING_VIEW "b");
constexpr Parameters kSvd =
    parameters<'t', 'b', 'b', 'S'>("bbSt8optionalI" MATSTACK_STRING_VIEW "E");
constexpr Parameters kLstsq =
    parameters<'t', 't', 'D', 'S'>("S3_St8optionalIdES4_I" MATSTACK_STRING_VIEW "E");
constexpr Parameters kPinv = parameters<'t', 'T', 'T', 'b'>("RKSt8optionalIS1_ES7_b");
#undef MATSTACK_STRING_VIEW

struct Operator {
  const char* name;
  const Parameters* parameters;
  int results;
  /// As the report names it.
  const char* function = nullptr;
  Routine routine = Routine::solve;
  void (*kernel)(TorchCall&) = nullptr;
  /// The places of the matrices, and of any right-hand side.
  int matrices = 0, sides = -1;
  /// The namespace of PyTorch's kernel, if it has one for all devices.
  const char* composite = nullptr;
};

constexpr std::array kOperators{
    Operator{"bmm", &kTwoTensors, 1, "torch.bmm", Routine::matmul, kernels::bmm, 0, 1},
    Operator{"_linalg_solve_ex", &kSolve, 4, "torch.linalg.solve", Routine::solve, kernels::solve,
             0, 1},
    Operator{"linalg_inv_ex", &kInv, 2, "torch.linalg.inv", Routine::inv, kernels::inv},
    Operator{"_linalg_det", &kOneTensor, 3, "torch.linalg.det", Routine::det, kernels::det},
    Operator{"_linalg_slogdet", &kOneTensor, 4, "torch.linalg.slogdet", Routine::slogdet,
             kernels::slogdet},
    Operator{"linalg_lu_factor_ex", &kFactor, 3, "torch.linalg.lu_factor", Routine::lu_factor,
             kernels::lu_factor},
    Operator{"linalg_lu_solve", &kLuSolve, 1, "torch.linalg.lu_solve", Routine::lu_solve,
             kernels::lu_solve, 0, 2},
    Operator{"linalg_cholesky_ex", &kFactor, 2, "torch.linalg.cholesky", Routine::cholesky,
             kernels::cholesky},
    Operator{"cholesky_solve", &kCholeskySolve, 1, "torch.cholesky_solve", Routine::cholesky_solve,
             kernels::cholesky_solve, 1, 0, "compositeexplicitautograd"},
    Operator{"linalg_solve_triangular", &kTriangular, 1, "torch.linalg.solve_triangular",
             Routine::solve_triangular, kernels::solve_triangular, 0, 1},
    Operator{"linalg_qr", &kQr, 2, "torch.linalg.qr", Routine::qr, kernels::qr},
    Operator{"_linalg_svd", &kSvd, 3, "torch.linalg.svd", Routine::svd, kernels::svd},
    Operator{"_linalg_eigh", &kEigh, 2, "torch.linalg.eigh", Routine::eigh, kernels::eigh},
    Operator{"linalg_eig", &kOneTensor, 2, "torch.linalg.eig", Routine::eig, kernels::eig},
    Operator{"_linalg_eigvals", &kOneTensor, 1, "torch.linalg.eigvals", Routine::eigvals,
             kernels::eigvals},
    Operator{"linalg_pinv.atol_rtol_tensor", &kPinv, 1, "torch.linalg.pinv", Routine::pinv,
             kernels::pinv, 0, -1, "compositeexplicitautogradnonfunctional"},
    Operator{"linalg_lstsq", &kLstsq, 4, "torch.linalg.lstsq", Routine::lstsq, kernels::lstsq, 0, 1,
             "compositeexplicitautograd"},
    Operator{"linalg_matrix_exp", &kOneTensor, 1, "torch.linalg.matrix_exp", Routine::expm,
             kernels::matrix_exp},
    // This one is above autograd, where it can tell that a solve's LU will not be needed.
    Operator{.name = "linalg_solve_ex",
             .parameters = &kSolve,
             .results = 2,
             .composite = "compositeimplicitautograd"}};

/// By operator, for the CPU and for CUDA.
constinit std::array<std::array<Original, 2>, kOperators.size()> originals;

/// Nothing if the matrices are not floating, or are no matrices.
std::optional<Workload> workload_of(const Operator& op, const Arguments& arguments, bool on_gpu) {
  const TensorRef a = arguments.tensor(op.matrices);
  const std::span<const std::int64_t> shape = a.shape();
  const std::optional<DType> dtype = a.dtype();
  if (shape.size() < 2 || !dtype || !detail::is_floating(*dtype)) return std::nullopt;
  const auto members_in = [](std::span<const std::int64_t> extents) {
    return std::reduce(extents.begin(), extents.end() - 2, std::int64_t{1}, std::multiplies());
  };
  Workload workload{op.routine, *dtype, on_gpu, members_in(shape), shape.end()[-2], shape.back()};
  if (op.sides < 0) return workload;
  const std::span<const std::int64_t> b = arguments.tensor(op.sides).shape();
  const bool takes_vectors = op.routine == Routine::solve || op.routine == Routine::lstsq;
  if (b.size() < 2 || (takes_vectors && std::ranges::equal(b, shape.first(shape.size() - 1)))) {
    workload.sides = 1;
  } else {
    workload.sides = b.back();
    workload.members = std::max(workload.members, members_in(b));
  }
  return workload;
}

Verdict take(const Operator& op, const Original& original, const Arguments& arguments,
             const Workload& workload, Results& results) {
  const Entry entry;
  const Clock::time_point start = Clock::now();
  try {
    TorchCall call(arguments, original, workload);
    op.kernel(call);
    results = call.take_results();
    count_taken(op.function, workload, start, call.handed_back());
    return Verdict::taken;
  } catch (const Declined& declined) {
    return declined.verdict;
  } catch (const ArgumentError&) {
    return Verdict::arguments;
  } catch (const std::exception& error) {
    note_fault(op.function, error.what());
    return Verdict::fault;
  }
}

Results route(const Operator& op, const Original& original, const Arguments& arguments,
              bool on_gpu) {
  stop_if_exiting();
  if (HandingBack::is_active()) return original(arguments);
  const std::optional<Workload> workload = workload_of(op, arguments, on_gpu);
  Verdict verdict = workload ? judge(Library::torch, *workload) : Verdict::arguments;
  Results results;
  if (verdict == Verdict::taken) verdict = take(op, original, arguments, *workload, results);
  if (verdict == Verdict::taken) return results;
  const DeclinedCall declined(op.function, workload.value_or(Workload()), verdict);
  return original(arguments);
}

/// A transform's tensors wrap others, so the kernel below never mistakes them for these.
Results watch_solve(const Original& original, const Arguments& arguments) {
  struct Restorer {
    std::array<const void*, 2> outer = kernels::undifferentiated_system;
    ~Restorer() { kernels::undifferentiated_system = outer; }
  };
  const Restorer restorer;
  const TensorRef a = arguments.tensor(0), b = arguments.tensor(1);
  kernels::undifferentiated_system = {};
  if (!a.is_differentiated() && !b.is_differentiated()) {
    kernels::undifferentiated_system = {a.implementation(), b.implementation()};
  }
  return original(arguments);
}

void serve(std::size_t place, bool on_gpu, Value* stack) {
  struct OwnedArguments : Arguments {
    const Parameters* parameters;
    ~OwnedArguments() { parameters->release(*this); }
  };
  const Operator& op = kOperators[place];
  const Original& original = originals[place][static_cast<int>(on_gpu)];
  OwnedArguments arguments{{}, op.parameters};
  std::copy_n(stack, op.parameters->letters.size(), arguments.values.begin());
  Results results = op.kernel == nullptr ? watch_solve(original, arguments)
                                         : route(op, original, arguments, on_gpu);
  for (int i = 0; i < op.results; ++i) stack[i] = results[i].release();
}

/// The dispatcher passes a kernel no payload, so each of ours is told apart by its address.
template <std::size_t Place, bool OnGpu>
void stand_in(Value* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) {
  serve(Place, OnGpu, stack);
}

constexpr auto kStandIns = []<std::size_t... Places>(std::index_sequence<Places...>) {
  using Pair = std::array<libtorch::Kernel, 2>;
  return std::array{Pair{stand_in<Places, false>, stand_in<Places, true>}...};
}
(std::make_index_sequence<kOperators.size()>());

void* find_original(const Operator& op, bool on_gpu) {
  const auto spelt = [](std::string_view name) {
    return std::to_string(name.size()) + std::string(name);
  };
  const char* const device = on_gpu ? "cuda" : "cpu";
  const std::string_view name = op.name;
  return libtorch::find_symbol("_ZN2at" + spelt(op.composite != nullptr ? op.composite : device) +
                                   spelt(name.substr(0, name.find('.'))) + "ERKNS_6TensorE" +
                                   op.parameters->mangled,
                               on_gpu && op.composite == nullptr);
}

}  // namespace

nb::list describe_torch_operators() {
  nb::list operators;
  for (const Operator& op : kOperators) operators.append(nb::make_tuple(op.name, op.results));
  return operators;
}

void replace_torch_kernel(std::string_view name, bool on_gpu) {
  const auto* const op = std::ranges::find(kOperators, name, &Operator::name);
  if (op == kOperators.end()) throw ArgumentError("there is no kernel for " + std::string(name));
  const bool needs_strings = op->parameters->letters.find_first_of("sS") != std::string_view::npos;
#ifdef __GLIBCXX__
  void* const original = find_original(*op, on_gpu);
#else
  // PyTorch's strings and tuples are libstdc++'s.
  void* const original = nullptr;
#endif
  if (original == nullptr || (needs_strings && !libtorch::has_strings())) return;
  const std::size_t place = op - kOperators.begin();
  const int device = static_cast<int>(on_gpu);
  originals[place][device] = {original, op->parameters, op->results};
  // A composite operator that gains a device's kernel needs one for autograd too.
  if (op->kernel == nullptr) {
    libtorch::register_kernel(op->name, on_gpu ? "AutogradCUDA" : "AutogradCPU",
                              kStandIns[place][device]);
  }
  libtorch::register_kernel(op->name, on_gpu ? "CUDA" : "CPU", kStandIns[place][device]);
}

}  // namespace matstack::python::accelerate
