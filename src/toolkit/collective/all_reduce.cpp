#include "matstack/toolkit/all_reduce.h"

#include <string>

#include "core/gpu_memory.h"
#include "matstack/toolkit/elementwise.h"
#include "toolkit/collective/nccl.h"
#include "toolkit/request.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;
using Arrays = std::vector<MutableView>;

void check_array(const Arrays& arrays, std::size_t i, const AllReduceOptions& options) {
  // A request has one device, so each array gets its own.
  Request request("all_reduce", options.context);
  const std::string name = "array " + std::to_string(i);
  const Array array = request.output(name.c_str(), arrays[i]);
  const Kinds kinds = kInteger | (options.reduction == Reduction::sum ? kFloating : kReal);
  request.require_kind(name.c_str(), array.dtype, kinds);
  if (array.dtype != arrays[0].dtype()) {
    request.reject_dtype(name.c_str(), array, to_string(arrays[0].dtype()) + " like array 0");
  }
  if (array.shape != arrays[0].shape()) {
    request.reject_shape(name.c_str(), array, to_string(arrays[0].shape()) + " like array 0");
  }
  const bool is_cuda = array.device.is_cuda();
  for (std::size_t j = 0; j < i; ++j) {
    const Device other = arrays[j].device();
    if (other.is_cuda() != is_cuda || (is_cuda && other == array.device)) {
      request.reject(name + " is on " + to_string(array.device) + " and array " +
                     std::to_string(j) + " on " + to_string(other) +
                     ", expected all on the CPU or each on a GPU of its own");
    }
    if (!is_cuda && may_overlap(array, Array::of(arrays[j]))) {
      request.reject(name + " overlaps array " + std::to_string(j) +
                     ", expected memory of its own");
    }
  }
}

void on_cpu(const Arrays& arrays, const AllReduceOptions& options) {
  const auto combine = options.reduction == Reduction::sum    ? add_into
                       : options.reduction == Reduction::prod ? multiply_into
                       : options.reduction == Reduction::min  ? minimum_into
                                                              : maximum_into;
  for (std::size_t i = 1; i < arrays.size(); ++i) {
    combine(arrays[0], arrays[i], arrays[0], {options.context});
  }
  for (std::size_t i = 1; i < arrays.size(); ++i) copy(arrays[0], arrays[i], options.context);
}

void on_gpus(const Arrays& arrays, const AllReduceOptions& options) {
  std::vector<void*> streams = options.streams;
  streams.resize(arrays.size(), options.context.stream);
  const auto context_of = [&](std::size_t i) {
    Context context = options.context;
    context.stream = streams[i];
    return context;
  };
  Arrays contiguous = arrays;
  std::vector<Tensor> copies;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (Array::of(arrays[i]).is_contiguous()) continue;
    contiguous[i] = copies.emplace_back(arrays[i], arrays[i].device(), context_of(i));
  }
  if constexpr (detail::kWithCuda) all_reduce_on_gpus(contiguous, streams, options.reduction);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (contiguous[i].raw_data() != arrays[i].raw_data())
      copy(contiguous[i], arrays[i], context_of(i));
  }
}

}  // namespace

void all_reduce(const Arrays& arrays, const AllReduceOptions& options) {
  const Request request("all_reduce", options.context);
  if (options.reduction > Reduction::max) request.reject("reduction must be sum, prod, min or max");
  if (!options.streams.empty() && options.streams.size() != arrays.size()) {
    request.reject("got " + std::to_string(options.streams.size()) +
                   " streams, expected one for each of " + std::to_string(arrays.size()) +
                   " arrays");
  }
  for (std::size_t i = 0; i < arrays.size(); ++i) check_array(arrays, i, options);
  if (arrays.empty() || arrays[0].size() == 0) return;
  if (!arrays[0].device().is_cuda()) return on_cpu(arrays, options);
  if (arrays.size() > 1 && options.streams.empty() && options.context.stream != nullptr) {
    request.reject("context.stream belongs to one GPU, expected a stream for each in streams");
  }
  request.naming_function([&] { on_gpus(arrays, options); });
}

}  // namespace matstack
