// The numbers of binary files, which come in more types than a Tensor does.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

#include "matstack/types.h"

namespace matstack::detail::toolkit {

enum class Encoding : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  float32,
  float64
};

std::size_t encoded_size(Encoding encoding);
/// The narrowest type that holds the encoding's values.
DType decoded_dtype(Encoding encoding);

/// Writes `count` numbers to `to`, `stride` apart, as decoded_dtype(). Fails for a uint64 that
/// int64 cannot hold.
void decode(Encoding encoding, std::endian order, const void* from, std::int64_t count, void* to,
            std::int64_t stride, const std::string& place);

/// One number, of an encoding that float64 holds exactly.
double decode_as_double(Encoding encoding, std::endian order, const char* from);

/// `from` need not be aligned.
template <class T>
T load_number(const char* from, std::endian order) {
  std::array<char, sizeof(T)> bytes;
  std::memcpy(bytes.data(), from, sizeof(T));
  if (order != std::endian::native) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

}  // namespace matstack::detail::toolkit
