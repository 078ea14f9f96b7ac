// Reads through a variable of a version 5 MAT-file, in a fixed amount of memory.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <string>
#include <string_view>

#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {

/// The content of one variable, inflated if it is compressed.
class MatContent {
 public:
  MatContent(std::string_view bytes, bool is_compressed, const std::string& place)
      : bytes_(bytes), is_compressed_(is_compressed), place_(place) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
    if (is_compressed && inflateInit(&stream_) != Z_OK) throw std::bad_alloc();
  }
  MatContent(const MatContent&) = delete;
  MatContent& operator=(const MatContent&) = delete;
  ~MatContent() {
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

}  // namespace matstack::detail::toolkit
