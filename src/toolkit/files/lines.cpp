#include "toolkit/files/lines.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {
namespace {

constexpr auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
constexpr auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };

/// Removes and returns the text before the first character that `is_end`.
template <class Predicate>
std::string_view take_until(std::string_view& text, const Predicate& is_end) {
  const std::string_view taken(text.begin(), std::find_if(text.begin(), text.end(), is_end));
  text.remove_prefix(taken.size());
  return taken;
}

/// Unlike strtod, from_chars ignores the locale.
template <class T>
bool parse(std::string_view word, T& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc{} && end == word.data() + word.size();
}

}  // namespace

Lines::Lines(std::string_view text) : text_(text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
}

bool Lines::advance() {
  line_ = {};
  while (line_.empty() && !text_.empty()) {
    line_ = take_until(text_, is_line_end);
    if (!text_.empty()) text_.remove_prefix(text_.starts_with("\r\n") ? 2 : 1);
    ++number_;
    skip_blanks();
  }
  return !line_.empty();
}

void Lines::skip_blanks() {
  take_until(line_, [](char c) { return !is_blank(c); });
}

std::string_view Lines::take_word(const char* wanted) {
  if (line_.empty()) fail(place(), std::string("expected ") + wanted + ", but the line ends");
  const std::string_view word = take_until(line_, is_blank);
  skip_blanks();
  return word;
}

std::int64_t Lines::take_integer(const char* wanted) {
  const std::string_view word = take_word(wanted);
  std::int64_t value = 0;
  if (!parse(word, value)) reject(std::string(wanted) + " (a 64-bit integer)", word);
  return value;
}

double Lines::take_real(const char* wanted) {
  const std::string_view word = take_word(wanted);
  double value = 0;
  if (parse(word, value)) return value;

  // Fortran writes 1.5D+03.
  std::string standard = lower_case(word);
  std::ranges::replace(standard, 'd', 'e');
  if (parse(standard, value)) return value;

  // A number too small for float64 rounds to zero.
  long double wide = 0;
  if (parse(standard, wide) && std::abs(wide) < 1) return static_cast<double>(wide);
  reject(std::string(wanted) + " (a float64 such as -1.5e3)", word);
}

void Lines::require_end() const {
  if (!line_.empty()) reject("the end of the line", line_);
}

void Lines::reject(const std::string& wanted, std::string_view found) const {
  fail(place(), "expected " + wanted + ", found " + quote(found));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace matstack::detail::toolkit
