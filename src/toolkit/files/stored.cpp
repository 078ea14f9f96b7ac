#include "toolkit/files/stored.h"

#include <algorithm>

namespace matstack::detail::toolkit {
namespace {

View with_layout(const View& array, const Dims& shape, const Dims& strides) {
  const View view(array.raw_data(), array.dtype(), shape, strides, array.device());
  return array.is_conjugated() ? view.conjugated() : view;
}

}  // namespace

void fail(const std::string& place, const std::string& cause) {
  throw FileError(place + ": " + cause);
}

std::string at_byte(std::size_t offset) { return "byte " + std::to_string(offset); }

std::string quote(std::string_view text) {
  constexpr std::size_t kMostShown = 64;
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string quoted = "\"";
  std::size_t shown = 0;
  for (; shown < text.size() && quoted.size() <= kMostShown; ++shown) {
    const auto byte = static_cast<unsigned char>(text[shown]);
    if (byte >= ' ' && byte <= '~') {
      quoted += text[shown];
    } else {
      quoted += {'\\', 'x', kHexDigits[byte / 16], kHexDigits[byte % 16]};
    }
  }
  return quoted + (shown < text.size() ? "...\"" : "\"");
}

std::int64_t checked_count(const Dims& shape, const std::string& place) {
  // Leaves room to count the bytes of the widest entry.
  constexpr std::int64_t kMost = std::int64_t{1} << 56;
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, std::max<std::int64_t>(extent, 1), &count) ||
        count > kMost) {
      fail(place, "shape " + to_string(shape) + " cannot be addressed");
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

void require_within_limit(const Dims& shape, std::size_t element_bytes, const ReadOptions& options,
                          const std::string& place) {
  const std::int64_t bytes = checked_count(shape, place) * static_cast<std::int64_t>(element_bytes);
  if (bytes > options.max_bytes) {
    fail(place, "shape " + to_string(shape) + " needs " + std::to_string(bytes) +
                    " bytes, over the limit max_bytes = " + std::to_string(options.max_bytes));
  }
}

void require_exact_in_float64(const Tensor& values,
                              FunctionRef<std::string(std::int64_t index)> place_of) {
  if (values.dtype() != DType::int64) return;
  const auto* const integers = values.data<std::int64_t>();
  for (std::int64_t i = 0, size = values.size(); i < size; ++i) {
    const auto rounded = static_cast<double>(integers[i]);
    if (rounded >= 0x1p63 || static_cast<std::int64_t>(rounded) != integers[i]) {
      fail(place_of(i), "the integer " + std::to_string(integers[i]) +
                            " would be rounded, as sparse and complex values are float64");
    }
  }
}

std::size_t entry_bytes(DType dtype) { return 2 * sizeof(std::int64_t) + size_of(dtype); }

Tensor host_copy(const View& array, const Context& context) {
  Tensor host(array.dtype(), array.shape());
  copy(array, host, context);
  return host;
}

Dims reversed(const Dims& dims) {
  Dims result;
  for (int axis = dims.size() - 1; axis >= 0; --axis) result.push_back(dims[axis]);
  return result;
}

View with_axes_reversed(const View& array) {
  return with_layout(array, reversed(array.shape()), reversed(array.strides()));
}

View with_matrix_axes(const View& array) {
  Dims shape = array.shape();
  Dims strides = array.strides();
  while (shape.size() < 2) {
    shape.push_back(1);
    strides.push_back(1);
  }
  return with_layout(array, shape, strides);
}

}  // namespace matstack::detail::toolkit
