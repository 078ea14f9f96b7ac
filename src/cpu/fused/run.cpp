// The interpreter: takes a few members at a time through a whole program.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <limits>
#include <string>
#include <thread>
#include <utility>

#include "core/caller.h"
#include "core/inline_vector.h"
#include "cpu/backend.h"
#include "cpu/fused/schedule.h"
#include "cpu/parallel.h"
#include "fusion/device/failure.h"
#include "fusion/pass.h"

namespace matstack::detail::cpu {
namespace fused {
namespace {

using namespace fusion;

/// The most members in all the workspaces.
constexpr int kMostMembers = 32;

/// For the running sums of the outputs before `end`.
int sum_bytes(const Pass& pass, const Schedule& schedule, std::size_t end) {
  int packs = 0;
  for (std::size_t i = 0; i < end; ++i) {
    if (pass.outputs[i].is_summed) packs += pass.compiled.program().outputs[i].size();
  }
  return packs * schedule.pack_bytes;
}

template <class S>
class Interpreter {
 public:
  Interpreter(const Launch& launch, const Pass& pass, const Schedule& schedule, void* memory)
      : launch_(launch),
        pass_(pass),
        program_(pass.compiled.program()),
        schedule_(schedule),
        lanes_(schedule.routines.lanes),
        workspace_(static_cast<char*>(memory)),
        spare_(workspace_ + schedule.packs * schedule.workspace_bytes),
        sums_(spare_ + schedule.packs * schedule.spare_bytes) {
    char* const scratch = sums_ + sum_bytes(pass, schedule, program_.outputs.size());
    for (const ScheduledStep& step : schedule.steps) {
      kernels_.push_back(bind_step(program_, schedule, step.node, workspace_, scratch));
    }
    for (std::size_t i = 0; i < pass.inputs.size(); ++i) {
      dense_inputs_.emplace_back(dense_length(pass.inputs[i], program_.inputs[i]));
    }
    for (std::size_t i = 0; i < pass.outputs.size(); ++i) {
      dense_outputs_.emplace_back(dense_length(pass.outputs[i], program_.outputs[i]));
    }
    // What is not live is still moved about, and must not hold slow subnormal numbers.
    std::memset(workspace_, 0, scratch - workspace_);
    for (int id = 0; id < std::ssize(program_.nodes); ++id) {
      const Node& node = program_.nodes[id];
      if (!node.live.empty()) broadcast(id, node.constants.data(), std::ssize(node.constants));
    }
    execute(kShared, 0, 0);
  }

  /// Takes the members from `first` through the program.
  void run(std::int64_t first, FunctionRef<bool()> carries_on) {
    execute(kPerMember, first, 0);
    const std::size_t outputs = program_.outputs.size();
    for (std::int64_t round = 0; round < pass_.rounds; ++round) {
      execute(kPerRound, first, round);
      note_failures();
      for (std::size_t i = program_.scan.carries; i < outputs; ++i) {
        store(i, program_.outputs[i].node, first, round);
      }
      for (int i = 0; i < program_.scan.carries; ++i) {
        for (int pack = 0; pack < schedule_.packs; ++pack) {
          std::memcpy(at(program_.inputs[i].node, pack), at(program_.outputs[i].node, pack),
                      program_.outputs[i].size() * schedule_.pack_bytes);
        }
      }
      if (round % kRoundsPerPoll == kRoundsPerPoll - 1 && !carries_on()) return;
    }
    for (int i = 0; i < program_.scan.carries; ++i) store(i, program_.inputs[i].node, first, 0);
    report(first);
  }

  /// Adds the sums over the members so far to one of the partial sums, and starts again.
  void end_sums(std::int64_t partial) {
    S* sums = reinterpret_cast<S*>(sums_);
    for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
      const int size = pass_.outputs[i].is_summed ? program_.outputs[i].size() : 0;
      S* const to = static_cast<S*>(pass_.outputs[i].operand.data) + partial * size;
      for (int at = 0; at < size; ++at, sums += lanes_) {
        for (int lane = 0; lane < lanes_; ++lane) to[at] += std::exchange(sums[lane], S(0));
      }
    }
  }

 private:
  static constexpr int kRoundsPerPoll = 1024;

  [[nodiscard]] char* workspace(int pack) const {
    return workspace_ + pack * schedule_.workspace_bytes;
  }
  [[nodiscard]] char* at(int node, int pack) const {
    return workspace(pack) + schedule_.offsets[node];
  }
  [[nodiscard]] S* numbers(Ref ref, int pack) const {
    return reinterpret_cast<S*>(at(ref.node, pack)) + ref.element * lanes_;
  }

  void broadcast(int node, const double* values, std::ptrdiff_t count) const {
    for (int pack = 0; pack < schedule_.packs; ++pack) {
      for (int i = 0; i < count; ++i) {
        std::fill_n(numbers({node, i}, pack), lanes_, static_cast<S>(values[i]));
      }
    }
  }

  void execute(Level level, std::int64_t first, std::int64_t round) {
    const int* const code = schedule_.code.data();
    char* const second = schedule_.packs > 1 ? workspace(1) : nullptr;
    for (const Instruction& instruction : schedule_.instructions[level]) {
      if (instruction.routine != nullptr) {
        instruction.routine(code + instruction.code, workspace_);
        if (second != nullptr) instruction.routine(code + instruction.code, second);
      } else if (instruction.input >= 0) {
        load(instruction.input, first, round);
      } else {
        run_step(instruction.step, code + instruction.code);
      }
    }
  }

  /// A port's scalars in each member, or 0 if it needs the general transfer.
  [[nodiscard]] int dense_length(const Binding& binding, const Port& port) const {
    const bool is_plain = !binding.is_number && !binding.is_summed && !binding.operand.conjugate;
    return is_plain && port.size() * sizeof(S) >= 16 && binding.is_dense(port, launch_.grid)
               ? port.size()
               : 0;
  }

  /// A pack past the end of the batch repeats its last member.
  void transfer(Transfer move, DenseTransfer move_dense, std::ptrdiff_t length,
                const Binding& binding, int node, std::int64_t first, std::int64_t round) const {
    const Grid& grid = launch_.grid;
    S* const data = static_cast<S*>(binding.operand.data) + round * binding.round_stride;
    for (int pack = 0; pack < schedule_.packs; ++pack, first += lanes_) {
      if (length > 0 && first + lanes_ <= grid.count) {
        move_dense(data + first * length, length, at(node, pack));
      } else if (round == 0) {
        move(grid, std::min(first, grid.count - 1), binding.operand, at(node, pack));
      } else {
        Operand later = binding.operand;
        later.data = data;
        move(grid, std::min(first, grid.count - 1), later, at(node, pack));
      }
    }
  }

  void load(int input, std::int64_t first, std::int64_t round) const {
    const Port& port = program_.inputs[input];
    const Binding& binding = pass_.inputs[input];
    if (binding.is_number) return broadcast(port.node, binding.number, port.parts);
    const Routines& routines = schedule_.routines;
    transfer(routines.loads[port.parts - 1], routines.dense_load, dense_inputs_[input], binding,
             port.node, first, round);
  }

  void store(std::size_t output, int node, std::int64_t first, std::int64_t round) const {
    if (pass_.outputs[output].is_summed) return add_to_sums(output, node, first);
    const Routines& routines = schedule_.routines;
    transfer(routines.stores[program_.outputs[output].parts - 1], routines.dense_store,
             dense_outputs_[output], pass_.outputs[output], node, first, round);
  }

  void add_to_sums(std::size_t output, int node, std::int64_t first) const {
    char* const sums = sums_ + sum_bytes(pass_, schedule_, output);
    for (int pack = 0; pack < schedule_.packs; ++pack) {
      const std::int64_t members = launch_.grid.count - first - pack * lanes_;
      schedule_.routines.accumulate(sums, at(node, pack), program_.outputs[output].size(),
                                    static_cast<int>(std::min<std::int64_t>(members, lanes_)));
    }
  }

  void run_step(int index, const int* code) {
    const auto [id, quick] = schedule_.steps[index];
    const Node& node = program_.nodes[id];
    if (node.step.conditional && !holds_anywhere(node.arguments.back().refs[0])) return;
    if (quick == nullptr) return run_kernel(index, id);
    bool is_unsure = false;
    for (int pack = 0; pack < schedule_.packs; ++pack) is_unsure |= quick(code, workspace(pack));
    if (!is_unsure) return;

    // The other lanes keep the quick results, or their bits would depend on their neighbours.
    const int count = node.size() * lanes_;
    S* const saved = reinterpret_cast<S*>(spare_);
    for (int pack = 0; pack < schedule_.packs; ++pack) {
      std::copy_n(numbers({id, 0}, pack), count, saved + pack * count);
    }
    run_kernel(index, id);
    for (int pack = 0; pack < schedule_.packs; ++pack) {
      const S* const quick_results = saved + pack * count;
      S* const results = numbers({id, 0}, pack);
      for (int lane = 0; lane < lanes_; ++lane) {
        if (quick_results[node.step.fields[3].position * lanes_ + lane] != 0) continue;
        for (int i = lane; i < count; i += lanes_) results[i] = quick_results[i];
      }
    }
  }

  [[nodiscard]] bool holds_anywhere(Ref condition) const {
    for (int pack = 0; pack < schedule_.packs; ++pack) {
      if (schedule_.routines.any(numbers(condition, pack))) return true;
    }
    return false;
  }

  void run_kernel(int index, int id) const {
    kernels_[index]();
    for (const Field& field : program_.nodes[id].step.fields) {
      if (field.role != Field::Role::indices) continue;
      const int code[] = {field.position * schedule_.pack_bytes, field.rows};
      for (int pack = 0; pack < schedule_.packs; ++pack) {
        schedule_.routines.from_indices(code, at(id, pack));
      }
    }
  }

  void note_failures() {
    for (int pack = 0; program_.failure >= 0 && pack < schedule_.packs; ++pack) {
      if (schedule_.routines.any(at(program_.failure, pack))) [[unlikely]] {
        const S* const found = numbers({program_.failure, 0}, pack);
        has_failures_ = true;
        for (int lane = 0; lane < lanes_; ++lane) {
          int& first = failures_[pack * lanes_ + lane];
          if (first == 0) first = static_cast<int>(found[lane]);
        }
      }
    }
  }

  void report(std::int64_t first) {
    const Grid& grid = launch_.grid;
    const std::int64_t count = std::min<std::int64_t>(schedule_.packs * lanes_, grid.count - first);
    const auto write = [&](const Operand& to, auto part_of) {
      auto* const values = static_cast<std::int32_t*>(to.data);
      if (values == nullptr) return;
      if (!has_failures_ && grid.rank == 1 && to.step(0) == 1)
        return void(std::fill_n(values + first, count, 0));
      for (int i = 0; i < count; ++i) {
        values[to.offset(grid, first + i)] = part_of(failures_[i]);
      }
    };
    write(pass_.status, [](int failure) { return status_of(failure); });
    write(pass_.steps, [](int failure) { return step_of(failure); });
    if (!std::exchange(has_failures_, false)) return;
    for (int i = 0; i < count; ++i) {
      if (failures_[i] != 0) blank(first + i);
    }
    failures_ = {};
  }

  /// A member's outputs are contiguous.
  void blank(std::int64_t member) const {
    for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
      const Binding& output = pass_.outputs[i];
      S* const start =
          static_cast<S*>(output.operand.data) + output.operand.offset(launch_.grid, member);
      for (std::int64_t round = 0; round < (program_.is_stacked(i) ? pass_.rounds : 1); ++round) {
        std::fill_n(start + round * output.round_stride, program_.outputs[i].size(),
                    std::numeric_limits<S>::quiet_NaN());
      }
    }
  }

  const Launch& launch_;
  const Pass& pass_;
  const Program& program_;
  const Schedule& schedule_;
  int lanes_;
  char* workspace_;
  char* spare_;
  char* sums_;
  std::vector<std::function<void()>> kernels_;
  InlineVector<int, 16> dense_inputs_;
  InlineVector<int, 16> dense_outputs_;
  /// The first of each member.
  std::array<int, kMostMembers> failures_{};
  bool has_failures_ = false;
};

const Schedule& schedule_for(const Compiled& compiled, const std::vector<bool>& shared) {
  std::string key = "cpu ";
  for (const bool each : shared) key += each ? 's' : 'o';
  return compiled.find<Schedule>(key, [&] { return make_schedule(compiled.program(), shared); });
}

template <class S>
void interpret(const Launch& launch, const Pass& pass, const Schedule& schedule) {
  const int members = schedule.packs * schedule.routines.lanes;
  const int sums = sum_bytes(pass, schedule, pass.outputs.size());
  const int bytes = schedule.packs * (schedule.workspace_bytes + schedule.spare_bytes) + sums +
                    schedule.scratch_bytes;
  // A partial sum belongs to one item, so that the threads change no bits.
  const int per_item = sums > 0 ? kMembersPerSum : members;
  const Workload workload{.items = (launch.grid.count - 1) / per_item + 1,
                          .nanoseconds_per_item = schedule.nanoseconds * per_item /
                                                  schedule.routines.lanes *
                                                  static_cast<double>(pass.rounds + 1),
                          .scratch_bytes = static_cast<std::size_t>(bytes)};
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> interrupted = false;
  // One member's scan may outlast the time between parallel_for's own polls.
  const auto carries_on = [&] {
    if (std::this_thread::get_id() != caller || launch.execution.caller == nullptr) {
      return !interrupted;
    }
    try {
      launch.execution.caller->poll_interrupt();
    } catch (...) {
      interrupted = true;
      throw;
    }
    return true;
  };
  parallel_for(launch.execution, workload, [&](std::int64_t begin, std::int64_t end, void* memory) {
    Interpreter<S> interpreter(launch, pass, schedule, memory);
    for (std::int64_t item = begin; item < end; ++item) {
      const std::int64_t last = std::min((item + 1) * per_item, launch.grid.count);
      for (std::int64_t first = item * per_item; first < last; first += members) {
        interpreter.run(first, carries_on);
      }
      if (sums > 0) interpreter.end_sums(item);
    }
  });
}

}  // namespace
}  // namespace fused

void run(const Launch& launch, const fusion::Pass& pass) {
  std::vector<bool> shared;
  shared.reserve(pass.inputs.size());
  for (const fusion::Binding& input : pass.inputs) shared.push_back(input.is_shared(launch.grid));
  const fused::Schedule& schedule = fused::schedule_for(pass.compiled, shared);
  if (launch.dtype == DType::float32) return fused::interpret<float>(launch, pass, schedule);
  fused::interpret<double>(launch, pass, schedule);
}

fusion::Engine engine_for(const fusion::Compiled& compiled) {
  // Beyond this many packs the workspace leaves the second level of cache, and single calls win.
  constexpr int kMostPacks = 8 << 10;
  const fusion::Program& program = compiled.program();
  const fused::Schedule& schedule =
      fused::schedule_for(compiled, std::vector<bool>(program.inputs.size()));
  fusion::Engine engine{.description = std::string("the CPU's interpreter for ") +
                                       name_of(active_instruction_set()) + ", " +
                                       std::to_string(schedule.packs * schedule.routines.lanes) +
                                       " members at a time"};
  if (schedule.workspace_bytes / schedule.pack_bytes > kMostPacks) {
    engine.obstacle = "a member's matrices do not fit in the cache";
  } else if (!has_small_steps(program)) {
    engine.obstacle = "a step's matrix is too large for a chip";
  }
  return engine;
}

}  // namespace matstack::detail::cpu
