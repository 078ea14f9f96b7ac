#include "toolkit/files/mat4.h"

#include <array>
#include <cmath>
#include <limits>

#include "core/dtype.h"
#include "toolkit/files/mat_outline.h"

namespace matstack::detail::toolkit {
namespace {

constexpr std::int64_t kHeaderBytes = 20;
constexpr std::array kEncodings{Encoding::float64, Encoding::float32, Encoding::int32,
                                Encoding::int16,   Encoding::uint16,  Encoding::uint8};
constexpr std::uint32_t kSparse = 2;

double table_element(const Mat4Variable& variable, std::int64_t row, int column) {
  const std::int64_t index = column * variable.table_rows + row;
  return decode_as_double(variable.encoding, variable.order,
                          variable.data + index * encoded_size(variable.encoding));
}

std::int64_t whole_number(double value, std::int64_t least, std::int64_t most, const char* what,
                          const std::string& place) {
  if (value != std::floor(value) || value < static_cast<double>(least) ||
      value > static_cast<double>(most)) {
    fail(place, std::string("expected ") + what + " from " + std::to_string(least) + " to " +
                    std::to_string(most) + ", found " + std::to_string(value));
  }
  return static_cast<std::int64_t>(value);
}

/// The decimal digits of the first number give the byte order, a zero, the encoding and the kind.
Mat4Variable parse_type(const char* header, const std::string& place) {
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    const auto type = load_number<std::uint32_t>(header, order);
    const std::uint32_t encoding = type / 10 % 100;
    if (type / 1000 == (order == std::endian::big ? 1 : 0) && encoding < kEncodings.size() &&
        type % 10 <= kSparse) {
      return {.order = order, .encoding = kEncodings[encoding], .is_sparse = type % 10 == kSparse};
    }
  }
  fail(place, "expected a variable of version 4 with IEEE numbers, found " + quote({header, 4}));
}

/// Replaces the table's shape with the matrix's.
void describe_sparse(Mat4Variable& variable, const std::string& place) {
  const std::int64_t columns = variable.shape[1];
  if (variable.table_rows < 1 || (columns != 3 && columns != 4) || variable.is_complex) {
    fail(place, "expected a sparse matrix as a real table of 3 or 4 columns, found shape " +
                    to_string(variable.shape));
  }
  variable.is_complex = columns == 4;
  for (const int axis : {0, 1}) {
    variable.shape[axis] =
        whole_number(table_element(variable, variable.table_rows - 1, axis), 0,
                     std::numeric_limits<std::int32_t>::max(), "an extent", place);
  }
}

}  // namespace

std::vector<Mat4Variable> check_mat4(std::string_view bytes, std::int64_t max_bytes) {
  ListBudget budget(max_bytes);
  std::vector<Mat4Variable> variables;
  for (std::string_view rest = bytes; !rest.empty();) {
    std::string place = at_byte(bytes.size() - rest.size());
    const auto take = [&](std::int64_t count, const char* what) {
      if (count > std::ssize(rest)) {
        fail(place, std::string("the file is truncated in ") + what + " of " +
                        std::to_string(count) + " bytes");
      }
      const std::string_view taken = rest.substr(0, count);
      rest.remove_prefix(count);
      return taken;
    };
    const char* const header = take(kHeaderBytes, "a variable's header").data();
    Mat4Variable variable = parse_type(header, place);
    const auto word = [&](std::size_t index) -> std::int64_t {
      return load_number<std::int32_t>(header + 4 * index, variable.order);
    };
    if ((word(3) != 0 && word(3) != 1) || word(4) < 1 || word(4) > 4096) {
      fail(place, "expected a complex flag of 0 or 1, and a name of 1 to 4096 bytes");
    }
    const std::string name(take(word(4), "a name"));
    if (name.back() != '\0') fail(place, "the name " + quote(name) + " lacks its closing zero");
    place.insert(0, "variable " + quote(name.substr(0, name.find('\0'))) + " at ");
    budget.spend_on_array(name, place);

    variable.shape = {word(1), word(2)};
    variable.table_rows = word(1);
    variable.is_complex = word(3) == 1;
    const std::int64_t numbers = checked_count(variable.shape, place) * (word(3) + 1);
    const auto size = static_cast<std::int64_t>(encoded_size(variable.encoding));
    variable.data = take(numbers * size, "values").data();
    if (variable.is_sparse) describe_sparse(variable, place);
    variables.push_back(variable);
  }
  return variables;
}

Entries read_mat4_sparse(const Mat4Variable& variable, const ReadOptions& options,
                         const std::string& place) {
  const std::int64_t count = variable.table_rows - 1;
  const DType dtype = variable.is_complex ? DType::complex128 : DType::float64;
  require_within_limit({count}, entry_bytes(dtype), options, place);
  Entries entries{.shape = variable.shape,
                  .rows = std::vector<std::int64_t>(count),
                  .cols = std::vector<std::int64_t>(count),
                  .values = Tensor(dtype, {count}, Device::cpu(), options.context)};
  auto* scalars = static_cast<double*>(entries.values.raw_data());
  for (std::int64_t i = 0; i < count; ++i) {
    const auto index = [&](int axis, const char* what) {
      return whole_number(table_element(variable, i, axis), 1, variable.shape[axis], what, place);
    };
    entries.rows[i] = index(0, "a row") - 1;
    entries.cols[i] = index(1, "a column") - 1;
    for (int part = 0; part < parts_of(dtype); ++part) {
      *scalars++ = table_element(variable, i, 2 + part);
    }
  }
  return entries;
}

}  // namespace matstack::detail::toolkit
