// cuSOLVER counts workspace in 32 bits, in places even behind its 64-bit interface, and documents
// no least length to check its answers against. So an overflow is found by watching them grow.
#pragma once

#include "core/function_ref.h"
#include "vendor_route/matrices.h"

namespace matstack::detail::cuda::cusolver {

/// The elements of workspace that a routine wants for a matrix of this size. It throws
/// ArgumentError if the routine refuses the size.
using WorkspaceQuery =
    FunctionRef<vendor_route::Index(vendor_route::Index rows, vendor_route::Index cols)>;

/// Whether the answer for this size can be trusted. It asks nothing unless the matrix is huge.
bool workspace_fits(vendor_route::Index rows, vendor_route::Index cols, WorkspaceQuery ask);

/// Throws ArgumentError if it cannot. In a workspace query, that is before anything is copied.
void require_workspace(const char* routine, const vendor_route::AnyMatrices& a, WorkspaceQuery ask);

}  // namespace matstack::detail::cuda::cusolver
