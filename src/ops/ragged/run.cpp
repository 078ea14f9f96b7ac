#include <algorithm>
#include <deque>

#include "frontend/checks.h"
#include "frontend/members.h"
#include "ops/ragged/plan.h"

namespace matstack::detail::ops {
namespace {

/// On the CPU, groups of small members are cut into chunks. One thread gathers a chunk and works on
/// it while it is in cache, so that packed data is still read from memory only once.
constexpr std::int64_t kMostBytesOfSmallMember = 64 << 10;
constexpr std::int64_t kChunkBytes = 256 << 10;
/// This makes whole packs for any instruction set.
constexpr std::int64_t kChunkUnit = 64;
/// On a GPU, a group of small members up to this size leaves room for others to run beside it.
constexpr std::int64_t kMostBytesOfSharingGroup = 64 << 20;
constexpr std::size_t kAlignment = 256;

/// Some members of one group.
struct Chunk {
  std::int64_t group;
  std::int64_t first;
  std::int64_t count;
  /// How many of the group are left after a last whole chunk.
  std::int64_t rest = 0;
};

/// The flat arrays of a call, all contiguous and with their members in groups or as laid out.
struct Arrays {
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  std::optional<Array> status;
};

/// Hands an operation the parts of the results that belong to one chunk.
class ChunkCaller final : public ListedCaller {
 public:
  ChunkCaller(const RaggedPlan& plan, const Arrays& arrays, const Chunk& chunk,
              const Execution& execution)
      : ListedCaller(plan.options, execution.context),
        plan_(plan),
        arrays_(arrays),
        chunk_(chunk),
        outer_(execution.caller) {}

  Array output(const OutputRequest& request) override {
    const RaggedLayout& layout = plan_.outputs.at(next_).layout;
    if (element_count(request.shape) != chunk_.count * layout.size_in(chunk_.group)) {
      throw Error(request.name + std::string(" differs in size between a member and a stack"));
    }
    void* const data = layout.places(arrays_.outputs[next_++], chunk_.group, chunk_.first).data;
    return Array::contiguous(data, request.dtype, request.shape, request.device);
  }
  std::optional<Array> status(const OutputRequest& /*request*/,
                              const FailureText& /*text*/) override {
    if (!arrays_.status) return std::nullopt;
    const std::int64_t start = plan_.grouping->start(chunk_.group) + chunk_.first;
    return arrays_.status->narrowed(0, start, chunk_.count);
  }
  void poll_interrupt() override {
    if (outer_ != nullptr) outer_->poll_interrupt();
  }

 private:
  const RaggedPlan& plan_;
  const Arrays& arrays_;
  Chunk chunk_;
  Caller* outer_;
  std::size_t next_ = 0;
};

class Runner {
 public:
  Runner(const OpSpec& spec, const RaggedPlan& plan, const Arrays& arrays)
      : spec_(spec), plan_(plan), arrays_(arrays) {}

  void run(const Execution& execution) const {
    std::vector<Chunk> small;
    std::vector<Chunk> whole;
    double small_bytes = 0;
    for (std::int64_t group = 0; group < plan_.grouping->groups(); ++group) {
      const std::int64_t count = plan_.grouping->count(group);
      const std::int64_t bytes = member_bytes(group);
      const bool on_gpu = execution.device.is_cuda();
      if (bytes > kMostBytesOfSmallMember || (on_gpu && count * bytes > kMostBytesOfSharingGroup)) {
        whole.push_back({group, 0, count});
        continue;
      }
      small_bytes += static_cast<double>(count * bytes);
      const std::int64_t usual = (kChunkBytes / bytes / kChunkUnit + 1) * kChunkUnit;
      const std::int64_t length = on_gpu || count < 4 * usual ? count : usual;
      for (std::int64_t first = 0; first + length <= count; first += length) {
        small.push_back({group, first, length});
      }
      small.back().rest = count % length;
    }

    for_each_chunk(execution, std::ssize(small), small_bytes, scratch_bytes(small),
                   [&](std::int64_t i, const Execution& own, void* scratch) {
                     const auto [group, first, count, rest] = small[i];
                     run(own, {group, first, count}, scratch);
                     // A shorter stack might take another route, and get other bits. So the rest go
                     // with members that this thread has done already.
                     if (rest > 0) run(own, {group, first + rest, count}, scratch);
                   });
    const Buffer scratch(scratch_bytes(whole), execution);
    for (const Chunk& chunk : whole) run(execution, chunk, scratch.data());
  }

 private:
  void run(const Execution& execution, const Chunk& chunk, void* scratch) const {
    ChunkCaller caller(plan_, arrays_, chunk, execution);
    std::vector<MemberCopy> gathers;
    for (std::size_t i = 0; i < plan_.inputs.size(); ++i) {
      const Array& given = arrays_.inputs[i];
      const auto& [layout, unit_axis] = plan_.inputs[i];
      if (!layout) {
        caller.add_input(unit_axis ? given.with_axis(*unit_axis) : given);
        continue;
      }
      Places places = layout->places(given, chunk.group, chunk.first);
      if (layout->is_scattered(chunk.group)) {
        gathers.push_back(
            {places, {scratch}, given.dtype, chunk.count, layout->size_in(chunk.group)});
        places = {scratch};
        scratch = static_cast<char*>(scratch) + gathered_bytes(i, chunk);
      }
      const Dims shape = plan_.stack_shape(i, chunk.group, chunk.count);
      caller.add_input(Array::contiguous(places.data, given.dtype, shape, given.device));
    }
    copy_members(execution, gathers);
    spec_.run(caller);
  }

  /// What is read and written for one member, with its status.
  [[nodiscard]] std::int64_t member_bytes(std::int64_t group) const {
    std::size_t bytes = sizeof(std::int32_t);
    for (std::size_t i = 0; i < plan_.inputs.size(); ++i) {
      const auto& layout = plan_.inputs[i].layout;
      const Array& given = arrays_.inputs[i];
      bytes +=
          (layout ? layout->size_in(group) : element_count(given.shape)) * size_of(given.dtype);
    }
    for (const auto& output : plan_.outputs) {
      bytes += output.layout.size_in(group) * size_of(output.dtype);
    }
    return static_cast<std::int64_t>(bytes);
  }

  [[nodiscard]] std::size_t gathered_bytes(std::size_t input, const Chunk& chunk) const {
    const auto& layout = plan_.inputs[input].layout;
    if (!layout || !layout->is_scattered(chunk.group)) return 0;
    const std::size_t bytes =
        chunk.count * layout->size_in(chunk.group) * size_of(arrays_.inputs[input].dtype);
    return (bytes + kAlignment - 1) / kAlignment * kAlignment;
  }

  [[nodiscard]] std::size_t scratch_bytes(const std::vector<Chunk>& chunks) const {
    std::size_t most = 0;
    for (const Chunk& chunk : chunks) {
      std::size_t bytes = 0;
      for (std::size_t i = 0; i < plan_.inputs.size(); ++i) bytes += gathered_bytes(i, chunk);
      most = std::max(most, bytes);
    }
    return most;
  }

  const OpSpec& spec_;
  const RaggedPlan& plan_;
  const Arrays& arrays_;
};

/// `arrays` are the caller's. Single numbers are computed in groups, and then put in order.
void compute(const OpSpec& spec, const RaggedPlan& plan, Arrays arrays,
             const Execution& execution) {
  std::deque<std::optional<Scratch>> held;
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    if (!plan.inputs[i].layout) continue;
    arrays.inputs[i] = contiguous_form(execution, arrays.inputs[i], held.emplace_back());
  }
  std::vector<MemberCopy> reorderings;
  const auto compute_aside = [&](Array& array) {
    void* const aside =
        held.emplace_back().emplace(array.dtype, array.shape, execution).array().data;
    const Places in_order{array.data, plan.grouping->order().on_device()};
    reorderings.push_back({{aside}, in_order, array.dtype, plan.grouping->members(), 1});
    array.data = aside;
  };
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    if (plan.outputs[i].layout.rank() == 0) compute_aside(arrays.outputs[i]);
  }
  if (arrays.status) compute_aside(*arrays.status);

  Runner(spec, plan, arrays).run(execution);
  copy_members(execution, reorderings);
}

}  // namespace

void run_ragged(const OpSpec& spec, SpecCaller& caller, const RaggedPlan& plan) {
  Checks checks(spec.name, caller.context(), &caller);
  const Device device = caller.inputs()[0].device;
  checks.run_on(device);
  checks.naming_function([&] {
    Arrays arrays{{caller.inputs().begin(), caller.inputs().end()}, {}, {}};
    for (const auto& [name, dtype, layout] : plan.outputs) {
      arrays.outputs.push_back(caller.output({name, dtype, {layout.elements()}, device}));
    }
    if (plan.failure_text) {
      arrays.status = caller.status({"status", DType::int32, {plan.grouping->members()}, device},
                                    *plan.failure_text);
    }
    caller.perform([&] { compute(spec, plan, arrays, checks.execution()); });
  });
}

}  // namespace matstack::detail::ops
