// NumPy's format: a signature, a Python dictionary that describes the array, and its elements.
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>

#include "core/array.h"
#include "core/dtype.h"
#include "toolkit/files/encoding.h"
#include "toolkit/files/formats.h"

namespace matstack::detail::toolkit {
namespace {

constexpr std::string_view kSignature = "\x93NUMPY";
constexpr std::size_t kLengthOffset = kSignature.size() + 2;
constexpr int kMostAxes = 32;

struct NumpyType {
  std::string_view code;
  Encoding encoding;
  bool is_complex = false;

  [[nodiscard]] DType dtype() const {
    return is_complex ? complex_dtype(decoded_dtype(encoding)) : decoded_dtype(encoding);
  }
  [[nodiscard]] std::size_t size() const { return encoded_size(encoding) * (is_complex ? 2 : 1); }
};

/// The first for each DType is the one written.
constexpr std::array<NumpyType, 14> kTypes{{{"f4", Encoding::float32},
                                            {"f8", Encoding::float64},
                                            {"c8", Encoding::float32, true},
                                            {"c16", Encoding::float64, true},
                                            {"i4", Encoding::int32},
                                            {"i8", Encoding::int64},
                                            {"b1", Encoding::boolean},
                                            {"f2", Encoding::float16},
                                            {"i1", Encoding::int8},
                                            {"i2", Encoding::int16},
                                            {"u1", Encoding::uint8},
                                            {"u2", Encoding::uint16},
                                            {"u4", Encoding::uint32},
                                            {"u8", Encoding::uint64}}};

struct Header {
  std::optional<NumpyType> type{};
  std::endian order = std::endian::native;
  std::optional<bool> fortran_order{};
  std::optional<Dims> shape{};
  std::size_t data_offset = 0;
};

class DictionaryParser {
 public:
  /// The dictionary runs from `offset` to the end of `text`.
  DictionaryParser(std::string_view text, std::size_t offset)
      : rest_(text.substr(offset)), header_{.data_offset = text.size()} {}

  Header parse() {
    expect("{");
    while (!accept("}")) {
      parse_item();
      if (!is_next("}")) expect(",");
    }
    if (!header_.type || !header_.fortran_order || !header_.shape) {
      fail(place(), "the header lacks one of descr, fortran_order and shape");
    }
    skip_spaces();
    if (!rest_.empty()) reject("the end of the header");
    return header_;
  }

 private:
  [[nodiscard]] std::string place() const { return at_byte(header_.data_offset - rest_.size()); }

  [[noreturn]] void reject(const std::string& wanted) const {
    fail(place(), "expected " + wanted + ", found " + quote(rest_));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool is_next(std::string_view token) {
    skip_spaces();
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!is_next(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) reject(quote(token));
  }

  std::string_view parse_string() {
    if (!is_next("'") && !is_next("\"")) reject("a string");
    const std::size_t end = rest_.find(rest_[0], 1);
    if (end == std::string_view::npos) reject("a closed string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void parse_item() {
    const std::string_view key = parse_string();
    expect(":");
    if (key == "descr") {
      parse_type();
    } else if (key == "fortran_order") {
      header_.fortran_order = accept("True");
      if (!*header_.fortran_order && !accept("False")) reject("True or False");
    } else if (key == "shape") {
      header_.shape = parse_shape();
    } else {
      fail(place(), "the header has the unknown key " + quote(key));
    }
  }

  void parse_type() {
    if (is_next("[")) fail(place(), "the array has a structured type, expected plain numbers");
    const std::string_view descr = parse_string();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* const type = std::ranges::find(kTypes, code, &NumpyType::code);
    if (type == kTypes.end()) {
      fail(place(), "the array has type " + quote(descr) +
                        ", expected bool, an integer, float16 to float64, complex64 or complex128");
    }
    header_.type = *type;
    if (descr[0] == '<') header_.order = std::endian::little;
    if (descr[0] == '>') header_.order = std::endian::big;
  }

  Dims parse_shape() {
    Dims shape;
    expect("(");
    while (!accept(")")) {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc{} || extent < 0) reject("an extent");
      if (shape.size() == kMostAxes) fail(place(), "the array has more than 32 axes");
      shape.push_back(extent);
      rest_.remove_prefix(end - rest_.data());
      // Python 2 marked its long integers.
      accept("L");
      if (!is_next(")")) expect(",");
    }
    return shape;
  }

  std::string_view rest_;
  Header header_;
};

Header parse_header(std::string_view bytes) {
  if (!bytes.starts_with(kSignature)) {
    fail(at_byte(0), "expected the .npy signature " + quote(kSignature) + ", found " +
                         quote(bytes.substr(0, kSignature.size())));
  }
  const auto require_bytes = [&](std::size_t count) {
    if (bytes.size() < count) fail(at_byte(bytes.size()), "the file is truncated in its header");
  };
  require_bytes(kLengthOffset + 4);
  const int version = static_cast<unsigned char>(bytes[kSignature.size()]);
  if (version < 1 || version > 3) {
    fail(at_byte(kSignature.size()),
         "the format's version is " + std::to_string(version) + ", expected 1, 2 or 3");
  }
  const char* const length = bytes.data() + kLengthOffset;
  const std::size_t begin = kLengthOffset + (version == 1 ? 2 : 4);
  const std::size_t end =
      begin + (version == 1 ? load_number<std::uint16_t>(length, std::endian::little)
                            : load_number<std::uint32_t>(length, std::endian::little));
  require_bytes(end);

  const Header header = DictionaryParser(bytes.substr(0, end), begin).parse();
  const std::size_t needed = checked_count(*header.shape, at_byte(begin)) * header.type->size();
  const std::size_t present = bytes.size() - end;
  if (present != needed) {
    fail(at_byte(end), "shape " + to_string(*header.shape) + " takes " + std::to_string(needed) +
                           " bytes, but " + std::to_string(present) + " follow the header: " +
                           (present < needed ? "the file is truncated" : "expected one array"));
  }
  return header;
}

std::string header_for(const View& array) {
  std::string text = std::endian::native == std::endian::little ? "{'descr': '<" : "{'descr': '>";
  text += std::ranges::find(kTypes, array.dtype(), &NumpyType::dtype)->code;
  text += "', 'fortran_order': False, 'shape': (";
  for (const std::int64_t extent : array.shape()) text += std::to_string(extent) + ", ";
  text += ")}";
  // The elements start at a multiple of 64 bytes.
  text.append(63 - (kLengthOffset + 2 + text.size()) % 64, ' ') += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size() % 256),
                                          static_cast<char>(text.size() / 256)};
  return std::string(kSignature) + version_and_length + text;
}

}  // namespace

VariableInfo describe_npy(std::string_view bytes) {
  const Header header = parse_header(bytes);
  return {.name = "", .dtype = header.type->dtype(), .shape = *header.shape, .is_sparse = false};
}

Tensor read_npy(std::string_view bytes, const ReadOptions& options) {
  const Header header = parse_header(bytes);
  const DType dtype = header.type->dtype();
  const std::string place = at_byte(header.data_offset);
  require_within_limit(*header.shape, size_of(dtype), options, place);

  const Dims stored_shape = *header.fortran_order ? reversed(*header.shape) : *header.shape;
  Tensor stored(dtype, stored_shape, Device::cpu(), options.context);
  decode(header.type->encoding, header.order, bytes.data() + header.data_offset,
         stored.size() * parts_of(dtype), stored.raw_data(), 1, place);
  if (!*header.fortran_order) return stored;
  return {with_axes_reversed(stored), Device::cpu(), options.context};
}

void write_npy(Replacement& file, const View& array, const Context& context) {
  if (array.device().is_cuda() || (array.size() > 0 && !Array::of(array).is_contiguous())) {
    return write_npy(file, host_copy(array, context), context);
  }
  file.append(header_for(array));
  file.append({static_cast<const char*>(array.raw_data()), array.size() * size_of(array.dtype())});
}

}  // namespace matstack::detail::toolkit
