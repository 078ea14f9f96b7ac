// What release 0.2.0 pinned of the core. This copy never changes.
// Most breaks show as an error in compiling it.
#include <gtest/gtest.h>
#include <matstack/matstack.h>

#include <concepts>
#include <tuple>

#include "support/pins.h"

namespace {

using namespace matstack;
using namespace matstack::test;
PIN_WITH_OPTIONS(matmul, Tensor, MatmulOptions, In, In);
PIN_WITH_OPTIONS(matmul_into, void, MatmulOptions, In, In, Out);
PIN_WITH_OPTIONS(matrix_power, Result<Tensor>, MatrixPowerOptions, In, int64_t);
PIN_WITH_OPTIONS(matrix_power_into, void, MatrixPowerOptions, In, int64_t, Out, Out);
PIN_WITH_OPTIONS(solve, Result<Tensor>, SolveOptions, In, In);
PIN_WITH_OPTIONS(solve_into, void, SolveOptions, In, In, Out, Out);
PIN_WITH_OPTIONS(inv, Result<Tensor>, InvOptions, In);
PIN_WITH_OPTIONS(inv_into, void, InvOptions, In, Out, Out);
PIN_WITH_OPTIONS(det, Tensor, DetOptions, In);
PIN_WITH_OPTIONS(det_into, void, DetOptions, In, Out);
PIN_WITH_OPTIONS(slogdet, Slogdet, DetOptions, In);
PIN_WITH_OPTIONS(slogdet_into, void, DetOptions, In, Out, Out);
PIN_WITH_OPTIONS(lu_factor, Result<Lu>, LuFactorOptions, In);
PIN_WITH_OPTIONS(lu_factor_into, void, LuFactorOptions, In, Out, Out, Out);
PIN_WITH_OPTIONS(lu_solve, Result<Tensor>, LuSolveOptions, In, In, In);
PIN_WITH_OPTIONS(lu_solve_into, void, LuSolveOptions, In, In, In, Out, Out);
PIN_WITH_OPTIONS(solve_triangular, Result<Tensor>, SolveTriangularOptions, In, In);
PIN_WITH_OPTIONS(solve_triangular_into, void, SolveTriangularOptions, In, In, Out, Out);
PIN_WITH_OPTIONS(inv_triangular, Result<Tensor>, InvTriangularOptions, In);
PIN_WITH_OPTIONS(inv_triangular_into, void, InvTriangularOptions, In, Out, Out);
PIN_WITH_OPTIONS(cholesky, Result<Tensor>, CholeskyOptions, In);
PIN_WITH_OPTIONS(cholesky_into, void, CholeskyOptions, In, Out, Out);
PIN_WITH_OPTIONS(cholesky_solve, Result<Tensor>, CholeskyOptions, In, In);
PIN_WITH_OPTIONS(cholesky_solve_into, void, CholeskyOptions, In, In, Out, Out);
PIN_WITH_OPTIONS(qr, Qr, QrOptions, In);
PIN_WITH_OPTIONS(qr_into, void, QrOptions, In, Out, Out);
PIN_WITH_OPTIONS(lstsq, Result<Lstsq>, LstsqOptions, In, In);
PIN_WITH_OPTIONS(lstsq_into, void, LstsqOptions, In, In, Out, Out, Out);
PIN_WITH_OPTIONS(svd, Result<Svd>, SvdOptions, In);
PIN_WITH_OPTIONS(svd_into, void, SvdOptions, In, Out, Out, Out, Out);
PIN_WITH_OPTIONS(svdvals, Result<Tensor>, SvdvalsOptions, In);
PIN_WITH_OPTIONS(svdvals_into, void, SvdvalsOptions, In, Out, Out);
PIN_WITH_OPTIONS(pinv, Result<Tensor>, RankOptions, In);
PIN_WITH_OPTIONS(pinv_into, void, RankOptions, In, Out, Out);
PIN_WITH_OPTIONS(matrix_rank, Result<Tensor>, RankOptions, In);
PIN_WITH_OPTIONS(matrix_rank_into, void, RankOptions, In, Out, Out);
PIN_WITH_OPTIONS(cond, Result<Tensor>, CondOptions, In);
PIN_WITH_OPTIONS(cond_into, void, CondOptions, In, Out, Out);
PIN_WITH_OPTIONS(polar, Result<Polar>, PolarOptions, In);
PIN_WITH_OPTIONS(polar_into, void, PolarOptions, In, Out, Out, Out);
PIN_WITH_OPTIONS(eigh, Result<Eigensystem>, EighOptions, In);
PIN_WITH_OPTIONS(eigh_into, void, EighOptions, In, Out, Out, Out);
PIN_WITH_OPTIONS(eigh, Result<Eigensystem>, EighOptions, In, In);
PIN_WITH_OPTIONS(eigh_into, void, EighOptions, In, In, Out, Out, Out);
PIN_WITH_OPTIONS(eigvalsh, Result<Tensor>, EighOptions, In);
PIN_WITH_OPTIONS(eigvalsh_into, void, EighOptions, In, Out, Out);
PIN_WITH_OPTIONS(eigvalsh, Result<Tensor>, EighOptions, In, In);
PIN_WITH_OPTIONS(eigvalsh_into, void, EighOptions, In, In, Out, Out);
PIN_WITH_OPTIONS(eig, Result<Eigensystem>, EigOptions, In);
PIN_WITH_OPTIONS(eig_into, void, EigOptions, In, Out, Out, Out);
PIN_WITH_OPTIONS(eigvals, Result<Tensor>, EigOptions, In);
PIN_WITH_OPTIONS(eigvals_into, void, EigOptions, In, Out, Out);
PIN_WITH_OPTIONS(matvec, Tensor, MatmulOptions, In, In);
PIN_WITH_OPTIONS(matvec_into, void, MatmulOptions, In, In, Out);
PIN_WITH_OPTIONS(matrix_norm, Result<Tensor>, MatrixNormOptions, In);
PIN_WITH_OPTIONS(matrix_norm_into, void, MatrixNormOptions, In, Out, Out);
PIN_WITH_OPTIONS(expm, Result<Tensor>, MatrixFunctionOptions, In);
PIN_WITH_OPTIONS(expm_into, void, MatrixFunctionOptions, In, Out, Out);
PIN_WITH_OPTIONS(logm, Result<Tensor>, MatrixFunctionOptions, In);
PIN_WITH_OPTIONS(logm_into, void, MatrixFunctionOptions, In, Out, Out);
PIN_WITH_OPTIONS(sqrtm, Result<Tensor>, MatrixFunctionOptions, In);
PIN_WITH_OPTIONS(sqrtm_into, void, MatrixFunctionOptions, In, Out, Out);
PIN_WITH_OPTIONS(fractional_matrix_power, Result<Tensor>, MatrixFunctionOptions, In, double);
PIN_WITH_OPTIONS(fractional_matrix_power_into, void, MatrixFunctionOptions, In, double, Out, Out);
PIN_WITH_OPTIONS(schur, Result<Schur>, SchurOptions, In);
PIN_WITH_OPTIONS(schur_into, void, SchurOptions, In, Out, Out, Out);
PIN_WITH_OPTIONS(solve_sylvester, Result<Tensor>, SolveSylvesterOptions, In, In, In);
PIN_WITH_OPTIONS(solve_sylvester_into, void, SolveSylvesterOptions, In, In, In, Out, Out);
PIN_WITH_OPTIONS(qr_pivoted, QrPivoted, QrOptions, In);
PIN_WITH_OPTIONS(qr_pivoted_into, void, QrOptions, In, Out, Out, Out);
PIN_WITH_OPTIONS(cholesky_pivoted, Result<CholeskyPivoted>, CholeskyPivotedOptions, In);
PIN_WITH_OPTIONS(cholesky_pivoted_into, void, CholeskyPivotedOptions, In, Out, Out, Out, Out);
PIN_WITH_OPTIONS(cholesky_update, Result<Tensor>, CholeskyUpdateOptions, In, In);
PIN_WITH_OPTIONS(cholesky_update_into, void, CholeskyUpdateOptions, In, In, Out, Out);
PIN_WITH_OPTIONS(solve_tridiagonal, Result<Tensor>, SolveTridiagonalOptions, In, In, In, In);
PIN_WITH_OPTIONS(solve_tridiagonal_into, void, SolveTridiagonalOptions, In, In, In, In, Out, Out);
PIN_WITH_OPTIONS(solve_banded, Result<Tensor>, SolveBandedOptions, In, In, int64_t, int64_t);
PIN_WITH_OPTIONS(solve_banded_into, void, SolveBandedOptions, In, In, int64_t, int64_t, Out, Out);
PIN_WITH_OPTIONS(polar_u_into, void, PolarOptions, In, Out, Out);

PIN_WITH_OPTIONS(copy, void, Context, In, Out);
PIN_WITH_OPTIONS(check_status, void, Context, In);
PIN(set_num_threads, void, int);
PIN(get_num_threads, int, void);
PIN(cuda_device_count, int, void);
PIN(get_config, Config, void);
PIN(size_of, std::size_t, DType);
PIN(to_string, std::string, DType);
PIN(to_string, std::string, Device);
PIN(to_string, std::string, const Dims&);

static_assert(count_from_zero<QrMode::reduced, QrMode::complete, QrMode::r>());
static_assert(count_from_zero<DType::float32, DType::float64, DType::complex64, DType::complex128,
                              DType::int32, DType::int64, DType::boolean>());
static_assert(count_from_zero<dtype_of<float>(), dtype_of<double>(),
                              dtype_of<std::complex<float>>(), dtype_of<std::complex<double>>(),
                              dtype_of<std::int32_t>(), dtype_of<int64_t>(), dtype_of<bool>()>());
static_assert(count_from_zero<MatrixNorm::frobenius, MatrixNorm::nuclear, MatrixNorm::one,
                              MatrixNorm::minus_one, MatrixNorm::two, MatrixNorm::minus_two,
                              MatrixNorm::infinity, MatrixNorm::minus_infinity>());
static_assert(kNoPrincipalValue == -3);
static_assert(kNoConvergence == -1 && kNonFiniteInput == -2);
static_assert(!Device::cpu().is_cuda() && Device::cuda() == Device::cuda(0) &&
              Device::cuda(1).index() == 1);

static_assert(std::derived_from<Error, std::runtime_error> &&
              std::derived_from<ArgumentError, Error> &&
              std::derived_from<TypeError, ArgumentError> &&
              std::derived_from<OutOfMemoryError, Error> && std::derived_from<LinAlgError, Error>);

/// `Element` is double, const or not.
template <class Array, class Element, class Void>
concept IsView = requires(const Array array, Element* data, Void* raw, Dims dims, Device device) {
  Array(data, dims);
  Array(data, dims, device);
  Array(data, dims, dims);
  Array(data, dims, dims, device);
  Array(raw, DType::float64, dims);
  Array(raw, DType::float64, dims, device);
  Array(raw, DType::float64, dims, dims);
  Array(raw, DType::float64, {2, 2}, {1, 2});
  Array(raw, DType::float64, dims, dims, device);
  { array.dtype() } -> Gives<DType>;
  { array.device() } -> Gives<Device>;
  { array.shape() } -> Gives<Dims>;
  { array.strides() } -> Gives<Dims>;
  { array.rank() } -> Gives<int>;
  { array.size() } -> Gives<int64_t>;
  { array.raw_data() } -> Gives<Void*>;
  { array.template data<double>() } -> Gives<Element*>;
};

static_assert(IsView<View, const double, const void> && IsView<MutableView, double, void>);
static_assert(std::derived_from<Tensor, MutableView> && std::convertible_to<Tensor, View>);
static_assert(std::copyable<View> && std::copyable<Tensor> && std::regular<Dims>);
static_assert(requires(const View view, const Tensor tensor, Dims dims, Device device,
                       Context context, const Result<Svd> result, const LinAlgError error,
                       const Config config, std::span<const int64_t> numbers) {
  { view.transposed() } -> Gives<View>;
  { view.conjugated() } -> Gives<View>;
  { view.adjoint() } -> Gives<View>;
  { view.is_conjugated() } -> Gives<bool>;

  Tensor(DType::float32, dims);
  Tensor(DType::float32, dims, device);
  Tensor(DType::float32, dims, device, context);
  Tensor(view, device);
  Tensor(view, device, context);
  { tensor.view() } -> Gives<View>;
  { tensor.transposed() } -> Gives<View>;
  { tensor.conjugated() } -> Gives<View>;
  { tensor.adjoint() } -> Gives<View>;
  { tensor.to_vector<float>() } -> Gives<std::vector<float>>;

  dims = {1, 2};
  Dims(numbers);
  dims[-1] = 1;
  dims.push_back(1);
  { dims.size() } -> Gives<int>;
  { dims.begin() } -> Gives<const int64_t*>;
  { dims.end() } -> Gives<const int64_t*>;

  { result.value() } -> Gives<Svd>;
  { result.unchecked() } -> Gives<Svd>;
  { result.ok() } -> Gives<bool>;
  { result.status() } -> Gives<Tensor>;
  { error.status() } -> Gives<Tensor>;

  { config.version } -> Gives<std::string>;
  { config.instruction_set } -> Gives<std::string>;
  { config.instruction_sets } -> Gives<std::vector<std::string>>;
  { config.built_with_cuda } -> Gives<bool>;
});

static_assert(requires(const View view, const Tensor tensor, Dims dims, std::size_t count,
                       std::vector<std::size_t> sizes, std::array<int, 2> small,
                       std::span<const int64_t> numbers, std::initializer_list<int64_t> list) {
  dims = {count, 2, numbers[0]}, dims = sizes, dims = small, dims = numbers, dims = list;
  { view.element<float>() } -> std::same_as<float>;
  { view.element<float>(count, -1) } -> std::same_as<float>;
  { tensor.element<float>(count, -1) } -> std::same_as<float&>;
  { tensor.mutable_transposed() } -> std::same_as<MutableView>;
});

// A new pure virtual function would break every class of a user's.
struct UsersHooks : Allocator, Executor {
  void* allocate(std::size_t, Device, void*) override { return nullptr; }
  void deallocate(void*, std::size_t, Device, void*) noexcept override {}
  void run(int, const std::function<void()>&) override {}
};
static_assert(!std::is_abstract_v<UsersHooks>);

template <class Options>
constexpr Field<Options, std::optional<double>> kRtol{&Options::rtol, std::nullopt, 0.5};

TEST(PublicApi, TheFieldsOfOptions) {
  EXPECT_TRUE(begins_with<MatmulOptions>() && begins_with<MatrixPowerOptions>() &&
              begins_with<InvOptions>() && begins_with<DetOptions>() &&
              begins_with<SvdvalsOptions>() && begins_with<CondOptions>() &&
              begins_with<EigOptions>());
  EXPECT_TRUE(begins_with(flag(&SolveOptions::pivot, true),
                          flag(&SolveOptions::positive_definite, false),
                          flag(&SolveOptions::vectors, false)));
  EXPECT_TRUE(begins_with(flag(&LuFactorOptions::pivot, true)));
  EXPECT_TRUE(
      begins_with(flag(&LuSolveOptions::adjoint, false), flag(&LuSolveOptions::vectors, false)));
  EXPECT_TRUE(begins_with(flag(&SolveTriangularOptions::upper, false),
                          flag(&SolveTriangularOptions::left, true),
                          flag(&SolveTriangularOptions::unit_diagonal, false),
                          flag(&SolveTriangularOptions::vectors, false)));
  EXPECT_TRUE(begins_with(flag(&InvTriangularOptions::upper, false),
                          flag(&InvTriangularOptions::unit_diagonal, false)));
  EXPECT_TRUE(
      begins_with(flag(&CholeskyOptions::upper, false), flag(&CholeskyOptions::vectors, false)));
  EXPECT_TRUE(begins_with(Field<QrOptions, QrMode>{&QrOptions::mode, QrMode::reduced, QrMode::r}));
  EXPECT_TRUE(begins_with(kRtol<LstsqOptions>, flag(&LstsqOptions::full_rank, false),
                          flag(&LstsqOptions::vectors, false)));
  EXPECT_TRUE(begins_with(flag(&SvdOptions::full_matrices, true)));
  EXPECT_TRUE(begins_with(kRtol<RankOptions>));
  EXPECT_TRUE(begins_with(flag(&PolarOptions::rotation, false)));
  EXPECT_TRUE(begins_with(flag(&EighOptions::upper, false)));
  EXPECT_TRUE(begins_with<SchurOptions>() && begins_with<SolveSylvesterOptions>());
  EXPECT_TRUE(begins_with(flag(&MatrixFunctionOptions::hermitian, false)));
  EXPECT_TRUE(begins_with(kRtol<CholeskyPivotedOptions>));
  EXPECT_TRUE(begins_with(flag(&CholeskyUpdateOptions::upper, false),
                          flag(&CholeskyUpdateOptions::downdate, false)));
  EXPECT_TRUE(begins_with(flag(&SolveTridiagonalOptions::vectors, false)));
  EXPECT_TRUE(begins_with(flag(&SolveBandedOptions::vectors, false)));
  EXPECT_TRUE(
      begins_with(Field<MatrixNormOptions, MatrixNorm>{&MatrixNormOptions::ord,
                                                       MatrixNorm::frobenius, MatrixNorm::two},
                  flag(&MatrixNormOptions::keepdims, false)));
}

TEST(PublicApi, TheFieldsOfAContext) {
  const auto fields = [](const Context& x) {
    return std::tuple(x.stream, x.threads, x.allocator, x.executor);
  };
  UsersHooks hooks;
  int stream = 0;
  EXPECT_TRUE(fields({}) == std::tuple(nullptr, 0, nullptr, nullptr));
  EXPECT_TRUE(fields({&stream, 3, &hooks, &hooks}) == std::tuple(&stream, 3, &hooks, &hooks));
}

/// Structured bindings fix the count and the order of a result's fields.
template <class Outputs>
bool binds_to(Tensor Outputs::*first, Tensor Outputs::*second) {
  const Tensor any(DType::float32, {});
  const Outputs outputs{any, any};
  const auto& [x, y] = outputs;
  return &x == &(outputs.*first) && &y == &(outputs.*second);
}

TEST(PublicApi, TheFieldsOfResults) {
  EXPECT_TRUE(binds_to(&Slogdet::sign, &Slogdet::logabsdet));
  EXPECT_TRUE(binds_to(&Lu::lu, &Lu::pivots));
  EXPECT_TRUE(binds_to(&Qr::q, &Qr::r));
  EXPECT_TRUE(binds_to(&Lstsq::solution, &Lstsq::rank));
  EXPECT_TRUE(binds_to(&Polar::u, &Polar::p));
  EXPECT_TRUE(binds_to(&Schur::t, &Schur::z));
  const Tensor one(DType::float64, {1});
  const QrPivoted by_qr{one, one, one};
  const auto& [q, r, columns] = by_qr;
  EXPECT_TRUE(&q == &by_qr.q && &r == &by_qr.r && &columns == &by_qr.permutation);
  const CholeskyPivoted by_cholesky{one, one, one};
  const auto& [l, rows, rank] = by_cholesky;
  EXPECT_TRUE(&l == &by_cholesky.l && &rows == &by_cholesky.permutation &&
              &rank == &by_cholesky.rank);
  EXPECT_TRUE(binds_to(&Eigensystem::eigenvalues, &Eigensystem::eigenvectors));
  const Tensor any(DType::float32, {});
  const Svd factors{any, any, any};
  const auto& [u, s, vh] = factors;
  EXPECT_TRUE(&u == &factors.u && &s == &factors.s && &vh == &factors.vh);
}

TEST(PublicApi, AFusedFunction) {
  const auto one = fuse([](Traced a) { return inv(a); }, FuseOptions{.context = {}});
  const auto two = fuse([](auto a, auto x) { return std::tuple(a, a * x); }).with_options({});
  EXPECT_TRUE(begins_with<FuseOptions>());
  const double value = 4;
  const View a(&value, {1, 1});
  static_assert(std::same_as<decltype(one(a)), Result<Tensor>>);
  static_assert(std::same_as<decltype(two(a, 2.0)), Result<std::array<Tensor, 2>>>);
  const Tensor inverse(DType::float64, {1, 1});
  one.into({inverse}, Tensor(DType::int32, {}), a);
  EXPECT_EQ(inverse.to_vector<double>()[0], 0.25);
}

}  // namespace
