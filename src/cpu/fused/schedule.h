// A program as the interpreter runs it: instructions on a workspace that holds a pack of members.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "cpu/fused/routines.h"
#include "fusion/program.h"

namespace matstack::detail::cpu::fused {

struct Instruction {
  /// Null for a load or a step.
  Routine routine;
  /// Where its code starts.
  int code;
  /// Which input a load reads, or else which step it is.
  int input = -1;
  int step = -1;
};

struct ScheduledStep {
  int node;
  QuickRoutine quick;
};

/// How often a node's numbers change.
enum Level { kShared, kPerMember, kPerRound, kLevels };

struct Schedule {
  Routines routines;
  int pack_bytes;
  /// Workspaces that run in step. Some kernels take two packs at once.
  int packs = 1;
  int workspace_bytes = 0;
  /// For the kernels of the steps.
  int scratch_bytes = 0;
  /// Holds a quick step's results while its kernel runs.
  int spare_bytes = 0;
  /// Of each node, in bytes.
  std::vector<int> offsets{};
  std::vector<int> code{};
  std::array<std::vector<Instruction>, kLevels> instructions{};
  std::vector<ScheduledStep> steps{};
  /// A rough cost of one round on one pack.
  double nanoseconds = 0;
};

/// `shared` says of each input whether all members read the same.
Schedule make_schedule(const fusion::Program& program, const std::vector<bool>& shared);

/// Runs a step's kernel on all the workspaces, which follow each other from `workspace`.
std::function<void()> bind_step(const fusion::Program& program, const Schedule& schedule, int node,
                                char* workspace, void* scratch);

struct StepNeeds {
  int matrices;
  int scratch_bytes;
  double work;
};
StepNeeds needs_of(const fusion::Step& step, DType precision);

}  // namespace matstack::detail::cpu::fused
