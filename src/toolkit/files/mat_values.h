// The types and the numbers of matio's variables.
#pragma once

#include <matio.h>

#include <optional>
#include <string>
#include <string_view>

#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {

/// Nothing for what is not an array of numbers.
std::optional<DType> result_dtype(const matvar_t& variable);
/// Gives a variable the numeric class that its file states, if matio found none.
void restore_class(matvar_t& variable, std::string_view stated);

/// These take a variable that matio has loaded.
Tensor dense_array(const matvar_t& variable, const Dims& shape, DType dtype, const Context& context,
                   const std::string& place);
Entries sparse_entries(const matvar_t& variable, const Dims& shape, DType dtype,
                       const ReadOptions& options, const std::string& place);

}  // namespace matstack::detail::toolkit
