// A text file's lines, and the words and numbers on them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace matstack::detail::toolkit {

/// Lines end in LF, CRLF or CR. Errors name the current line.
class Lines {
 public:
  explicit Lines(std::string_view text);

  /// Moves to the next line that is not blank. False at the end of the text.
  bool advance();
  /// What has not been taken from the current line, without leading blanks.
  [[nodiscard]] std::string_view rest() const { return line_; }
  [[nodiscard]] std::size_t bytes_after_line() const { return text_.size(); }
  [[nodiscard]] std::string place() const { return "line " + std::to_string(number_); }

  /// These take the next word. `wanted` names it in an error.
  std::string_view take_word(const char* wanted);
  std::int64_t take_integer(const char* wanted);
  double take_real(const char* wanted);
  void require_end() const;

  [[noreturn]] void reject(const std::string& wanted, std::string_view found) const;

 private:
  void skip_blanks();

  std::string_view text_;
  std::string_view line_;
  std::int64_t number_ = 0;
};

std::string lower_case(std::string_view text);

}  // namespace matstack::detail::toolkit
