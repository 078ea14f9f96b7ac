// What a C++ function does to one member, as it was traced.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/array.h"
#include "core/caller.h"
#include "fusion/graph.h"
#include "fusion/pass.h"
#include "matstack/fuse.h"
#include "ops/spec.h"

namespace matstack::detail {

enum class LinkKind {
  input,
  number,
  identity,
  map,
  transpose,
  block,
  concat,
  product,
  step,
  result
};

/// One matrix, made from earlier ones. A step is none itself, and its results follow it.
struct Link {
  LinkKind kind;
  std::int64_t rows = 1;
  std::int64_t cols = 1;
  bool complex = false;
  std::vector<int> arguments{};
  /// Of a map or a step.
  std::string function{};
  /// A block's first row and column, a join's axis, or which result it is.
  std::array<std::int64_t, 2> place{};
  std::complex<double> number{};
  fusion::StepOptions options{};
  /// Of a step that can fail, counted from 1.
  int step_number = 0;
};

/// Gives an operation a step's options. A subclass says where the results go.
class StepCaller : public ops::SpecCaller {
 public:
  StepCaller(const fusion::StepOptions& options, const Context& context)
      : options_(options), context_(context) {}

  [[nodiscard]] const Context& context() const override { return context_; }
  [[nodiscard]] bool flag(const char* name) const override { return options_.at(name) != 0; }
  [[nodiscard]] std::int64_t integer(const char* name) const override {
    return static_cast<std::int64_t>(options_.at(name));
  }
  [[nodiscard]] std::optional<double> optional_real(const char* name) const override {
    return options_.at(name);
  }
  [[nodiscard]] std::size_t choice(const char* name,
                                   std::span<const char* const> /*words*/) const override {
    return static_cast<std::size_t>(options_.at(name));
  }

 private:
  const fusion::StepOptions& options_;
  Context context_;
};

class Chain {
 public:
  /// Traces `function`, whose arguments are these links.
  Chain(DType precision, std::vector<Link> inputs, const TraceFunction& function);

  /// The chain that this thread is tracing. Throws if there is none.
  static Chain& current();

  Traced add(std::string_view function, std::span<const Term> terms,
             std::array<std::int64_t, 4> numbers);
  std::vector<Traced> add_step(const char* function, std::initializer_list<Term> terms,
                               fusion::StepOptions options = {});

  [[nodiscard]] DType precision() const { return precision_; }
  [[nodiscard]] DType dtype_of(const Link& link) const;
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }
  [[nodiscard]] const std::vector<int>& outputs() const { return outputs_; }
  /// The words for the failure of a step, by its number. They last as long as the chain.
  [[nodiscard]] FailureText failure_text(int step_number) const;
  /// Null if a matrix is too large for a pass.
  [[nodiscard]] const fusion::Compiled* pass() const { return pass_.get(); }

 private:
  struct Origin {
    std::string function;
    const char* pivot_cause;
  };

  int position_of(const Term& term);
  Traced append(Link link);
  Link shaped(std::string_view function, const std::vector<int>& arguments,
              std::array<std::int64_t, 4> numbers);
  void lower();

  DType precision_;
  std::uint64_t identity_;
  std::vector<Link> links_;
  std::vector<int> outputs_;
  std::deque<Origin> origins_;
  std::unique_ptr<const fusion::Compiled> pass_;
};

/// A fused function's outputs, and for each member its status and the number of its failed step.
struct ChainResults {
  std::vector<Tensor> outputs;
  Tensor status;
  Tensor steps;
};

/// For matrices that are too large for a pass. It waits for the GPU after a step that can fail.
ChainResults run_by_steps(const Chain& chain, std::span<const FusedArgument> arguments,
                          const Dims& batch, Device device, const Context& context);

}  // namespace matstack::detail
