#include "toolkit/files/mat_structure.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "toolkit/files/encoding.h"
#include "toolkit/files/mat_content.h"
#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {
namespace {

constexpr std::size_t kHeaderBytes = 128;
constexpr std::size_t kTagBytes = 8;
constexpr std::size_t kLongestName = 4096;
/// In listing a compressed array, matio keeps zlib's state, or else loads one smaller than that.
constexpr std::size_t kInflaterBytes = 40 << 10;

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

struct Element {
  std::uint32_t type;
  std::size_t bytes;
  /// Where the next element starts.
  std::size_t end;
};

/// What the checks of all variables share.
struct Survey {
  std::string_view wanted;
  ListBudget budget;
  MatOutline outline{};
};

class VariableChecker {
 public:
  /// `bytes` is a matrix element with its tag, or the stream that inflates to one.
  VariableChecker(std::string_view bytes, bool is_compressed, std::endian order, std::size_t offset,
                  Survey& survey)
      : place_(at_byte(offset)),
        content_(bytes, is_compressed, place_),
        order_(order),
        is_compressed_(is_compressed),
        survey_(survey) {}

  void check() {
    const Element matrix = take_tag(SIZE_MAX);
    if (is_compressed_) survey_.budget.spend(kInflaterBytes, place_);
    check_matrix(matrix, "", 0);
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
    survey_.budget.spend(element.bytes, place_);
  }

  /// The text before any zero in the next `length` bytes.
  std::string take_text(std::size_t length) {
    if (length > kLongestName) fail(place_, "a name takes " + std::to_string(length) + " bytes");
    const std::string_view text = length > 0 ? std::string_view(content_.take(length), length) : "";
    return std::string(text.substr(0, text.find('\0')));
  }

  std::string take_name(const Element& element) {
    std::string name = take_text(element.bytes);
    if (name.empty()) return name;
    is_wanted_ = name == survey_.wanted;
    place_ = "variable " + quote(name) + " at " + place_;
    return name;
  }

  /// An outermost array has its name within it.
  void check_matrix(const Element& matrix, std::string name, int depth, bool is_field = false) {
    if (matrix.type != kMatrix) {
      fail(place_, "expected an array, found data of type " + std::to_string(matrix.type));
    }
    require_shallow(depth, place_);
    survey_.budget.spend_on_array(name, place_);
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
    if (depth == 0) name = take_name(part);
    const bool has_arrays = kind == kCell || kind == kStruct || kind == kFunction;
    const bool is_held = is_compressed_ && depth > 0 && !has_arrays;
    if (is_held) survey_.budget.spend(std::min(matrix.bytes, kInflaterBytes), place_);

    const bool is_complex = (flags & kComplexFlag) != 0;
    if (kind == kSparse) return check_sparse(matrix, part, name, shape, is_complex, depth);
    const auto count = static_cast<std::size_t>(checked_count(shape, place_));
    if (kind > kSparse && kind < kFunction) {
      part = next_in(matrix, part);
      require_count(part, count, "values");
      // Small integers may stand for doubles.
      if (is_held && matrix.bytes < kInflaterBytes) {
        survey_.budget.spend((count * sizeof(double) - part.bytes) * (is_complex ? 2 : 1), place_);
      }
      if (depth == 0 && !is_wanted_) return;
      if (is_complex) require_count(part = next_in(matrix, part), count, "imaginary parts");
      content_.skip_to(content_.position() + part.bytes);
    } else if (kind == kChar) {
      if (count > 0) next_in(matrix, part);
    } else if (kind == kStruct) {
      const std::vector<std::string> fields = take_fields(matrix, part);
      for (std::size_t i = 0; i < count && !fields.empty(); ++i) {
        for (const std::string& field : fields) {
          part = next_in(matrix, part);
          check_matrix(part, name_of_field(name, i, count, field), depth + 1, true);
        }
      }
    } else if (has_arrays) {
      for (std::size_t i = 0; i < count; ++i) {
        check_matrix(part = next_in(matrix, part), name_of_cell(name, i), depth + 1);
      }
    }
  }

  /// Leaves `part` at the fields' names.
  std::vector<std::string> take_fields(const Element& matrix, Element& part) {
    part = next_in(matrix, part);
    require_words(part, kInt32, 1, 1, "the length of the fields' names");
    const std::size_t length = take_word();
    if (content_.position() != part.end) fail(place_, "the length of the fields' names is padded");
    part = next_in(matrix, part);
    require_name(part);
    if (part.bytes == 0) return {};
    if (length == 0 || part.bytes % length != 0) fail(place_, "the fields' names are cut short");
    survey_.budget.spend(part.bytes / length * 2 * sizeof(std::string), place_);
    std::vector<std::string> fields(part.bytes / length);
    for (std::string& field : fields) field = take_text(length);
    return fields;
  }

  void check_sparse(const Element& matrix, const Element& name_part, const std::string& name,
                    const Dims& shape, bool is_complex, int depth) {
    if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0) {
      fail(place_, "a sparse matrix cannot have shape " + to_string(shape));
    }
    Element part = next_in(matrix, name_part);
    const std::size_t rows = count_numbers(part);
    if (depth == 0 && !is_wanted_) return;
    part = next_in(matrix, part);
    require_count(part, shape[1] + 1, "column offsets");
    part = next_in(matrix, part);
    const std::size_t values = count_numbers(part);
    std::int64_t& entries = survey_.outline.sparse_entries[name];
    entries = std::max(entries, static_cast<std::int64_t>(std::max(rows, values)));
    if (is_complex) require_count(part = next_in(matrix, part), values, "imaginary parts");
    content_.skip_to(content_.position() + part.bytes);
  }

  std::string place_;
  MatContent content_;
  std::endian order_;
  bool is_compressed_;
  Survey& survey_;
  bool is_wanted_ = false;
};

}  // namespace

MatOutline check_mat5(std::string_view bytes, std::int64_t max_bytes, std::string_view wanted) {
  const std::endian order = byte_order(bytes);
  Survey survey{.wanted = wanted, .budget = ListBudget(max_bytes)};
  for (std::size_t offset = kHeaderBytes; offset < bytes.size(); ++survey.outline.variables) {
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
                    is_compressed, order, offset, survey)
        .check();
    offset += kTagBytes + size;
  }
  return survey.outline;
}

}  // namespace matstack::detail::toolkit
