// Householder QR of a chunk of finite matrices, in LAPACK's form, with a block for each. The
// vendors have no batched routine that forms Q.
#pragma once

#include "vendor_route/chunk.h"

namespace matstack::detail::cuda::cusolver {

void geqrf_by_blocks(const vendor_route::Chunk& chunk, const vendor_route::AnyMatrices& a,
                     const vendor_route::AnyMatrices& tau);
void orgqr_by_blocks(const vendor_route::Chunk& chunk, const vendor_route::AnyMatrices& q,
                     const vendor_route::AnyMatrices& tau);

}  // namespace matstack::detail::cuda::cusolver
