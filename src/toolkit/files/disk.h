// Files as the operating system has them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace matstack::detail::toolkit {

/// A file's bytes. They are fetched as they are touched, so a bad header fails at once.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// A new file beside `target`, which takes its place on commit() and is otherwise removed.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& target);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  /// For a library that opens the file itself.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Fails if the disk, a quota or a limit has no room for so large a file.
  void require_room(std::int64_t bytes) const;
  void append(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
  int descriptor_ = -1;
  bool committed_ = false;
};

}  // namespace matstack::detail::toolkit
