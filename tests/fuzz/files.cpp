// libFuzzer's target for the file parsers. Any input must give an array or a FileError.
#include <unistd.h>
#include <zlib.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

#include "toolkit/files/formats.h"
#include "toolkit/files/mat_structure.h"

namespace matstack::detail::toolkit {
namespace {

constexpr std::int64_t kMaxBytes = 1 << 20;

void require(bool condition) {
  if (!condition) std::abort();
}

void require_as_described(const Stored& stored, const VariableInfo& info) {
  const auto* const entries = std::get_if<Entries>(&stored);
  const Tensor& values = entries != nullptr ? entries->values : std::get<Tensor>(stored);
  require(info.is_sparse == (entries != nullptr) && info.dtype == values.dtype());
  require(info.shape == (entries != nullptr ? entries->shape : values.shape()));
  require(values.size() * static_cast<std::int64_t>(size_of(values.dtype())) <= kMaxBytes);
  if (entries == nullptr) return;
  require(std::ssize(entries->rows) == values.size() && std::ssize(entries->cols) == values.size());
  for (const std::int64_t row : entries->rows) require(row >= 0 && row < info.shape[0]);
  for (const std::int64_t col : entries->cols) require(col >= 0 && col < info.shape[1]);
}

template <class Task>
void unless_refused(const Task& task) {
  try {
    task();
  } catch (const FileError&) {
    return;
  }
}

/// What passes the checks goes on to matio, to show whether they are enough.
void read_through_matio(std::string_view bytes) {
  static const std::string path = "input-" + std::to_string(getpid()) + ".mat";
  std::ofstream(path, std::ios::binary) << bytes;
  const std::vector<VariableInfo> arrays = describe_mat(path, kMaxBytes);
  for (std::size_t i = 0; i < arrays.size() && i < 8; ++i) {
    // Names may repeat, so the array that is read need not be this one.
    unless_refused([&] { read_mat(path, {.variable = arrays[i].name, .max_bytes = kMaxBytes}); });
  }
}

/// The file with its first variable compressed: a mutation would seldom leave a valid stream.
std::string deflated(std::string_view bytes) {
  const std::string_view variable = bytes.substr(128);
  uLongf size = compressBound(variable.size());
  std::string stream(size, '\0');
  compress(reinterpret_cast<Bytef*>(stream.data()), &size,
           reinterpret_cast<const Bytef*>(variable.data()), variable.size());
  const std::uint32_t tag[] = {15, static_cast<std::uint32_t>(size)};
  return std::string(bytes.substr(0, 128)) +
         std::string(reinterpret_cast<const char*>(tag), sizeof(tag)) + stream.substr(0, size);
}

/// One parser for each input, since the others' exceptions would take most of the time.
void read_by_signature(std::string_view bytes) {
  const ReadOptions options{.max_bytes = kMaxBytes};
  if (bytes.starts_with('\x93')) {
    require_as_described(read_npy(bytes, options), describe_npy(bytes));
  } else if (!bytes.starts_with('M') && bytes.substr(0, 4).find('\0') == std::string_view::npos) {
    require_as_described(read_matrix_market(Lines(bytes), options),
                         describe_matrix_market(Lines(bytes)));
  } else if (mat_format(bytes) == MatFormat::v4) {
    read_through_matio(bytes);
  } else if (mat_format(bytes) == MatFormat::v5) {
    check_mat5(bytes, kMaxBytes, "a");
    read_through_matio(bytes);
    read_through_matio(deflated(bytes));
  }
}

}  // namespace
}  // namespace matstack::detail::toolkit

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace files = matstack::detail::toolkit;
  files::unless_refused([&] {
    files::read_by_signature({reinterpret_cast<const char*>(data), size});
  });
  return 0;
}
