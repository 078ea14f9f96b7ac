#include "toolkit/files/gzip.h"

#include <zlib.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "toolkit/files/disk.h"
#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {
namespace {

constexpr unsigned kPieceBytes = 1 << 20;
/// A number of 8 bytes takes about 25 characters.
constexpr std::int64_t kMostTextPerByte = 16;

class GzipText final : public TextSource {
 public:
  GzipText(const std::filesystem::path& path, std::int64_t max_bytes)
      : file_bytes_(MappedFile(path).bytes().size()),
        max_bytes_(max_bytes),
        file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (file_ == nullptr) fail("cannot open", std::generic_category().message(errno));
  }

  std::string_view next_piece() override {
    buffer_.erase(0, given_);
    inflate_more();
    given_ = buffer_.size();
    if (given_ == kPieceBytes) {
      // A CR at the very end may be half of a CRLF.
      given_ = buffer_.find_last_of("\r\n", given_ - (buffer_.ends_with('\r') ? 2 : 1)) + 1;
      if (given_ == 0) fail(place(), "a line is longer than 1 MiB");
    }
    return std::string_view(buffer_).substr(0, given_);
  }

  void rewind() override {
    if (gzrewind(file_.get()) != 0) fail("cannot read", std::generic_category().message(errno));
    given_ = buffer_.size();
    inflated_ = 0;
  }

  [[nodiscard]] std::size_t most_bytes() const override { return file_bytes_ * kMostInflation; }

 private:
  [[nodiscard]] std::string place() const { return at_byte(gzoffset(file_.get())); }

  /// Fills the buffer, unless the text ends first.
  void inflate_more() {
    const auto kept = static_cast<unsigned>(buffer_.size());
    buffer_.resize(kPieceBytes);
    const int count = gzread(file_.get(), &buffer_[kept], kPieceBytes - kept);
    int status = Z_OK;
    const std::string_view message = gzerror(file_.get(), &status);
    if (status == Z_BUF_ERROR) fail(place(), "the compressed file is truncated");
    if (status != Z_OK || count < 0) {
      // zlib starts its message with the file's name.
      fail(place(), "the compressed data are damaged:" +
                        std::string(message.substr(message.find_last_of(':') + 1)));
    }
    buffer_.resize(kept + count);
    inflated_ += count;
    if (inflated_ > kPieceBytes && (inflated_ - kPieceBytes) / kMostTextPerByte > max_bytes_) {
      fail(place(), "the text inflates to more than an array needs within the limit max_bytes = " +
                        std::to_string(max_bytes_));
    }
  }

  std::size_t file_bytes_;
  std::int64_t max_bytes_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  /// The last piece, of `given_` bytes, and the start of the line after it.
  std::string buffer_;
  std::size_t given_ = 0;
  std::int64_t inflated_ = 0;
};

}  // namespace

std::unique_ptr<TextSource> open_gzip(const std::filesystem::path& path, std::int64_t max_bytes) {
  return std::make_unique<GzipText>(path, max_bytes);
}

}  // namespace matstack::detail::toolkit
