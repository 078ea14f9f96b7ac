// Checks and broadcasts the arguments of a fused program, and runs it on their device.
#pragma once

#include <complex>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/array.h"
#include "core/caller.h"
#include "fusion/pass.h"
#include "matstack/context.h"

namespace matstack::detail {

/// An array, or else a number that all members share.
struct FusedInput {
  FusedInput(const Array& array) : array(&array) {}
  FusedInput(std::complex<double> number) : number(number) {}

  const Array* array = nullptr;
  std::complex<double> number;
};

/// What a call is to say of each member: its status, and the number of the step that failed.
enum class Wanted { nothing, status, steps, status_and_steps };

/// Asks the caller for new, contiguous outputs with the whole batch's shape, and then for a status
/// for each thing that is wanted. Throws fusion::Unavailable if the device cannot run the program.
///
/// On the CPU, if no step's failure counts, an output that is not stacked may be `summed`. In place
/// of the batch it then has one axis of partial sums.
void run_fused(const fusion::Compiled& compiled, Caller& caller, std::span<const FusedInput> inputs,
               const Context& context, Wanted wanted, const std::vector<bool>& summed = {});

fusion::Engine engine_for(const fusion::Compiled& compiled, bool on_gpu);

/// For a caller that keeps only a program's text. The recent ones are remembered.
std::shared_ptr<const fusion::Compiled> find_compiled(std::string_view text);

}  // namespace matstack::detail
