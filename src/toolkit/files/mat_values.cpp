#include "toolkit/files/mat_values.h"

#include <algorithm>
#include <array>

#include "core/dtype.h"
#include "matstack/toolkit/making.h"
#include "toolkit/files/encoding.h"

namespace matstack::detail::toolkit {
namespace {

struct NumericClass {
  std::string_view name;
  matio_classes kind;
  matio_types type;
  Encoding encoding;
};

constexpr std::array<NumericClass, 11> kNumericClasses{{
    {"double", MAT_C_DOUBLE, MAT_T_DOUBLE, Encoding::float64},
    {"single", MAT_C_SINGLE, MAT_T_SINGLE, Encoding::float32},
    {"int8", MAT_C_INT8, MAT_T_INT8, Encoding::int8},
    {"uint8", MAT_C_UINT8, MAT_T_UINT8, Encoding::uint8},
    {"int16", MAT_C_INT16, MAT_T_INT16, Encoding::int16},
    {"uint16", MAT_C_UINT16, MAT_T_UINT16, Encoding::uint16},
    {"int32", MAT_C_INT32, MAT_T_INT32, Encoding::int32},
    {"uint32", MAT_C_UINT32, MAT_T_UINT32, Encoding::uint32},
    {"int64", MAT_C_INT64, MAT_T_INT64, Encoding::int64},
    {"uint64", MAT_C_UINT64, MAT_T_UINT64, Encoding::uint64},
    {"logical", MAT_C_UINT8, MAT_T_UINT8, Encoding::uint8},
}};

/// Null if there is none.
template <class Key>
const NumericClass* numeric_class(Key NumericClass::*member, Key key) {
  const auto* const found = std::ranges::find(kNumericClasses, key, member);
  return found != kNumericClasses.end() ? found : nullptr;
}

/// `count` values from matio's buffer, or its pair of buffers if the variable is complex.
Tensor decoded(const matvar_t& variable, const void* data, std::int64_t count, DType dtype,
               const Context& context, const std::string& place) {
  Tensor values(dtype, {count}, Device::cpu(), context);
  if (count == 0) return values;
  const NumericClass* const numeric = numeric_class(&NumericClass::type, variable.data_type);
  if (numeric == nullptr) fail(place, "the values are not numbers");
  const Encoding encoding = numeric->encoding;
  const int parts = parts_of(dtype);
  for (int part = 0; part < parts; ++part) {
    const void* from = data;
    if (parts == 2 && data != nullptr) {
      const auto& split = *static_cast<const mat_complex_split_t*>(data);
      from = part == 0 ? split.Re : split.Im;
    }
    if (from == nullptr) fail(place, "the values are missing");
    void* const to = static_cast<char*>(values.raw_data()) + part * scalar_size(dtype);
    if (decoded_dtype(encoding) == real_dtype(dtype)) {
      decode(encoding, std::endian::native, from, count, to, parts, place);
    } else {
      const Tensor stored(decoded_dtype(encoding), {count});
      decode(encoding, std::endian::native, from, count, stored.raw_data(), 1, place);
      if (is_floating(dtype)) require_exact_in_float64(stored, [&](std::int64_t) { return place; });
      copy(cast(stored, real_dtype(dtype), {.context = context}),
           MutableView(to, real_dtype(dtype), {count}, Dims{parts}), context);
    }
  }
  return values;
}

}  // namespace

std::optional<DType> result_dtype(const matvar_t& variable) {
  const matio_classes kind =
      variable.class_type == MAT_C_SPARSE ? MAT_C_DOUBLE : variable.class_type;
  const NumericClass* const numeric = numeric_class(&NumericClass::kind, kind);
  if (numeric == nullptr) return std::nullopt;
  const DType dtype = decoded_dtype(numeric->encoding);
  if (variable.isComplex != 0) return complex_dtype(dtype);
  return variable.isLogical != 0 ? DType::boolean : dtype;
}

void restore_class(matvar_t& variable, std::string_view stated) {
  const NumericClass* const numeric = numeric_class(&NumericClass::name, stated);
  if (variable.data_type != MAT_T_UNKNOWN || numeric == nullptr) return;
  if (variable.class_type == MAT_C_EMPTY) variable.class_type = numeric->kind;
  variable.data_type = numeric->type;
  variable.isLogical = numeric->name == "logical" ? MAT_F_LOGICAL : 0;
}

Tensor dense_array(const matvar_t& variable, const Dims& shape, DType dtype, const Context& context,
                   const std::string& place) {
  const std::int64_t count = checked_count(shape, place);
  if (count > 0 && variable.nbytes / count < Mat_SizeOf(variable.data_type)) {
    fail(place, "there are too few values for shape " + to_string(shape));
  }
  const Tensor values = decoded(variable, variable.data, count, dtype, context, place);
  return Tensor(with_axes_reversed(View(values.raw_data(), dtype, reversed(shape))), Device::cpu(),
                context);
}

Entries sparse_entries(const matvar_t& variable, const Dims& shape, DType dtype,
                       const ReadOptions& options, const std::string& place) {
  const auto* const sparse = static_cast<const mat_sparse_t*>(variable.data);
  if (sparse == nullptr || sparse->jc == nullptr || shape[0] < 0 || shape[1] < 0 ||
      sparse->njc != shape[1] + 1) {
    fail(place, "the column offsets do not match shape " + to_string(shape));
  }
  const auto* const offsets = sparse->jc;
  const std::int64_t count = offsets[shape[1]];
  if (offsets[0] != 0 || !std::is_sorted(offsets, offsets + sparse->njc) ||
      count > std::min(sparse->nir, sparse->ndata) || (count > 0 && sparse->ir == nullptr)) {
    fail(place, "the column offsets do not ascend from 0 to the count of entries");
  }
  require_within_limit({count}, entry_bytes(dtype), options, place);
  Entries entries{.shape = shape,
                  .rows = {sparse->ir, sparse->ir + count},
                  .cols = std::vector<std::int64_t>(count),
                  .values = decoded(variable, sparse->data, count, dtype, options.context, place)};
  for (std::int64_t col = 0; col < shape[1]; ++col) {
    for (std::int64_t entry = offsets[col]; entry < offsets[col + 1]; ++entry) {
      if (entries.rows[entry] >= shape[0]) {
        fail(place, "entry " + to_string(Dims{entries.rows[entry] + 1, col + 1}) +
                        " is outside shape " + to_string(shape));
      }
      entries.cols[entry] = col;
    }
  }
  return entries;
}

}  // namespace matstack::detail::toolkit
