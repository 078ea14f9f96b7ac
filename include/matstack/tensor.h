// Arrays that own their memory, and copies between arrays.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "matstack/context.h"
#include "matstack/types.h"
#include "matstack/view.h"

namespace matstack {

/// Copies between arrays of one type and shape. A copy within a GPU is queued on the context's
/// stream; one between the CPU and a GPU also waits for it.
void copy(const View& from, const MutableView& to, const Context& context = {});

/// An array that owns its memory, which its copies and the toolkit's slices of it share. A new one
/// is row-major and contiguous. GPU memory is released on the stream that it was made with, which
/// must outlive it.
class Tensor : public MutableView {
 public:
  /// Leaves the elements uninitialised.
  Tensor(DType dtype, const Dims& shape, Device device = Device::cpu(),
         const Context& context = {});
  /// A copy of `source` on `device`.
  Tensor(const View& source, Device device, const Context& context = {});

  /// The elements in row-major order, on the host. Waits for the tensor's stream.
  template <class T>
  [[nodiscard]] std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      // std::vector<bool> packs its bits, so it cannot be copied into.
      const Tensor host(view(), Device::cpu(), {.stream = stream_});
      return std::vector<bool>(host.data<bool>(), host.data<bool>() + size());
    } else {
      std::vector<T> values(static_cast<std::size_t>(size()));
      copy(view(), MutableView(values.data(), shape()), {.stream = stream_});
      return values;
    }
  }

 private:
  Tensor(std::shared_ptr<void> memory, DType dtype, const Dims& shape, Device device, void* stream);

  std::shared_ptr<void> memory_;
  void* stream_;
};

}  // namespace matstack
