// The four general engines, over arrays that have been checked. Every function is built on these.
#pragma once

#include <optional>
#include <vector>

#include "toolkit/functions/function.h"
#include "toolkit/reducers.h"
#include "toolkit/request.h"

namespace matstack::detail::toolkit {

Kinds kinds_of(const Function& function);
DType result_dtype(const Function& function, DType dtype);

/// The function is called at `dtype`. The inputs broadcast to `out`, and may overlap it. For a
/// function with no result, `out` has a shape but no data.
void map(const Request& request, const Function& function, DType dtype,
         std::vector<Argument> inputs, const Array& out);

/// Converts from any type to that of `out`.
void convert_into(const Request& request, const Argument& from, const Array& out);
Tensor converted(const Request& request, const Array& array, DType dtype);

/// Points `argument` at a copy, which it returns, if it overlaps `target`.
std::optional<Tensor> move_clear_of(const Request& request, const Array& target,
                                    Argument& argument);

/// `y`, if the reducer reads it, has the shape of `x` or is a constant. The result lacks the axis.
Tensor reduce(const Request& request, const Reducer& reducer, const Array& x, const Argument& y,
              int axis);

/// The keys are int64, and have the shape of `x` or are a constant.
Tensor scan(const Request& request, const Scanner& scanner, const Array& x, const Argument& keys,
            int axis);

/// The stable order along the last axis of new int64 keys, which it overwrites.
Tensor order_of(const Request& request, const Tensor& keys);

}  // namespace matstack::detail::toolkit
