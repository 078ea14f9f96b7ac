// Writes Matrix Market files, always in general storage.
#include <array>
#include <charconv>
#include <string>
#include <type_traits>
#include <utility>

#include "core/dtype.h"
#include "core/visit.h"
#include "toolkit/files/formats.h"

namespace matstack::detail::toolkit {
namespace {

class Writer {
 public:
  Writer(Replacement& file, const char* format, Tensor values)
      : file_(file), values_(std::move(values)) {
    const char* const floating = is_complex(values_.dtype()) ? "complex" : "real";
    text_ = std::string("%%MatrixMarket matrix ") + format + " " +
            (is_floating(values_.dtype()) ? floating : "integer") + " general\n";
  }

  /// With the fewest digits that read back exactly.
  template <class T>
  void put(T number, char after) {
    std::array<char, 32> digits;
    text_.append(digits.data(),
                 std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr) += after;
  }

  void end_line_with_value(std::int64_t index) {
    visit(values_.dtype(), [&]<class T>(std::type_identity<T>) {
      put_value(static_cast<const T*>(values_.raw_data())[index]);
    });
    if (text_.size() > kChunkBytes) flush();
  }

  void flush() {
    file_.append(text_);
    text_.clear();
  }

 private:
  static constexpr std::size_t kChunkBytes = 1 << 16;

  /// In the widest type of its kind, which is how readers take it.
  template <class T>
  void put_value(T value) {
    put(static_cast<std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>(value), '\n');
  }
  template <class T>
  void put_value(Complex<T> value) {
    put(static_cast<double>(value.re), ' ');
    put_value(value.im);
  }

  Replacement& file_;
  Tensor values_;
  std::string text_;
};

}  // namespace

void write_matrix_market(Replacement& file, const View& array, const Context& context) {
  if (array.rank() > 2) {
    fail("shape " + to_string(array.shape()),
         "Matrix Market holds at most 2 axes: use .npy or .mat");
  }
  const View matrix = with_matrix_axes(array);
  Writer writer(file, "array", host_copy(matrix.transposed(), context));
  writer.put(matrix.shape()[0], ' ');
  writer.put(matrix.shape()[1], '\n');
  for (std::int64_t i = 0, size = matrix.size(); i < size; ++i) writer.end_line_with_value(i);
  writer.flush();
}

void write_matrix_market(Replacement& file, const SparseMatrix& matrix, const Context& context) {
  const Tensor offsets_on_host = host_copy(matrix.row_offsets(), context);
  const Tensor columns_on_host = host_copy(matrix.column_indices(), context);
  const auto* const offsets = offsets_on_host.data<std::int64_t>();
  const auto* const columns = columns_on_host.data<std::int64_t>();
  Writer writer(file, "coordinate", host_copy(matrix.values(), context));
  writer.put(matrix.rows(), ' ');
  writer.put(matrix.cols(), ' ');
  writer.put(matrix.nonzeros(), '\n');
  for (std::int64_t row = 0; row < matrix.rows(); ++row) {
    for (std::int64_t entry = offsets[row]; entry < offsets[row + 1]; ++entry) {
      writer.put(row + 1, ' ');
      writer.put(columns[entry] + 1, ' ');
      writer.end_line_with_value(entry);
    }
  }
  writer.flush();
}

void write_matrix_market(Replacement& file, const Entries& entries) {
  Writer writer(file, "coordinate", entries.values);
  writer.put(entries.shape[0], ' ');
  writer.put(entries.shape[1], ' ');
  writer.put(entries.rows.size(), '\n');
  for (std::int64_t entry = 0; entry < std::ssize(entries.rows); ++entry) {
    writer.put(entries.rows[entry] + 1, ' ');
    writer.put(entries.cols[entry] + 1, ' ');
    writer.end_line_with_value(entry);
  }
  writer.flush();
}

}  // namespace matstack::detail::toolkit
