// The one place that checks and broadcasts a call's arguments.
#pragma once

#include <optional>
#include <vector>

#include "core/array.h"
#include "core/caller.h"
#include "core/execution.h"
#include "core/function_ref.h"
#include "core/inline_vector.h"
#include "core/scratch.h"
#include "frontend/checks.h"

namespace matstack::detail {

/// What a result is when the input matrices have no elements. A scalar's identity is 1.
enum class IfEmpty { zero, identity };

/// An operation names its inputs, then its results, then its status, and then runs. Every array
/// comes back as a stack of matrices: a vector as a column, a scalar as 1×1.
class Call : public Checks {
 public:
  Call(const char* function, Caller& caller, const Context& context)
      : Checks(function, context, &caller), caller_(caller) {}

  // The first input sets the element type and the device. Inputs must outlive the Call.
  Array matrix(const char* name, const Array& array);
  Array square(const char* name, const Array& array);
  /// A stack of vectors, of any length unless one is given.
  Array vector(const char* name, const Array& array, std::optional<std::int64_t> length = {});
  /// A matrix with `rows` rows. It is a vector if it has one axis, or if the call takes `vectors`.
  Array right_hand_side(const char* name, const Array& array, std::int64_t rows,
                        bool vectors = false);
  /// An input of its own type whose last axes, one or none, have the shape `core`.
  Array companion(const char* name, const Array& array, DType dtype, const Dims& core);

  /// A result whose shape is the batch's and then `core`.
  Array output(const char* name, DType dtype, const Dims& core, IfEmpty if_empty = IfEmpty::zero);
  /// A result with `rows` rows and the columns of `b`, so a vector if `b` is one.
  Array solution(const char* name, std::int64_t rows, const Array& b, bool vectors = false);
  /// Absent if the caller wants none. `pivot_cause` explains a positive status, which follows it.
  Array status(const char* pivot_cause = "failed at pivot");

  /// `work` runs unless there is nothing to compute.
  void run(FunctionRef<void(const Execution&)> work);
  /// In that case `if_empty` runs, for results that IfEmpty cannot describe.
  void run(FunctionRef<void(const Execution&)> work, FunctionRef<void(const Execution&)> if_empty);

  [[nodiscard]] DType dtype() const { return inputs_[0]->dtype; }

 private:
  struct Output {
    Output(const Array& array, IfEmpty if_empty) : array(array), if_empty(if_empty) {}

    Array array;
    IfEmpty if_empty;
  };
  /// An output that overlaps an input is computed aside, and then copied.
  struct Temporary {
    Scratch scratch;
    Array target;
  };

  void add_input(const char* name, const Array& array, int core_axes);
  void require_floating(const char* name, const Array& array) const;
  Array add_output(const OutputRequest& request, const Array& given, IfEmpty if_empty);

  Caller& caller_;
  Dims batch_shape_;
  InlineVector<const Array*, 8> inputs_;
  InlineVector<Output, 6> outputs_;
  std::vector<Temporary> temporaries_;
  bool has_elements_to_compute_ = false;
};

}  // namespace matstack::detail
