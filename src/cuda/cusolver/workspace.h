// Device memory that the vendor calls need besides the matrices.
#pragma once

#include <cstddef>

#include "core/execution.h"
#include "vendor_route/matrices.h"

namespace matstack::detail::cuda::cusolver {

/// Never null, and aligned as cudaMalloc's memory is, which the vendors assume.
class AlignedBuffer {
 public:
  AlignedBuffer(std::size_t bytes, const Execution& execution);

  [[nodiscard]] void* data() const;

 private:
  Buffer buffer_;
};

/// For cuSOLVER. It is zeroed, because some routines read parts that they never wrote.
AlignedBuffer zeroed_workspace(std::size_t bytes, const Execution& execution);

/// The address of each of `count` matrices, on the device, as batched routines want them.
Buffer addresses_of(const vendor_route::AnyMatrices& matrices, vendor_route::Index count,
                    const Execution& execution);

}  // namespace matstack::detail::cuda::cusolver
