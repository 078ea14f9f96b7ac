// Householder QR of a chunk of finite matrices, in LAPACK's form, with a block for each. The
// vendors have no batched routine that forms Q.
#pragma once

#include "staged/stage.h"

namespace matstack::detail::cuda::large {

void geqrf_by_blocks(const staged::Chunk& chunk, const staged::AnyMatrices& a,
                     const staged::AnyMatrices& tau);
void orgqr_by_blocks(const staged::Chunk& chunk, const staged::AnyMatrices& q,
                     const staged::AnyMatrices& tau);

}  // namespace matstack::detail::cuda::large
