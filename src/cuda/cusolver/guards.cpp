// Finds the matrices on which one of cuSOLVER's iterations has failed.
#include <vector>

#include "cuda/backend.h"
#include "cuda/check.h"
#include "cuda/cusolver/routines.h"
#include "cuda/cusolver/solver_call.h"

namespace matstack::detail::cuda::cusolver {

namespace {

bool may_wait(const Routines& routines) {
  if (routines.is_workspace_query()) return false;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream_of(routines.launch().execution), &capture),
        "asking about graph capture");
  return capture == cudaStreamCaptureStatusNone;
}

}  // namespace

// This waits for the stream, which adds little since cuSOLVER's iterations do so too. A graph
// capture forbids the wait, and so gets no second try.
bool Routines::needs_second_try(const Integers& info) {
  return may_wait(*this) && any_nonzero(info.data, count(), execution());
}

bool Routines::are_all_zero(const Integers& info) {
  return may_wait(*this) && !any_nonzero(info.data, count(), execution());
}

std::vector<Index> Routines::take_failures(const Integers& info) {
  std::vector<std::int32_t> codes(static_cast<std::size_t>(count()));
  copy_bytes(codes.data(), info.data, codes.size() * sizeof(std::int32_t), execution());
  clear(info);
  std::vector<Index> failures;
  for (Index k = 0; k < count(); ++k) {
    if (codes[static_cast<std::size_t>(k)] != 0) failures.push_back(k);
  }
  return failures;
}

void Routines::first_try(std::int32_t* info, Index matrices, FunctionRef<void()> method) {
  try {
    method();
  } catch (const InternalError&) {
    check(cudaMemsetAsync(info, 1, matrices * sizeof(*info), stream_of(execution())),
          "marking a failure");
  }
}

}  // namespace matstack::detail::cuda::cusolver
