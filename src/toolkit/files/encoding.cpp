#include "toolkit/files/encoding.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {
namespace {

struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    float magnitude = std::ldexp(static_cast<float>(exponent == 0 ? fraction : 1024 + fraction),
                                 std::max(exponent, 1) - 25);
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 != 0 ? -magnitude : magnitude;
  }
};

/// Calls `visitor(encoded, decoded)` with a value of each type.
template <class Visitor>
auto visit_encoding(Encoding encoding, const Visitor& visitor) {
  if (encoding == Encoding::boolean) return visitor(std::uint8_t{}, bool{});
  if (encoding == Encoding::int8) return visitor(std::int8_t{}, std::int32_t{});
  if (encoding == Encoding::uint8) return visitor(std::uint8_t{}, std::int32_t{});
  if (encoding == Encoding::int16) return visitor(std::int16_t{}, std::int32_t{});
  if (encoding == Encoding::uint16) return visitor(std::uint16_t{}, std::int32_t{});
  if (encoding == Encoding::int32) return visitor(std::int32_t{}, std::int32_t{});
  if (encoding == Encoding::uint32) return visitor(std::uint32_t{}, std::int64_t{});
  if (encoding == Encoding::int64) return visitor(std::int64_t{}, std::int64_t{});
  if (encoding == Encoding::uint64) return visitor(std::uint64_t{}, std::int64_t{});
  if (encoding == Encoding::float16) return visitor(Half{}, float{});
  if (encoding == Encoding::float32) return visitor(float{}, float{});
  return visitor(double{}, double{});
}

}  // namespace

std::size_t encoded_size(Encoding encoding) {
  return visit_encoding(encoding, [](auto encoded, auto) { return sizeof(encoded); });
}

DType decoded_dtype(Encoding encoding) {
  return visit_encoding(encoding, []<class To>(auto, To) { return dtype_of<To>(); });
}

void decode(Encoding encoding, std::endian order, const void* from, std::int64_t count, void* to,
            std::int64_t stride, const std::string& place) {
  visit_encoding(encoding, [&]<class From, class To>(From, To) {
    for (std::int64_t i = 0; i < count; ++i) {
      const auto value =
          load_number<From>(static_cast<const char*>(from) + i * sizeof(From), order);
      if constexpr (std::is_same_v<From, std::uint64_t>) {
        if (value > std::numeric_limits<std::int64_t>::max()) {
          fail(place, "element " + std::to_string(i) + " is " + std::to_string(value) +
                          ", which int64 cannot hold");
        }
      }
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers, not characters.
      static_cast<To*>(to)[i * stride] = static_cast<To>(value);
    }
  });
}

double decode_as_double(Encoding encoding, std::endian order, const char* from) {
  return visit_encoding(encoding, [&]<class From, class To>(From, To) {
    return static_cast<double>(static_cast<To>(load_number<From>(from, order)));
  });
}

}  // namespace matstack::detail::toolkit
