#include "toolkit/files/lines.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <locale>
#include <sstream>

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
std::errc parse(std::string_view word, T& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return end == word.data() + word.size() ? error : std::errc::invalid_argument;
}

/// Fortran writes 1.5D+03, and leaves out the letter to make room for three digits: 1.5-100.
std::string without_fortran_exponent(std::string_view word) {
  std::string standard = lower_case(word);
  std::ranges::replace(standard, 'd', 'e');
  const std::size_t sign = standard.find_last_of("+-");
  if (sign != std::string::npos && sign + 4 == standard.size() && standard.find('.') < sign &&
      standard.find('e') == std::string::npos) {
    standard.insert(sign, "e");
  }
  return standard;
}

/// For a number out of float64's range, of which from_chars does not say which end it passed.
double nearest_double(const std::string& number) {
  std::istringstream stream(number);
  stream.imbue(std::locale::classic());
  double value = 0;
  stream >> value;
  return value;
}

}  // namespace

Lines::Lines(std::string_view text) : whole_(text) { rewind(); }

Lines::Lines(TextSource& source) : source_(&source) { rewind(); }

void Lines::rewind() {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (source_ != nullptr) source_->rewind();
  text_ = whole_;
  line_ = {};
  number_ = 0;
  if (has_text() && text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
}

bool Lines::has_text() {
  if (text_.empty() && source_ != nullptr) text_ = source_->next_piece();
  return !text_.empty();
}

std::size_t Lines::most_bytes_after_line() const {
  return source_ != nullptr ? source_->most_bytes() : text_.size();
}

bool Lines::advance() {
  line_ = {};
  while (line_.empty() && has_text()) {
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
  if (parse(word, value) != std::errc{}) {
    reject(std::string(wanted) + " (a 64-bit integer)", word);
  }
  return value;
}

double Lines::take_real(const char* wanted) {
  const std::string_view word = take_word(wanted);
  double value = 0;
  if (parse(word, value) == std::errc{}) return value;

  const std::string standard = without_fortran_exponent(word);
  const std::errc error = parse(standard, value);
  if (error == std::errc{}) return value;
  if (error == std::errc::result_out_of_range) {
    // A number too small for float64 rounds to zero.
    value = nearest_double(standard);
    if (std::abs(value) < 1) return value;
  }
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
