// Convolution on a GPU.
#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "cuda/backend.h"
#include "cuda/handle_pool.h"
#include "toolkit/convolution/cudnn_library.h"
#include "toolkit/convolution/problem.h"

namespace matstack::detail::toolkit {
namespace {

constexpr std::size_t kMostWorkspaceBytes = std::size_t{1} << 30;
constexpr std::size_t kMostRememberedChoices = 1024;

struct Choice {
  int algorithm;
  std::size_t workspace_bytes;
};

struct Session {
  Cudnn::Handle handle;
  Cudnn::Descriptor input;
  Cudnn::Descriptor filter;
  Cudnn::Descriptor output;
  Cudnn::Descriptor convolution;
  /// Choosing takes longer than a small convolution.
  std::map<ConvolutionGeometry, Choice> choices;
};

struct Described {
  Cudnn::Descriptor descriptor;
  void* data;
};

struct Step {
  const Cudnn::Pass& pass;
  Described first;
  Described second;
  Described wanted;
  /// The algorithms that sum products directly, and the fused form of Winograd's, whose tiles are
  /// small. FFTs and the other form's larger tiles lose digits.
  std::span<const int> accurate;
};

Step step_for(const Cudnn& cudnn, const Session& session, const ConvolutionProblem& problem) {
  static constexpr std::array kForward{0, 1, 2, 6};
  static constexpr std::array kBackwardData{0, 1, 4};
  static constexpr std::array kBackwardFilter{0, 1, 3};
  const Described input{session.input, problem.input};
  const Described filter{session.filter, problem.filter};
  const Described output{session.output, problem.output};
  const Wanted wanted = problem.geometry.wanted;
  if (wanted == Wanted::output) return {cudnn.forward, input, filter, output, kForward};
  if (wanted == Wanted::input) return {cudnn.backward_data, filter, output, input, kBackwardData};
  return {cudnn.backward_filter, input, output, filter, kBackwardFilter};
}

void prepare(const Cudnn& cudnn, Session& session, const ConvolutionGeometry& g) {
  const auto make_once = [](void*& object, const Routine<void**>& create) {
    if (object == nullptr) object = cuda::created<void*>(create);
  };
  make_once(session.handle, cudnn.create);
  make_once(session.input, cudnn.create_tensor);
  make_once(session.output, cudnn.create_tensor);
  make_once(session.filter, cudnn.create_filter);
  make_once(session.convolution, cudnn.create_convolution);

  const auto call = [](const auto& routine, Cudnn::Descriptor descriptor, auto... numbers) {
    routine(descriptor, static_cast<int>(numbers)...);
  };
  const int type = g.dtype == DType::float32 ? Cudnn::kFloat : Cudnn::kDouble;
  call(cudnn.set_tensor, session.input, Cudnn::kNchw, type, g.batch, g.input_channels, g.input[0],
       g.input[1]);
  call(cudnn.set_tensor, session.output, Cudnn::kNchw, type, g.batch, g.output_channels,
       g.output[0], g.output[1]);
  call(cudnn.set_filter, session.filter, type, Cudnn::kNchw, g.output_channels, g.input_channels,
       g.window[0], g.window[1]);
  call(cudnn.set_convolution, session.convolution, g.padding[0], g.padding[1], g.stride[0],
       g.stride[1], 1, 1, Cudnn::kCrossCorrelation, type);
  cudnn.set_math_type(session.convolution, Cudnn::kFmaMath);
}

Choice choose(const Cudnn& cudnn, const Session& session, const Step& step) {
  std::array<Cudnn::Candidate, 16> candidates{};
  int count = 0;
  step.pass.rank(session.handle, step.first.descriptor, step.second.descriptor, session.convolution,
                 step.wanted.descriptor, static_cast<int>(candidates.size()), &count,
                 candidates.data());
  // A candidate may name another math type, but runs with the descriptor's.
  cudnn.set_math_type(session.convolution, Cudnn::kFmaMath);
  for (const Cudnn::Candidate& candidate : std::span(candidates).first(count)) {
    if (candidate.status != 0 || std::ranges::count(step.accurate, candidate.algorithm) == 0)
      continue;
    Choice choice{candidate.algorithm, 0};
    // A refusal only rules out this algorithm.
    const int status = step.pass.workspace.address(
        session.handle, step.first.descriptor, step.second.descriptor, session.convolution,
        step.wanted.descriptor, choice.algorithm, &choice.workspace_bytes);
    if (status == 0 && choice.workspace_bytes <= kMostWorkspaceBytes) return choice;
  }
  // In each pass, the first algorithm is the one for any shape.
  Choice plain{0, 0};
  step.pass.workspace(session.handle, step.first.descriptor, step.second.descriptor,
                      session.convolution, step.wanted.descriptor, plain.algorithm,
                      &plain.workspace_bytes);
  return plain;
}

}  // namespace

void convolve_on_gpu(const Execution& execution, const ConvolutionProblem& problem) {
  const Cudnn& cudnn = Cudnn::get();
  const cuda::DeviceScope scope(execution.device);
  const cuda::Lease<Session> lease(execution.device.index());
  Session& session = *lease.operator->();
  prepare(cudnn, session, problem.geometry);
  cudnn.set_stream(session.handle, execution.context.stream);

  const Step step = step_for(cudnn, session, problem);
  if (!session.choices.contains(problem.geometry)) {
    if (session.choices.size() >= kMostRememberedChoices) session.choices.clear();
    session.choices.emplace(problem.geometry, choose(cudnn, session, step));
  }
  const auto [algorithm, bytes] = session.choices.at(problem.geometry);
  const Buffer workspace(bytes, execution);

  // The factors of the result and of what was there have the arrays' type.
  static constexpr std::array<float, 2> kSingles{0, 1};
  static constexpr std::array<double, 2> kDoubles{0, 1};
  const auto factor = [&](bool is_one) -> const void* {
    if (problem.geometry.dtype == DType::float32) return &kSingles[is_one ? 1 : 0];
    return &kDoubles[is_one ? 1 : 0];
  };
  step.pass.run(session.handle, factor(true), step.first.descriptor, step.first.data,
                step.second.descriptor, step.second.data, session.convolution, algorithm,
                workspace.data(), bytes, factor(problem.accumulate), step.wanted.descriptor,
                step.wanted.data);
}

}  // namespace matstack::detail::toolkit
