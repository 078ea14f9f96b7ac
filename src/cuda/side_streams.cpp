// Runs short launches beside each other, in the order of the caller's stream.
#include <array>
#include <tuple>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "cuda/handle_pool.h"
#include "cuda/members.h"

namespace matstack::detail::cuda {
namespace {

/// The host cannot launch quickly enough to keep more of them busy.
constexpr int kSideStreams = 4;

struct Streams {
  std::array<cudaStream_t, kSideStreams> sides;
  cudaEvent_t event;

  /// What `later` gets from now on waits for all that `earlier` has.
  [[nodiscard]] cudaError_t order(void* earlier, void* later) const {
    const cudaError_t code = cudaEventRecord(event, static_cast<cudaStream_t>(earlier));
    return code != cudaSuccess ? code
                               : cudaStreamWaitEvent(static_cast<cudaStream_t>(later), event);
  }
};

/// Branches off the caller's stream, and rejoins it when it ends. The caller's allocator knows only
/// that stream, so this stands between them.
class Branches final : public Allocator {
 public:
  explicit Branches(const Execution& trunk) : trunk_(trunk), streams_(trunk.device.index()) {
    if (streams_->event == nullptr) {
      check(cudaEventCreateWithFlags(&streams_->event, cudaEventDisableTiming), "making an event");
    }
    check(cudaEventRecord(streams_->event, stream_of(trunk)), "recording an event");
    for (cudaStream_t& side : streams_->sides) {
      if (side == nullptr)
        check(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking), "making a stream");
      check(cudaStreamWaitEvent(side, streams_->event), "branching off a stream");
    }
  }
  Branches(const Branches&) = delete;
  Branches& operator=(const Branches&) = delete;
  ~Branches() override {
    for (cudaStream_t side : streams_->sides) rejoin(side);
  }

  [[nodiscard]] Execution operator[](int i) {
    Execution branch = trunk_;
    branch.context.stream = streams_->sides[i];
    if (branch.context.allocator != nullptr) branch.context.allocator = this;
    return branch;
  }

  void* allocate(std::size_t bytes, Device device, void* side) override {
    void* const data = trunk_.context.allocator->allocate(bytes, device, trunk_.context.stream);
    std::ignore = streams_->order(trunk_.context.stream, side);
    return data;
  }
  void deallocate(void* data, std::size_t bytes, Device device, void* side) noexcept override {
    rejoin(side);
    trunk_.context.allocator->deallocate(data, bytes, device, trunk_.context.stream);
  }

 private:
  /// These streams are valid, so this fails only after a fault, which the next launch reports.
  void rejoin(void* side) const { std::ignore = streams_->order(side, trunk_.context.stream); }

  Execution trunk_;
  Lease<Streams> streams_;
};

}  // namespace

void run_side_by_side(const Execution& execution, std::int64_t tasks, std::size_t scratch_bytes,
                      FunctionRef<void(std::int64_t, const Execution&, void*)> task) {
  const DeviceScope scope(execution.device);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream_of(execution), &capture), "asking about graph capture");
  // A side stream would stay in the capture after it had gone back to the pool.
  if (tasks < kSideStreams || capture != cudaStreamCaptureStatusNone) {
    const Buffer scratch(scratch_bytes, execution);
    for (std::int64_t i = 0; i < tasks; ++i) task(i, execution, scratch.data());
    return;
  }
  const Buffer scratch(kSideStreams * scratch_bytes, execution);
  Branches branches(execution);
  for (std::int64_t i = 0; i < tasks; ++i) {
    const auto side = static_cast<int>(i % kSideStreams);
    task(i, branches[side], static_cast<char*>(scratch.data()) + side * scratch_bytes);
  }
}

}  // namespace matstack::detail::cuda
