// Each format's reader and writer. Their errors leave the file's name to naming().
#pragma once

#include <cstdint>
#include <filesystem>
#include <new>
#include <string_view>
#include <vector>

#include "matstack/toolkit/files.h"
#include "toolkit/files/disk.h"
#include "toolkit/files/lines.h"
#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {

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

enum class Format : std::uint8_t { mat, matrix_market, gzipped_matrix_market, npy };

Format format_of(const std::filesystem::path& path);
std::vector<VariableInfo> describe_file(const std::filesystem::path& path, std::int64_t max_bytes);
Stored read_stored(const std::filesystem::path& path, const ReadOptions& options);

VariableInfo describe_matrix_market(Lines lines);
Stored read_matrix_market(Lines lines, const ReadOptions& options);
void write_matrix_market(Replacement& file, const View& matrix, const Context& context);
void write_matrix_market(Replacement& file, const SparseMatrix& matrix, const Context& context);
void write_matrix_market(Replacement& file, const Entries& entries);

VariableInfo describe_npy(std::string_view bytes);
Tensor read_npy(std::string_view bytes, const ReadOptions& options);
void write_npy(Replacement& file, const View& array, const Context& context);

/// What a sparse matrix takes for each column, on its way to or from a .mat file.
constexpr std::size_t kMatOffsetBytes = 4;

std::vector<VariableInfo> describe_mat(const std::filesystem::path& path, std::int64_t max_bytes);
Stored read_mat(const std::filesystem::path& path, const ReadOptions& options);
void write_mat(Replacement& file, const std::vector<Variable>& variables,
               const WriteOptions& options);

}  // namespace matstack::detail::toolkit
