#include "toolkit/collective/nccl.h"

#include <cstddef>
#include <map>
#include <mutex>
#include <utility>

#include "core/dtype.h"
#include "cuda/backend.h"
#include "toolkit/cuda/late_library.h"

namespace matstack::detail::toolkit {
namespace {

/// The part of NCCL 2's interface that is used here. Its enumerations are ints.
struct Nccl {
  using Communicator = void*;

  LateLibrary library{"nccl", 2, "all-reduces"};
  Routine<Communicator*, int, const int*> connect = library.find("ncclCommInitAll");
  Routine<> start_group = library.find("ncclGroupStart");
  Routine<> end_group = library.find("ncclGroupEnd");
  /// From, to, the count, the type, the reduction, the communicator and the stream.
  Routine<const void*, void*, std::size_t, int, int, Communicator, void*> all_reduce =
      library.find("ncclAllReduce");

  /// Every GPU must be given its collectives in the same order, or they wait for each other
  /// forever.
  std::mutex mutex;
  /// For each list of GPUs. They are slow to make, and the driver may be gone before statics are.
  std::map<std::vector<int>, std::vector<Communicator>> communicators;
};

int code_of(DType dtype) {
  if (dtype == DType::int32) return 2;
  if (dtype == DType::int64) return 4;
  return real_dtype(dtype) == DType::float32 ? 7 : 8;
}

int code_of(Reduction reduction) {
  if (reduction == Reduction::sum) return 0;
  if (reduction == Reduction::prod) return 1;
  return reduction == Reduction::max ? 2 : 3;
}

}  // namespace

void all_reduce_on_gpus(const std::vector<MutableView>& arrays, const std::vector<void*>& streams,
                        Reduction reduction) {
  static Nccl* const nccl = new Nccl;
  std::vector<int> gpus;
  gpus.reserve(arrays.size());
  for (const MutableView& array : arrays) gpus.push_back(array.device().index());

  const std::lock_guard lock(nccl->mutex);
  const cuda::DeviceScope scope(arrays[0].device());
  if (!nccl->communicators.contains(gpus)) {
    std::vector<Nccl::Communicator> made(gpus.size());
    nccl->connect(made.data(), static_cast<int>(gpus.size()), gpus.data());
    nccl->communicators.emplace(gpus, std::move(made));
  }
  const std::vector<Nccl::Communicator>& communicators = nccl->communicators.at(gpus);
  const DType dtype = arrays[0].dtype();
  const auto count = static_cast<std::size_t>(arrays[0].size() * parts_of(dtype));
  nccl->start_group();
  try {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      nccl->all_reduce(arrays[i].raw_data(), arrays[i].raw_data(), count, code_of(dtype),
                       code_of(reduction), communicators[i], streams[i]);
    }
  } catch (const Error&) {
    // An open group would swallow this thread's later calls.
    nccl->end_group.address();
    throw;
  }
  nccl->end_group();
}

}  // namespace matstack::detail::toolkit
