// Matrix Market: a banner, comments, a line of sizes, and then one entry on each line.
#include <algorithm>
#include <complex>
#include <initializer_list>
#include <limits>
#include <type_traits>
#include <utility>

#include "toolkit/files/formats.h"
#include "toolkit/files/lines.h"

namespace matstack::detail::toolkit {
namespace {

enum class Field : std::uint8_t { real, complex, integer, pattern };
enum class Symmetry : std::uint8_t { general, symmetric, skew, hermitian };

struct Header {
  bool is_sparse = false;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Dims shape;
  /// The lines of data.
  std::int64_t entries = 0;

  [[nodiscard]] DType dtype() const {
    if (field == Field::integer) return DType::int64;
    return field == Field::complex ? DType::complex128 : DType::float64;
  }
  /// The first row that a dense file lists for a column.
  [[nodiscard]] std::int64_t first_row(std::int64_t col) const {
    if (symmetry == Symmetry::general) return 0;
    return symmetry == Symmetry::skew ? col + 1 : col;
  }
};

template <class T>
T take_keyword(Lines& lines, const char* wanted,
               std::initializer_list<std::pair<std::string_view, T>> meanings) {
  const std::string_view word = lines.take_word(wanted);
  const std::string lower = lower_case(word);
  for (const auto& [keyword, meaning] : meanings) {
    if (lower == keyword) return meaning;
  }
  lines.reject(wanted, word);
}

bool advance_past_comments(Lines& lines) {
  while (lines.advance()) {
    if (!lines.rest().starts_with('%')) return true;
  }
  return false;
}

Header parse_banner(Lines& lines) {
  lines.advance();
  // A banner that went through printf has lost one percent sign.
  take_keyword<bool>(
      lines, "%%MatrixMarket, in ASCII or UTF-8 text that is not compressed (or is named .mtx.gz)",
      {{"%%matrixmarket", true}, {"%matrixmarket", true}});
  take_keyword<bool>(lines, "the word matrix", {{"matrix", true}});
  Header header;
  header.is_sparse =
      take_keyword<bool>(lines, "coordinate or array", {{"coordinate", true}, {"array", false}});
  header.field = take_keyword<Field>(lines, "real, complex, integer or pattern",
                                     {{"real", Field::real},
                                      {"double", Field::real},
                                      {"complex", Field::complex},
                                      {"integer", Field::integer},
                                      {"unsigned-integer", Field::integer},
                                      {"pattern", Field::pattern}});
  header.symmetry = take_keyword<Symmetry>(lines, "general, symmetric, skew-symmetric or hermitian",
                                           {{"general", Symmetry::general},
                                            {"symmetric", Symmetry::symmetric},
                                            {"skew-symmetric", Symmetry::skew},
                                            {"hermitian", Symmetry::hermitian}});
  lines.require_end();
  if (!header.is_sparse && header.field == Field::pattern) {
    fail(lines.place(), "a pattern needs the coordinate format, not array");
  }
  return header;
}

std::int64_t take_count(Lines& lines, const char* wanted) {
  const std::int64_t count = lines.take_integer(wanted);
  if (count < 0) lines.reject(wanted, std::to_string(count));
  checked_count({count}, lines.place());
  return count;
}

Header parse_header(Lines& lines) {
  Header header = parse_banner(lines);
  if (!advance_past_comments(lines)) fail(lines.place(), "the file is truncated before the sizes");
  const std::int64_t rows = take_count(lines, "the count of rows");
  const std::int64_t cols = take_count(lines, "the count of columns");
  header.shape = {rows, cols};
  if (header.symmetry != Symmetry::general && rows != cols) {
    fail(lines.place(), "shape " + to_string(header.shape) + " is not square, as symmetry needs");
  }
  if (header.is_sparse) {
    header.entries = take_count(lines, "the count of entries");
  } else {
    header.entries = checked_count(header.shape, lines.place());
    if (header.symmetry != Symmetry::general) {
      header.entries = (header.entries + (header.symmetry == Symmetry::skew ? -rows : rows)) / 2;
    }
  }
  lines.require_end();

  // An entry takes at least a digit and a line end.
  const auto bytes = static_cast<std::int64_t>(lines.most_bytes_after_line());
  if (header.entries > (bytes + 1) / 2) {
    fail(lines.place(), std::to_string(header.entries) + " entries cannot fit in the " +
                            std::to_string(bytes) +
                            " bytes that can follow: the file is truncated");
  }
  return header;
}

/// Calls `take_entry` with `lines` at each entry in turn.
template <class Task>
void for_each_entry(Lines& lines, const Header& header, const Task& take_entry) {
  for (std::int64_t entry = 0; entry < header.entries; ++entry) {
    if (!advance_past_comments(lines)) {
      fail(lines.place(), "the file is truncated after " + std::to_string(entry) + " of " +
                              std::to_string(header.entries) + " entries");
    }
    take_entry();
    lines.require_end();
  }
  if (advance_past_comments(lines)) {
    lines.reject("no more than the header's " + std::to_string(header.entries) + " entries",
                 lines.rest());
  }
}

template <class T>
T take_value(Lines& lines, Field field) {
  if constexpr (std::is_same_v<T, std::int64_t>) {
    return lines.take_integer("a value");
  } else if constexpr (std::is_same_v<T, double>) {
    return field == Field::pattern ? 1 : lines.take_real("a value");
  } else {
    const double real = lines.take_real("a real part");
    return {real, lines.take_real("an imaginary part")};
  }
}

/// The value across the diagonal.
template <class T>
T mirrored(T value, Symmetry symmetry, const Lines& lines) {
  if constexpr (std::is_same_v<T, std::complex<double>>) {
    if (symmetry == Symmetry::hermitian) return std::conj(value);
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    if (symmetry == Symmetry::skew && value == std::numeric_limits<T>::min()) {
      lines.reject("a value that int64 can negate", std::to_string(value));
    }
  }
  return symmetry == Symmetry::skew ? -value : value;
}

template <class T>
Tensor read_array(Lines& lines, const Header& header, const ReadOptions& options) {
  require_within_limit(header.shape, sizeof(T), options, lines.place());
  Tensor matrix(header.dtype(), header.shape, Device::cpu(), options.context);
  T* const data = matrix.data<T>();
  std::fill_n(data, matrix.size(), T{});
  const std::int64_t cols = header.shape[1];
  std::int64_t col = 0;
  std::int64_t row = header.first_row(col);
  for_each_entry(lines, header, [&] {
    const T value = take_value<T>(lines, header.field);
    data[row * cols + col] = value;
    if (header.symmetry != Symmetry::general && row != col) {
      data[col * cols + row] = mirrored(value, header.symmetry, lines);
    }
    if (++row == header.shape[0]) row = header.first_row(++col);
  });
  return matrix;
}

std::int64_t take_index(Lines& lines, const char* wanted, std::int64_t extent) {
  const std::int64_t index = lines.take_integer(wanted);
  if (index < 1 || index > extent) {
    lines.reject(wanted + (" from 1 to " + std::to_string(extent)), std::to_string(index));
  }
  return index - 1;
}

/// Either triangle may hold an entry of a symmetric matrix. One that is in both would be doubled.
void require_no_mirror_images(Lines& lines) {
  std::vector<std::pair<std::int64_t, std::int64_t>> lower;
  for (const bool is_first_pass : {true, false}) {
    lines.rewind();
    parse_header(lines);
    while (advance_past_comments(lines)) {
      const std::int64_t row = lines.take_integer("a row");
      const std::int64_t col = lines.take_integer("a column");
      if (is_first_pass && row > col) lower.emplace_back(row, col);
      if (!is_first_pass && std::binary_search(lower.begin(), lower.end(), std::pair(col, row))) {
        fail(lines.place(), "entry " + to_string(Dims{row, col}) +
                                " is in both triangles: list one, or change the banner to general");
      }
    }
    std::sort(lower.begin(), lower.end());
  }
}

template <class T>
Entries read_coordinates(Lines& lines, const Header& header, const ReadOptions& options) {
  const bool is_mirrored = header.symmetry != Symmetry::general;
  const std::int64_t most = header.entries * (is_mirrored ? 2 : 1);
  require_within_limit({most}, entry_bytes(header.dtype()), options, lines.place());
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> cols;
  std::vector<T> values;
  rows.reserve(most);
  cols.reserve(most);
  values.reserve(most);
  const auto add = [&](std::int64_t row, std::int64_t col, T value) {
    rows.push_back(row);
    cols.push_back(col);
    values.push_back(value);
  };

  bool has_lower = false;
  bool has_upper = false;
  for_each_entry(lines, header, [&] {
    const std::int64_t row = take_index(lines, "a row", header.shape[0]);
    const std::int64_t col = take_index(lines, "a column", header.shape[1]);
    const T value = take_value<T>(lines, header.field);
    if (header.symmetry == Symmetry::skew && row == col && value != T{}) {
      fail(lines.place(), "a skew-symmetric matrix has a nonzero on its diagonal");
    }
    add(row, col, value);
    if (is_mirrored && row != col) {
      add(col, row, mirrored(value, header.symmetry, lines));
      (row > col ? has_lower : has_upper) = true;
    }
  });
  if (has_lower && has_upper) require_no_mirror_images(lines);
  return {header.shape, std::move(rows), std::move(cols),
          host_copy(View(values.data(), {std::ssize(values)}), options.context)};
}

template <class T>
Stored read_entries(Lines& lines, const Header& header, const ReadOptions& options) {
  if (header.is_sparse) return read_coordinates<T>(lines, header, options);
  return read_array<T>(lines, header, options);
}

}  // namespace

VariableInfo describe_matrix_market(Lines lines) {
  const Header header = parse_header(lines);
  return {
      .name = "", .dtype = header.dtype(), .shape = header.shape, .is_sparse = header.is_sparse};
}

Stored read_matrix_market(Lines lines, const ReadOptions& options) {
  const Header header = parse_header(lines);
  if (header.field == Field::integer) return read_entries<std::int64_t>(lines, header, options);
  if (header.field != Field::complex) return read_entries<double>(lines, header, options);
  return read_entries<std::complex<double>>(lines, header, options);
}

}  // namespace matstack::detail::toolkit
