// Every algorithm of this folder, for a back end to instantiate.
#pragma once

#include "core/visit.h"
#include "vendor_route/cholesky.h"
#include "vendor_route/contract.h"
#include "vendor_route/eig.h"
#include "vendor_route/eigh.h"
#include "vendor_route/lu.h"
#include "vendor_route/matmul.h"
#include "vendor_route/polar.h"
#include "vendor_route/qr.h"
#include "vendor_route/rank.h"
#include "vendor_route/svd.h"
#include "vendor_route/triangular.h"

namespace matstack::detail::vendor_route {

template <class Vendor, class Problem>
void run_on(const Launch& launch, const Problem& problem) {
  visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    static_assert(VendorFor<Vendor, T>);
    run<T, Vendor>(launch, problem);
  });
}

}  // namespace matstack::detail::vendor_route

/// Explicit instantiations of `run_on_vendor`, within a back end's namespace.
#define MATSTACK_INSTANTIATE_RUN_ON_VENDOR                                   \
  template void run_on_vendor(const Launch&, const MatmulProblem&);          \
  template void run_on_vendor(const Launch&, const SolveProblem&);           \
  template void run_on_vendor(const Launch&, const LuFactorProblem&);        \
  template void run_on_vendor(const Launch&, const LuSolveProblem&);         \
  template void run_on_vendor(const Launch&, const TriangularSolveProblem&); \
  template void run_on_vendor(const Launch&, const CholeskyProblem&);        \
  template void run_on_vendor(const Launch&, const CholeskySolveProblem&);   \
  template void run_on_vendor(const Launch&, const QrProblem&);              \
  template void run_on_vendor(const Launch&, const QrSolveProblem&);         \
  template void run_on_vendor(const Launch&, const SvdProblem&);             \
  template void run_on_vendor(const Launch&, const SvdSolveProblem&);        \
  template void run_on_vendor(const Launch&, const RankProblem&);            \
  template void run_on_vendor(const Launch&, const PolarProblem&);           \
  template void run_on_vendor(const Launch&, const EighProblem&);            \
  template void run_on_vendor(const Launch&, const EigProblem&)
