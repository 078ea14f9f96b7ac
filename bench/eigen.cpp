// Eigen's fixed-size types, compiled for this processor. It takes so long that each element type,
// BENCH_ELEMENT, has an object file of its own.
#include <Eigen/Dense>
#include <utility>

#include "suite.h"

namespace bench {
namespace {

template <class T, int N>
void add_size() {
  using Matrix = Eigen::Matrix<T, N, N>;
  using Vector = Eigen::Matrix<T, N, 1>;
  using Values = Eigen::Map<Eigen::Matrix<Real<T>, N, 1>>;
  using Map = Eigen::Map<Matrix>;
  struct Member {
    Map a, first, second;
    Values values;
    Stacks<T>& stacks;
    std::ptrdiff_t k;
  };
  const auto add_loop = [](Op op, auto body) {
    add<T>("eigen", op, N, [body](Stacks<T>& s) {
      return [body, &s] {
        for (std::ptrdiff_t k = 0; k < s.count; ++k) {
          const std::ptrdiff_t at = k * N * N;
          body(Member{Map(&s.a[at]), Map(&s.first[at]), Map(&s.second[at]),
                      Values(&s.values[k * N]), s, k});
        }
      };
    });
  };
  add_loop(Op::matmul, [](Member m) { m.first.noalias() = m.a * Map(&m.stacks.b[m.k * N * N]); });
  add_loop(Op::solve, [](Member m) {
    Eigen::Map<Vector> x(&m.stacks.first[m.k * N]);
    x = Eigen::PartialPivLU<Matrix>(m.a).solve(Eigen::Map<Vector>(&m.stacks.b[m.k * N]));
  });
  // Up to 4×4 this uses cofactors, and does not pivot.
  add_loop(Op::inv, [](Member m) { m.first = m.a.inverse(); });
  add_loop(Op::cholesky, [](Member m) { m.first = Eigen::LLT<Matrix>(m.a).matrixL(); });
  add_loop(Op::qr, [](Member m) {
    const Eigen::HouseholderQR<Matrix> qr(m.a);
    m.first = qr.householderQ();
    m.second = qr.matrixQR();
  });
  add_loop(Op::qr_r, [](Member m) { m.second = Eigen::HouseholderQR<Matrix>(m.a).matrixQR(); });
  add_loop(Op::svd, [](Member m) {
    // Eigen's advice is Jacobi's method up to 16×16, and divide and conquer above.
    using Svd = std::conditional_t<(N > 16), Eigen::BDCSVD<Matrix>, Eigen::JacobiSVD<Matrix>>;
    const Svd svd(m.a, Eigen::ComputeFullU | Eigen::ComputeFullV);
    m.first = svd.matrixU();
    m.values = svd.singularValues();
    m.second = svd.matrixV().adjoint();
  });
  add_loop(Op::eigh, [](Member m) {
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(m.a);
    m.first = solver.eigenvectors();
    m.values = solver.eigenvalues();
  });
}

}  // namespace

template <class T>
void add_eigen() {
  []<std::size_t... I>(std::index_sequence<I...>) { (add_size<T, kSizes[I]>(), ...); }
  (std::make_index_sequence<std::size(kSizes)>{});
}

template void add_eigen<BENCH_ELEMENT>();

}  // namespace bench
