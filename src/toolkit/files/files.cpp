// The public functions: they give the caller the form and device asked for.
#include "matstack/toolkit/files.h"

#include "frontend/device.h"
#include "toolkit/files/formats.h"
#include "toolkit/files/forms.h"

namespace matstack {
namespace detail::toolkit {
namespace {

/// For the work on the host. The allocator of a result on a GPU may have no host memory to give.
ReadOptions on_host(ReadOptions options, const char* function) {
  require_usable(options.device, function);
  if (options.device.is_cuda()) options.context.allocator = nullptr;
  return options;
}

void write_one(Replacement& file, Format format, const std::vector<Variable>& variables,
               const Context& context) {
  if (format == Format::gzipped_matrix_market) {
    fail("cannot write", ".mtx.gz is only read: write .mtx, and compress it afterwards");
  }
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
  return files::naming(path, [&] { return files::describe_file(path, ReadOptions{}.max_bytes); });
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
