// Each format's reader and writer. Their errors leave the file's name to the caller.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "matstack/toolkit/files.h"
#include "toolkit/files/disk.h"
#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {

VariableInfo describe_matrix_market(std::string_view text);
Stored read_matrix_market(std::string_view text, const ReadOptions& options);
void write_matrix_market(Replacement& file, const View& matrix, const Context& context);
void write_matrix_market(Replacement& file, const SparseMatrix& matrix, const Context& context);

VariableInfo describe_npy(std::string_view bytes);
Tensor read_npy(std::string_view bytes, const ReadOptions& options);
void write_npy(Replacement& file, const View& array, const Context& context);

std::vector<VariableInfo> describe_mat(const std::filesystem::path& path);
Stored read_mat(const std::filesystem::path& path, const ReadOptions& options);
void write_mat(Replacement& file, const std::vector<Variable>& variables,
               const WriteOptions& options);

}  // namespace matstack::detail::toolkit
