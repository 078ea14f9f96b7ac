#include "toolkit/files/mat_outline.h"

#include <algorithm>

#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {

MatFormat mat_format(std::string_view bytes) {
  constexpr std::size_t kHeaderBytes = 128;
  if (bytes.size() < kHeaderBytes && bytes.starts_with("MATLAB")) {
    fail(at_byte(bytes.size()), "the file is truncated in its header");
  }
  const std::string_view mark = bytes.substr(std::min(kHeaderBytes - 4, bytes.size()), 4);
  using namespace std::string_view_literals;
  if (mark == "\0\1IM"sv || mark == "\1\0MI"sv) return MatFormat::v5;
  if (mark == "\0\2IM"sv || mark == "\2\0MI"sv) return MatFormat::hdf5;
  // Version 4 starts with a small int32, and the others with text.
  if (bytes.substr(0, 4).find('\0') != std::string_view::npos) return MatFormat::v4;
  fail(at_byte(0), "expected a MAT-file of version 4 to 7.3, as save -v7 writes, found " +
                       quote(bytes.substr(0, kHeaderBytes)));
}

std::string name_of_cell(const std::string& parent, std::size_t index) {
  return parent + "{" + std::to_string(index + 1) + "}";
}

std::string name_of_field(const std::string& parent, std::size_t index, std::size_t structs,
                          std::string_view field) {
  const std::string which = structs > 1 ? "(" + std::to_string(index + 1) + ")" : "";
  return parent + which + "." + std::string(field);
}

void require_shallow(int depth, const std::string& place) {
  if (depth > 32) fail(place, "structs and cells nest more than 32 deep");
}

void ListBudget::spend(std::size_t bytes, const std::string& place) {
  // So that a limit which just fits a small array still lets its file be opened.
  constexpr std::int64_t kAlwaysAllowed = 16 << 20;
  const auto allowed = static_cast<std::size_t>(std::max(max_bytes_, kAlwaysAllowed));
  if (bytes > allowed - spent_) {
    fail(place, "listing the file's arrays needs more than " + std::to_string(allowed) +
                    " bytes, over the limit max_bytes = " + std::to_string(max_bytes_));
  }
  spent_ += bytes;
}

void ListBudget::spend_on_array(const std::string& name, const std::string& place) {
  // matio's record and ours, each with a shape and a name.
  constexpr std::size_t kRecordBytes = 512;
  spend(kRecordBytes + 2 * name.size(), place);
}

}  // namespace matstack::detail::toolkit
