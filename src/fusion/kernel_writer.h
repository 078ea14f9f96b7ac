// What the two forms of a generated kernel share.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "fusion/cuda_source.h"

namespace matstack::detail::fusion {

/// Joins words, whole numbers and truth values.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_same_v<Part, bool>) {
      text += part ? "true" : "false";
    } else if constexpr (std::is_integral_v<Part>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// The tile kernel that serves a step.
struct StepKernel {
  /// In terms of the element type T and the order N.
  const char* type;
  const char* header;
  int scratch_bytes;
  /// Whether one thread keeps it all in registers.
  bool unrolled;
};

/// Whether a step is so small that one thread should take it.
bool is_light(const Step& step);
StepKernel kernel_for(const Step& step, DType precision);

class KernelWriter {
 protected:
  /// What a block may have on any card without asking.
  static constexpr int kMostSharedBytes = 48 << 10;

  KernelWriter(const Program& program, std::string_view layouts);

  [[nodiscard]] const Port& port(std::size_t index) const;
  [[nodiscard]] std::size_t output_port(std::size_t output) const {
    return program_.inputs.size() + output;
  }
  [[nodiscard]] bool is_live_input(std::size_t input) const {
    return !program_.nodes[program_.inputs[input].node].live.empty();
  }
  [[nodiscard]] bool is_shared(std::size_t input) const {
    return layouts_[input] == kShared || layouts_[input] == kSharedConjugate;
  }
  /// The most scalars that move as one, for a port whose place on chip is a multiple of `room`.
  [[nodiscard]] int unit_of(std::size_t index, int room = 0) const;
  [[nodiscard]] std::string shape_of(std::size_t index, int room = 0) const;
  [[nodiscard]] std::string literal(double number) const;

  /// Returns the name of a function of x, y and z.
  std::string use_map(Map map);
  /// Returns the name of an array in device memory.
  std::string add_table(const char* type, const std::vector<std::string>& entries);
  std::string add_constants(const Node& node);
  /// Reserves room in the block's memory, and returns where.
  int add_to_block(int size);
  int add_shared_input(std::size_t input);
  /// Who runs a step's kernel, and where its scratch is.
  enum class Runner { thread, thread_with_scratch, team };
  /// Defines step`id`([team,] pointers to each argument and to the results[, scratch]), for
  /// arguments with these strides.
  void define_step(int id, const std::vector<Strided>& arguments, Runner runner);
  /// Statements that run a quick step on the pointers a0, a1 and `made`, for the columns from
  /// `first` that are `stride` apart, and leave `quick`.
  std::string quick_step(const Node& node, const std::vector<Strided>& arguments,
                         const std::string& first, int stride);

  /// `early_loads` start before the block waits for what it shares. Nothing if it does not fit.
  std::optional<KernelSource> assemble(int team_size, int scalars_per_warp,
                                       const std::string& early_loads, const std::string& body);

  const Program& program_;
  std::string_view layouts_;
  int scalar_bytes_;
  /// For each node, which input it is, or -1.
  std::vector<int> input_of_;
  std::string block_loads_;

 private:
  std::set<std::string> headers_;
  std::set<Map> maps_;
  std::string definitions_;
  int tables_ = 0;
  int block_scalars_ = 0;
  bool unrolls_steps_ = false;
};

/// A thread to a member, with its numbers in registers. Nothing if they are too many.
std::optional<KernelSource> write_for_threads(const Program& program, std::string_view layouts);
/// Part of a warp to a member, with its numbers in shared memory. Nothing if they are too many.
std::optional<KernelSource> write_for_teams(const Program& program, std::string_view layouts);

}  // namespace matstack::detail::fusion
