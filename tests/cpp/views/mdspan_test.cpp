// It may be compiled against a newer standard library than the rest, so it uses no GoogleTest.
#include <matstack/linalg.h>
#include <matstack/mdspan.h>

#include <cstdio>
#if __has_include(<mdspan>)
#include <mdspan>
#endif

#ifndef __cpp_lib_mdspan
int main() { std::puts("needs <mdspan>"); }
#else
#undef NDEBUG
#include <cassert>

namespace ms = matstack;

template <class T, class Layout = std::layout_right>
using Stack = std::mdspan<T, std::extents<std::size_t, std::dynamic_extent, 2, 3>, Layout>;

static_assert(std::same_as<decltype(ms::view_of(Stack<float>())), ms::MutableView>);
static_assert(std::same_as<decltype(ms::view_of(Stack<const float>())), ms::View>);

template <class From, class To>
void multiply(From a, To product) {
  const double factor[3][3] = {{0, 1, 0}, {0, 0, 2}, {3, 0, 0}};
  ms::matmul_into(ms::view_of(a), ms::view_of(std::mdspan(factor[0], 3, 3)), ms::view_of(product));
  for (std::size_t k = 0; k < a.extent(0); ++k) {
    for (int i = 0; i < 2; ++i) {
      for (int j = 0; j < 3; ++j) assert((product[k, i, (j + 1) % 3] == (j + 1) * a[k, i, j]));
    }
  }
}

int main() {
  double in[100];
  double out[100] = {};
  for (int i = 0; i < 100; ++i) in[i] = i + 1;
  const Stack<const double> right(in, 4);
  const std::layout_stride::mapping gaps(right.extents(), std::array{6, 3, 25});
  multiply(right, Stack<double, std::layout_left>(out, 4));
  multiply(Stack<const double, std::layout_left>(in, 4), std::mdspan(out, gaps));
  multiply(std::mdspan(in, gaps), Stack<double>(out, 4));

  assert(ms::view_of(std::mdspan<double, std::extents<int> >(in + 6)).element<double>() == 7);
  assert(ms::view_of(Stack<double>()).shape() == ms::Dims({0, 2, 3}));
  assert(ms::view_of(right, ms::Device::cuda(1)).device() == ms::Device::cuda(1));
#include "mdspan_manual.inc"
}
#endif
