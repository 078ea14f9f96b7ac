// Writes MATLAB's files through matio, uncompressed.
#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "core/dtype.h"
#include "matstack/toolkit/indexing.h"
#include "matstack/toolkit/making.h"
#include "toolkit/files/formats.h"
#include "toolkit/files/mat_structure.h"
#include "toolkit/files/matio_session.h"

namespace matstack::detail::toolkit {
namespace {

constexpr std::int64_t kMostInt32 = std::numeric_limits<std::int32_t>::max();
/// Room for a variable's tags, shape and name.
constexpr std::int64_t kVariableOverhead = 512;
constexpr std::int64_t kHdf5Overhead = 8192;

std::string place_of(const Variable& variable) { return "variable " + quote(variable.name); }

void require_valid_names(const std::vector<Variable>& variables) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
  };
  for (const Variable& variable : variables) {
    const std::string& name = variable.name;
    if (!is_letter(name[0]) || name.size() > 63 || !std::ranges::all_of(name, is_allowed)) {
      fail(place_of(variable), "MATLAB's names are a letter and up to 62 letters, digits and _");
    }
    if (std::ranges::count(variables, name, &Variable::name) > 1) {
      fail(place_of(variable), "the name is given twice");
    }
  }
}

/// MATLAB has no sparse matrices of single precision.
DType sparse_dtype(const SparseMatrix& matrix) {
  return is_complex(matrix.dtype()) ? DType::complex128 : DType::float64;
}

std::int64_t stored_bytes(const Variable& variable, std::int64_t index_bytes) {
  if (const auto* const array = std::get_if<View>(&variable.value)) {
    return kVariableOverhead + array->size() * static_cast<std::int64_t>(size_of(array->dtype()));
  }
  const auto& matrix = std::get<SparseMatrix>(variable.value);
  if (std::max({matrix.rows(), matrix.cols(), matrix.nonzeros()}) >= kMostInt32) {
    fail(place_of(variable), "a sparse matrix in .mat has under 2^31 rows, columns and entries");
  }
  return kVariableOverhead + index_bytes * matrix.cols() +
         matrix.nonzeros() * static_cast<std::int64_t>(index_bytes + size_of(sparse_dtype(matrix)));
}

bool fits_version_5(const Variable& variable) {
  const auto* const array = std::get_if<View>(&variable.value);
  return stored_bytes(variable, 4) <= kMostInt32 &&
         (array == nullptr ||
          std::ranges::all_of(array->shape(), [](auto extent) { return extent <= kMostInt32; }));
}

bool needs_hdf5(const std::vector<Variable>& variables, MatVersion version) {
  const auto large = std::ranges::find_if_not(variables, fits_version_5);
  if (large != variables.end() && version == MatVersion::v5) {
    fail(place_of(*large), "version 5 holds arrays under 2 GiB: use version 7.3");
  }
  return large != variables.end() || version == MatVersion::v7_3;
}

std::pair<matio_classes, matio_types> mat_type(DType dtype) {
  if (dtype == DType::boolean) return {MAT_C_UINT8, MAT_T_UINT8};
  if (dtype == DType::int32) return {MAT_C_INT32, MAT_T_INT32};
  if (dtype == DType::int64) return {MAT_C_INT64, MAT_T_INT64};
  if (real_dtype(dtype) == DType::float32) return {MAT_C_SINGLE, MAT_T_SINGLE};
  return {MAT_C_DOUBLE, MAT_T_DOUBLE};
}

/// An array's elements in row-major order on the host, with the imaginary parts after the real.
class Values {
 public:
  Values(const View& array, const Context& context)
      : is_complex_(is_complex(array.dtype())), scalars_(host_copy(array, context)) {
    if (!is_complex_) return;
    const std::int64_t count = array.size();
    const DType real = real_dtype(array.dtype());
    scalars_ = host_copy(View(scalars_.raw_data(), real, {2, count}, Dims{1, 2}), context);
    split_ = {.Re = scalars_.raw_data(),
              .Im = static_cast<char*>(scalars_.raw_data()) + count * size_of(real)};
  }

  void* data() { return is_complex_ ? &split_ : scalars_.raw_data(); }
  [[nodiscard]] int flags() const {
    return MAT_F_DONT_COPY_DATA | (is_complex_ ? MAT_F_COMPLEX : 0) |
           (scalars_.dtype() == DType::boolean ? MAT_F_LOGICAL : 0);
  }

 private:
  bool is_complex_;
  Tensor scalars_;
  mat_complex_split_t split_{};
};

bool put(mat_t* file, const std::string& name, std::pair<matio_classes, matio_types> type,
         const Dims& shape, void* data, int flags) {
  std::vector<std::size_t> dims(shape.begin(), shape.end());
  const MatVariable variable(
      Mat_VarCreate(name.c_str(), type.first, type.second, shape.size(), dims.data(), data, flags));
  return variable != nullptr && Mat_VarWrite(file, variable.get(), MAT_COMPRESSION_NONE) == 0;
}

bool put(mat_t* file, const std::string& name, const View& array, const Context& context) {
  const View matrix = with_matrix_axes(array);
  Values values(with_axes_reversed(matrix), context);
  return put(file, name, mat_type(array.dtype()), matrix.shape(), values.data(), values.flags());
}

/// A matrix's pattern by columns. transpose() would take five times the memory for each column.
struct Columns {
  Columns(const SparseMatrix& matrix, const Context& context)
      : offsets(matrix.cols() + 1), rows(matrix.nonzeros()), sources(matrix.nonzeros()) {
    const Tensor row_offsets = host_copy(matrix.row_offsets(), context);
    const Tensor column_indices = host_copy(matrix.column_indices(), context);
    const auto* const starts = row_offsets.data<std::int64_t>();
    const auto* const column_of = column_indices.data<std::int64_t>();
    for (std::size_t entry = 0; entry < rows.size(); ++entry) ++offsets[column_of[entry]];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    // Each column fills from its end, which brings its offset down to its start.
    for (std::int64_t row = matrix.rows() - 1; row >= 0; --row) {
      for (std::int64_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
        const mat_uint32_t at = --offsets[column_of[entry]];
        rows[at] = static_cast<mat_uint32_t>(row);
        sources[at] = entry;
      }
    }
  }

  std::vector<mat_uint32_t> offsets;
  std::vector<mat_uint32_t> rows;
  /// Where the matrix has each entry.
  std::vector<std::int64_t> sources;
};

bool put(mat_t* file, const std::string& name, const SparseMatrix& matrix, const Context& context) {
  auto [offsets, rows, sources] = Columns(matrix, context);
  const Context on_host{.threads = context.threads, .executor = context.executor};
  const Tensor by_column = gather(host_copy(matrix.values(), context),
                                  View(sources.data(), {matrix.nonzeros()}), {.context = on_host});
  Values values(cast(by_column, sparse_dtype(matrix), {.context = on_host}), on_host);
  const auto count = static_cast<mat_uint32_t>(rows.size());
  // MATLAB refuses a capacity of 0.
  mat_sparse_t sparse{.nzmax = std::max(count, 1U),
                      .ir = rows.data(),
                      .nir = count,
                      .jc = offsets.data(),
                      .njc = static_cast<mat_uint32_t>(offsets.size()),
                      .ndata = count,
                      .data = values.data()};
  return put(file, name, {MAT_C_SPARSE, MAT_T_DOUBLE}, {matrix.rows(), matrix.cols()}, &sparse,
             values.flags());
}

/// In version 5, matio does not notice a write that fails.
void require_complete(const Replacement& file, std::size_t variables) {
  try {
    constexpr auto kNoLimit = std::numeric_limits<std::int64_t>::max();
    if (check_mat5(MappedFile(file.path()).bytes(), kNoLimit).variables != variables) {
      fail("the end of the file", "a variable is missing");
    }
  } catch (const FileError& error) {
    fail("cannot write, as the new file is incomplete", error.what());
  }
}

}  // namespace

void write_mat(Replacement& file, const std::vector<Variable>& variables,
               const WriteOptions& options) {
  require_valid_names(variables);
  const bool is_hdf5 = needs_hdf5(variables, options.mat_version);
  // After a write fails, matio cannot say why, and HDF5 crashes when the program ends.
  std::int64_t bytes = is_hdf5 ? kHdf5Overhead * (std::ssize(variables) + 1) : kVariableOverhead;
  for (const Variable& variable : variables) bytes += stored_bytes(variable, is_hdf5 ? 8 : 4);
  file.require_room(bytes);

  const MatioSession session;
  // matio's own header has the time in it, so equal arrays would give different files.
  const char* const header = is_hdf5 ? "MATLAB 7.3 MAT-file, written by matstack, HDF5 schema 1.00"
                                     : "MATLAB 5.0 MAT-file, written by matstack";
  MatFile mat(Mat_CreateVer(file.path().c_str(), header, is_hdf5 ? MAT_FT_MAT73 : MAT_FT_MAT5));
  session.require(mat != nullptr, "cannot write", "matio cannot create the file");
  for (const Variable& variable : variables) {
    const auto put_value = [&](const auto& value) {
      return put(mat.get(), variable.name, value, options.context);
    };
    session.require(std::visit(put_value, variable.value), place_of(variable), "cannot write it");
  }
  session.require(Mat_Close(mat.release()) == 0, "cannot write", "matio cannot finish the file");
  if (!is_hdf5) require_complete(file, variables.size());
}

}  // namespace matstack::detail::toolkit
