// The public functions: they choose the format, and give the caller the form and device asked for.
#include "matstack/toolkit/files.h"

#include <new>
#include <type_traits>

#include "core/device.h"
#include "core/dtype.h"
#include "core/visit.h"
#include "matstack/toolkit/making.h"
#include "toolkit/files/formats.h"
#include "toolkit/files/lines.h"

namespace matstack {
namespace detail::toolkit {
namespace {

enum class Format : std::uint8_t { mat, matrix_market, npy };

Format format_of(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().native());
  if (extension == ".mat") return Format::mat;
  if (extension == ".mtx" || extension == ".mm") return Format::matrix_market;
  if (extension == ".npy") return Format::npy;
  fail("unknown extension " + quote(extension),
       "expected .mat, .mtx or .npy (unpack a compressed file or an archive first)");
}

/// Puts the file's name in the errors of `task`.
template <class Task>
auto naming(const std::filesystem::path& path, const Task& task) {
  try {
    return task();
  } catch (const FileError& error) {
    throw FileError(path.native() + ": " + error.what());
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(path.native() + ": " + error.what());
  } catch (const std::bad_alloc&) {
    throw OutOfMemoryError(path.native() + ": out of memory");
  }
}

/// For the work on the host. The allocator of a result on a GPU may have no host memory to give.
ReadOptions on_host(ReadOptions options, const char* function) {
  require_usable(options.device, function);
  if (options.device.is_cuda()) options.context.allocator = nullptr;
  return options;
}

Stored read_stored(const std::filesystem::path& path, const ReadOptions& options) {
  const Format format = format_of(path);
  if (format == Format::mat) return read_mat(path, options);
  const MappedFile file(path);
  if (format == Format::npy) return read_npy(file.bytes(), options);
  return read_matrix_market(file.bytes(), options);
}

/// Unlike to_dense(), keeps integers and booleans, and needs no memory for the rows' offsets.
Tensor filled_in(const Entries& entries, const ReadOptions& options) {
  const DType dtype = entries.values.dtype();
  require_within_limit(entries.shape, size_of(dtype), options, "as a dense array");
  Tensor dense = zeros(entries.shape, {.context = options.context, .dtype = dtype});
  visit(dtype, [&]<class T>(std::type_identity<T>) {
    const auto* const values = static_cast<const T*>(entries.values.raw_data());
    auto* const elements = static_cast<T*>(dense.raw_data());
    for (std::size_t i = 0; i < entries.rows.size(); ++i) {
      T& element = elements[entries.rows[i] * entries.shape[1] + entries.cols[i]];
      if constexpr (std::is_same_v<T, std::int64_t>) {
        if (__builtin_add_overflow(element, values[i], &element)) {
          fail("entry " + to_string(Dims{entries.rows[i] + 1, entries.cols[i] + 1}),
               "the sum of its values overflows int64");
        }
      } else {
        element = element + values[i];
      }
    }
  });
  return dense;
}

Tensor as_floating(const Tensor& values, const Context& context) {
  return is_floating(values.dtype()) ? values : cast(values, DType::float64, {.context = context});
}

SparseMatrix compressed(const Stored& stored, const ReadOptions& options) {
  const auto* const entries = std::get_if<Entries>(&stored);
  const Dims& shape = entries != nullptr ? entries->shape : std::get<Tensor>(stored).shape();
  if (shape.size() != 2) fail("shape " + to_string(shape), "a sparse matrix must have 2 axes");
  require_within_limit({shape[0]}, sizeof(std::int64_t), options, "the rows' offsets");
  const Context& context = options.context;
  if (entries == nullptr) {
    return sparse_from_dense(as_floating(std::get<Tensor>(stored), context), {.context = context});
  }
  const Dims& count = entries->values.shape();
  return sparse_from_triplets(View(entries->rows.data(), count), View(entries->cols.data(), count),
                              as_floating(entries->values, context), shape[0], shape[1],
                              {.context = context});
}

void write_one(Replacement& file, Format format, const std::vector<Variable>& variables,
               const Context& context) {
  if (variables.size() != 1) {
    fail(std::to_string(variables.size()) + " variables", "this format holds one: use .mat");
  }
  const auto& value = variables[0].value;
  if (format == Format::matrix_market) {
    return std::visit([&](const auto& one) { write_matrix_market(file, one, context); }, value);
  }
  if (!std::holds_alternative<View>(value)) {
    fail("a sparse matrix", ".npy holds only dense arrays: use .mtx, .mat or to_dense()");
  }
  write_npy(file, std::get<View>(value), context);
}

}  // namespace
}  // namespace detail::toolkit

namespace files = detail::toolkit;

Tensor read_dense(const std::filesystem::path& path, const ReadOptions& options) {
  const ReadOptions host = files::on_host(options, "read_dense");
  return files::naming(path, [&] {
    const files::Stored stored = files::read_stored(path, host);
    const auto* const entries = std::get_if<files::Entries>(&stored);
    Tensor dense = entries != nullptr ? files::filled_in(*entries, host) : std::get<Tensor>(stored);
    return options.device.is_cuda() ? Tensor(dense, options.device, options.context) : dense;
  });
}

SparseMatrix read_sparse(const std::filesystem::path& path, const ReadOptions& options) {
  const ReadOptions host = files::on_host(options, "read_sparse");
  return files::naming(path, [&] {
    SparseMatrix matrix = files::compressed(files::read_stored(path, host), host);
    return options.device.is_cuda() ? SparseMatrix(matrix, options.device, options.context)
                                    : matrix;
  });
}

std::vector<VariableInfo> list_variables(const std::filesystem::path& path, const ListOptions&) {
  return files::naming(path, [&]() -> std::vector<VariableInfo> {
    const files::Format format = files::format_of(path);
    if (format == files::Format::mat) return files::describe_mat(path);
    const files::MappedFile file(path);
    if (format == files::Format::npy) return {files::describe_npy(file.bytes())};
    return {files::describe_matrix_market(file.bytes())};
  });
}

void write_dense(const std::filesystem::path& path, const View& array,
                 const WriteOptions& options) {
  write_variables(path, {{options.variable, array}}, options);
}

void write_sparse(const std::filesystem::path& path, const SparseMatrix& matrix,
                  const WriteOptions& options) {
  write_variables(path, {{options.variable, matrix}}, options);
}

void write_variables(const std::filesystem::path& path, const std::vector<Variable>& variables,
                     const WriteOptions& options) {
  files::naming(path, [&] {
    const files::Format format = files::format_of(path);
    files::Replacement file(path);
    if (format == files::Format::mat) {
      files::write_mat(file, variables, options);
    } else {
      files::write_one(file, format, variables, options.context);
    }
    file.commit();
  });
}

}  // namespace matstack
