#include <matstack/matstack.h>

#include "suite.h"

namespace bench {
namespace {

namespace ms = matstack;

template <class T>
std::function<void()> prepare(Op op, Stacks<T>& stacks) {
  const std::int64_t n = stacks.n;
  const auto matrices = [&](std::vector<T>& stack, std::int64_t cols) {
    return ms::MutableView(stack.data(), {stacks.count, n, cols}, {n * cols, 1, n});
  };
  const auto a = matrices(stacks.a, n);
  const auto b = matrices(stacks.b, op == Op::matmul ? n : 1);
  const auto first = matrices(stacks.first, op == Op::solve ? 1 : n);
  const auto second = matrices(stacks.second, n);
  const ms::MutableView values(stacks.values.data(), {stacks.count, n});
  const ms::Tensor status(ms::DType::int32, {stacks.count});
  const ms::Tensor no_q(a.dtype(), {stacks.count, n, 0});
  const ms::Context one{.threads = 1};
  return [=] {
    switch (op) {
      case Op::matmul:
        return ms::matmul_into(a, b, first, {.context = one});
      case Op::solve:
        return ms::solve_into(a, b, first, status, {.context = one});
      case Op::inv:
        return ms::inv_into(a, first, status, {.context = one});
      case Op::cholesky:
        return ms::cholesky_into(a, first, status, {.context = one});
      case Op::qr:
        return ms::qr_into(a, first, second, {.context = one});
      case Op::qr_r:
        return ms::qr_into(a, no_q, second, {.context = one, .mode = ms::QrMode::r});
      case Op::svd:
        return ms::svd_into(a, first, values, second, status, {.context = one});
      case Op::eigh:
        return ms::eigh_into(a, values, first, status, {.context = one});
    }
  };
}

}  // namespace

template <class T>
void add_matstack() {
  for (const Op op : kOps) {
    for (const int n : kSizes) {
      add<T>("matstack", op, n, [op](Stacks<T>& stacks) { return prepare(op, stacks); });
    }
  }
}

}  // namespace bench

BENCH_INSTANTIATE(add_matstack);
