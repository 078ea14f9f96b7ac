// A text file's lines, and the words and numbers on them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace matstack::detail::toolkit {

/// Text that is not all in memory.
class TextSource {
 public:
  virtual ~TextSource() = default;

  /// Some whole lines, valid until the next call. Empty at the end of the text.
  virtual std::string_view next_piece() = 0;
  virtual void rewind() = 0;
  [[nodiscard]] virtual std::size_t most_bytes() const = 0;
};

/// Lines end in LF, CRLF or CR. Errors name the current line.
class Lines {
 public:
  explicit Lines(std::string_view text);
  explicit Lines(TextSource& source);

  /// Goes back to before the first line.
  void rewind();
  /// Moves to the next line that is not blank. False at the end of the text.
  bool advance();
  /// What has not been taken from the current line, without leading blanks.
  [[nodiscard]] std::string_view rest() const { return line_; }
  [[nodiscard]] std::size_t most_bytes_after_line() const;
  [[nodiscard]] std::string place() const { return "line " + std::to_string(number_); }

  /// These take the next word. `wanted` names it in an error.
  std::string_view take_word(const char* wanted);
  std::int64_t take_integer(const char* wanted);
  double take_real(const char* wanted);
  void require_end() const;

  [[noreturn]] void reject(const std::string& wanted, std::string_view found) const;

 private:
  bool has_text();
  void skip_blanks();

  TextSource* source_ = nullptr;
  /// All of the text, unless it has a source.
  std::string_view whole_;
  std::string_view text_;
  std::string_view line_;
  std::int64_t number_ = 0;
};

std::string lower_case(std::string_view text);

}  // namespace matstack::detail::toolkit
