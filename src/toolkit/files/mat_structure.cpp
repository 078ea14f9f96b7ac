#include "toolkit/files/mat_structure.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <new>
#include <string>

#include "toolkit/files/encoding.h"
#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {
namespace {

constexpr std::size_t kHeaderBytes = 128;
constexpr std::size_t kTagBytes = 8;

// The types of elements, and the bytes in one number of each type. 0 is not a number.
constexpr std::uint32_t kInt8 = 1;
constexpr std::uint32_t kInt32 = 5;
constexpr std::uint32_t kUint32 = 6;
constexpr std::uint32_t kMatrix = 14;
constexpr std::uint32_t kCompressed = 15;
constexpr std::array<std::size_t, 14> kNumberBytes{0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};

// The classes of matrices. Those between kSparse and kFunction are numeric.
constexpr std::uint32_t kCell = 1;
constexpr std::uint32_t kStruct = 2;
constexpr std::uint32_t kChar = 4;
constexpr std::uint32_t kSparse = 5;
constexpr std::uint32_t kFunction = 16;
constexpr std::uint32_t kOpaque = 17;
constexpr std::uint32_t kComplexFlag = 0x800;

std::endian byte_order(std::string_view bytes) {
  return bytes[kHeaderBytes - 2] == 'I' ? std::endian::little : std::endian::big;
}

/// The content of one variable, inflated if it is compressed.
class Content {
 public:
  Content(std::string_view bytes, bool is_compressed, const std::string& place)
      : bytes_(bytes), is_compressed_(is_compressed), place_(place) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
    if (is_compressed && inflateInit(&stream_) != Z_OK) throw std::bad_alloc();
  }
  Content(const Content&) = delete;
  Content& operator=(const Content&) = delete;
  ~Content() {
    if (is_compressed_) inflateEnd(&stream_);
  }

  [[nodiscard]] std::size_t position() const { return position_; }

  /// The next few bytes, valid until the next call.
  const char* take(std::size_t count) {
    if (!is_compressed_) {
      skip_to(position_ + count);
      return bytes_.data() + position_ - count;
    }
    if (inflate_some(count) < count) fail(place_, "the compressed data end too soon");
    position_ += count;
    return buffer_.data();
  }

  void skip_to(std::size_t position) {
    if (is_compressed_) {
      while (position_ < position) take(std::min(position - position_, buffer_.size()));
    } else {
      if (position > bytes_.size()) fail(place_, "the data end too soon");
      position_ = position;
    }
  }

  /// Inflates the rest, since zlib compares its checksum at the end of the stream.
  void require_end_by(std::size_t end) {
    while (is_compressed_ && inflate_some(buffer_.size()) > 0) {
      if (stream_.total_out > end) fail(place_, "the compressed data run on past the array");
    }
  }

 private:
  std::size_t inflate_some(std::size_t count) {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
    stream_.avail_out = static_cast<uInt>(count);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    // A stream that merely lacks its end is accepted, as it is by SciPy.
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      fail(place_, std::string("the compressed data are damaged: ") +
                       (stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
    return count - stream_.avail_out;
  }

  std::string_view bytes_;
  bool is_compressed_;
  const std::string& place_;
  std::size_t position_ = 0;
  z_stream stream_{};
  std::array<char, 16384> buffer_;
};

struct Element {
  std::uint32_t type;
  std::size_t bytes;
  /// Where the next element starts.
  std::size_t end;
};

class VariableChecker {
 public:
  /// `bytes` is a matrix element with its tag, or the stream that inflates to one.
  VariableChecker(std::string_view bytes, bool is_compressed, std::endian order, std::size_t offset,
                  std::string_view wanted)
      : place_(at_byte(offset)),
        content_(bytes, is_compressed, place_),
        order_(order),
        wanted_(wanted) {}

  void check() {
    const Element matrix = take_tag(SIZE_MAX);
    check_matrix(matrix, 0);
    if (is_wanted_) content_.require_end_by(matrix.end);
  }

 private:
  std::uint32_t take_word() { return load_number<std::uint32_t>(content_.take(4), order_); }

  /// The next element's tag, within an element that ends at `limit`.
  Element take_tag(std::size_t limit) {
    if (limit - content_.position() < kTagBytes) fail(place_, "a part of the array is missing");
    const std::uint32_t word = take_word();
    // Up to four bytes share the eight of their tag.
    const bool is_small = word >> 16 != 0;
    const std::size_t bytes = is_small ? word >> 16 : take_word();
    const std::size_t room = is_small ? 4 : limit - content_.position();
    if (bytes > room) {
      fail(place_, "a part of the array claims " + std::to_string(bytes) + " bytes, but has " +
                       std::to_string(room));
    }
    return {word & 0xffff, bytes, content_.position() + std::min((bytes + 7) / 8 * 8, room)};
  }

  /// The previous element is skipped only now, so that a check can stop at a tag.
  Element next_in(const Element& parent, const Element& previous) {
    content_.skip_to(previous.end);
    return take_tag(parent.end);
  }

  void require_words(const Element& element, std::uint32_t type, std::size_t fewest,
                     std::size_t most, const char* what) const {
    if (element.type != type || element.bytes % 4 != 0 || element.bytes / 4 < fewest ||
        element.bytes / 4 > most) {
      fail(place_, std::string("expected ") + what + ", found " + std::to_string(element.bytes) +
                       " bytes of type " + std::to_string(element.type));
    }
  }

  std::size_t count_numbers(const Element& element) const {
    if (element.type >= kNumberBytes.size() || kNumberBytes[element.type] == 0) {
      fail(place_, "expected numbers, found data of type " + std::to_string(element.type));
    }
    return element.bytes / kNumberBytes[element.type];
  }

  void require_count(const Element& element, std::size_t count, const char* what) const {
    if (count_numbers(element) != count) {
      fail(place_, "expected " + std::to_string(count) + " " + what + ", found " +
                       std::to_string(count_numbers(element)));
    }
  }

  void require_name(const Element& element) const {
    if (element.type != kInt8) {
      fail(place_, "expected an ASCII name, found data of type " + std::to_string(element.type));
    }
  }

  void take_name(const Element& element) {
    const std::size_t length = std::min<std::size_t>(element.bytes, 4096);
    if (length == 0) return;
    std::string_view name(content_.take(length), length);
    name = name.substr(0, name.find('\0'));
    is_wanted_ = name == wanted_;
    place_ = "variable " + quote(name) + " at " + place_;
  }

  void check_matrix(const Element& matrix, int depth, bool is_field = false) {
    if (matrix.type != kMatrix) {
      fail(place_, "expected an array, found data of type " + std::to_string(matrix.type));
    }
    require_shallow(depth, place_);
    if (matrix.bytes == 0) return;

    Element part = take_tag(matrix.end);
    require_words(part, kUint32, 2, 2, "the array's flags");
    const std::uint32_t flags = take_word();
    const std::uint32_t kind = flags & 0xff;
    // An object has its name where an array has its shape.
    if (kind == kOpaque) return require_name(next_in(matrix, part));
    if (kind == 0 || kind > kOpaque) fail(place_, "unknown class " + std::to_string(kind));

    part = next_in(matrix, part);
    require_words(part, kInt32, 2, 32, "an int32 shape of 2 to 32 axes");
    Dims shape;
    for (std::size_t i = 0; i < part.bytes / 4; ++i) {
      shape.push_back(static_cast<std::int32_t>(take_word()));
    }
    part = next_in(matrix, part);
    require_name(part);
    // matio would take a field's own name for the parts that follow it.
    if (is_field && part.end - content_.position() > 4) fail(place_, "a field has a second name");
    if (depth == 0) take_name(part);

    const bool is_complex = (flags & kComplexFlag) != 0;
    if (kind == kSparse) return check_sparse(matrix, part, shape, is_complex, depth);
    auto count = static_cast<std::size_t>(checked_count(shape, place_));
    if (kind > kSparse && kind < kFunction) {
      part = next_in(matrix, part);
      require_count(part, count, "values");
      if (depth == 0 && !is_wanted_) return;
      if (is_complex) require_count(part = next_in(matrix, part), count, "imaginary parts");
      content_.skip_to(content_.position() + part.bytes);
    } else if (kind == kChar) {
      if (count > 0) next_in(matrix, part);
    } else if (kind == kCell || kind == kStruct || kind == kFunction) {
      const std::size_t fields = kind == kStruct ? count_fields(matrix, part) : 1;
      for (; fields > 0 && count > 0; --count) {
        for (std::size_t field = 0; field < fields; ++field) {
          check_matrix(part = next_in(matrix, part), depth + 1, kind == kStruct);
        }
      }
    }
  }

  /// Leaves `part` at the fields' names.
  std::size_t count_fields(const Element& matrix, Element& part) {
    part = next_in(matrix, part);
    require_words(part, kInt32, 1, 1, "the length of the fields' names");
    const std::size_t length = take_word();
    if (content_.position() != part.end) fail(place_, "the length of the fields' names is padded");
    part = next_in(matrix, part);
    require_name(part);
    if (part.bytes == 0) return 0;
    if (length == 0 || part.bytes % length != 0) fail(place_, "the fields' names are cut short");
    return part.bytes / length;
  }

  void check_sparse(const Element& matrix, const Element& name, const Dims& shape, bool is_complex,
                    int depth) {
    if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0) {
      fail(place_, "a sparse matrix cannot have shape " + to_string(shape));
    }
    Element part = next_in(matrix, name);
    count_numbers(part);
    if (depth == 0 && !is_wanted_) return;
    part = next_in(matrix, part);
    require_count(part, shape[1] + 1, "column offsets");
    part = next_in(matrix, part);
    const std::size_t values = count_numbers(part);
    if (is_complex) require_count(part = next_in(matrix, part), values, "imaginary parts");
    content_.skip_to(content_.position() + part.bytes);
  }

  std::string place_;
  Content content_;
  std::endian order_;
  std::string_view wanted_;
  bool is_wanted_ = false;
};

}  // namespace

void require_shallow(int depth, const std::string& place) {
  if (depth > 32) fail(place, "structs and cells nest more than 32 deep");
}

bool is_hdf5_mat(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes && bytes.starts_with("MATLAB")) {
    fail(at_byte(bytes.size()), "the file is truncated in its header");
  }
  const std::string_view mark = bytes.substr(std::min(kHeaderBytes - 4, bytes.size()), 4);
  using namespace std::string_view_literals;
  if (mark == "\0\1IM"sv || mark == "\1\0MI"sv) return false;
  if (mark == "\0\2IM"sv || mark == "\2\0MI"sv) return true;
  fail(at_byte(0), "expected a MAT-file of version 5 to 7.3, as save -v7 writes, found " +
                       quote(bytes.substr(0, kHeaderBytes)));
}

std::size_t check_mat5(std::string_view bytes, std::string_view wanted) {
  const std::endian order = byte_order(bytes);
  std::size_t variables = 0;
  for (std::size_t offset = kHeaderBytes; offset < bytes.size(); ++variables) {
    const std::string_view rest = bytes.substr(offset);
    if (rest.size() < kTagBytes) fail(at_byte(offset), "the file is truncated in a variable's tag");
    const auto type = load_number<std::uint32_t>(rest.data(), order);
    const std::size_t size = load_number<std::uint32_t>(rest.data() + 4, order);
    if (type != kMatrix && type != kCompressed) {
      fail(at_byte(offset), "expected a variable, found data of type " + std::to_string(type));
    }
    if (size > rest.size() - kTagBytes) {
      fail(at_byte(offset), "a variable claims " + std::to_string(size) + " bytes, but " +
                                std::to_string(rest.size() - kTagBytes) +
                                " follow: the file is truncated");
    }
    const bool is_compressed = type == kCompressed;
    VariableChecker(is_compressed ? rest.substr(kTagBytes, size) : rest.substr(0, kTagBytes + size),
                    is_compressed, order, offset, wanted)
        .check();
    offset += kTagBytes + size;
  }
  return variables;
}

}  // namespace matstack::detail::toolkit
