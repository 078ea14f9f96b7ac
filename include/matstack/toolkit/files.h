// Arrays in files. The extension, in any letter case, names the format: .mat for MATLAB, .mtx for
// Matrix Market, .npy for NumPy. A .mtx.gz can be read too.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "matstack/context.h"
#include "matstack/error.h"
#include "matstack/tensor.h"
#include "matstack/toolkit/sparse.h"
#include "matstack/types.h"
#include "matstack/view.h"

namespace matstack {

/// A file cannot be read or written. The message names it, the place in it and the cause.
class FileError : public Error {
 public:
  using Error::Error;
};

struct ReadOptions {
  Context context{};
  /// Which array of a .mat file: "x", or within structs and cells "s.x", "s(2).x" and "c{3}". It
  /// may be left empty if there is only one.
  std::string variable{};
  Device device = Device::cpu();
  /// A file whose array would take more memory is refused before that memory is asked for.
  std::int64_t max_bytes = std::int64_t{1} << 32;
};

/// Fills in the zeros of a matrix that is stored sparse. Shape and indices are the file's, so a
/// MATLAB array's A(i, j, k) is element {i - 1, j - 1, k - 1}.
[[nodiscard]] Tensor read_dense(const std::filesystem::path& path, const ReadOptions& options = {});
/// Drops the zeros of a matrix that is stored dense. Integers and booleans become float64, and an
/// integer that would be rounded is an error.
[[nodiscard]] SparseMatrix read_sparse(const std::filesystem::path& path,
                                       const ReadOptions& options = {});

struct VariableInfo {
  /// Empty outside a .mat file.
  std::string name;
  /// The type that read_dense() gives.
  DType dtype;
  Dims shape;
  bool is_sparse;
};

struct ListOptions {
  Context context{};
};

/// The file's numeric and logical arrays, with those within its structs and cells.
[[nodiscard]] std::vector<VariableInfo> list_variables(const std::filesystem::path& path,
                                                       const ListOptions& options = {});

enum class MatVersion : std::uint8_t {
  /// Version 5, unless an array takes 2 GiB or more.
  automatic,
  /// What scipy.io.loadmat reads.
  v5,
  /// HDF5, which h5py reads.
  v7_3
};

struct WriteOptions {
  Context context{};
  /// The name of a single array in a .mat file.
  std::string variable = "A";
  MatVersion mat_version = MatVersion::automatic;
};

struct Variable {
  std::string name;
  std::variant<View, SparseMatrix> value;
};

/// These replace the file in one step, so a failure leaves the old one whole. Arrays may be on
/// any device.
void write_dense(const std::filesystem::path& path, const View& array,
                 const WriteOptions& options = {});
void write_sparse(const std::filesystem::path& path, const SparseMatrix& matrix,
                  const WriteOptions& options = {});
/// As in write_variables("factors.mat", {{"U", u}, {"V", v}}). Only .mat holds more than one.
void write_variables(const std::filesystem::path& path, const std::vector<Variable>& variables,
                     const WriteOptions& options = {});

}  // namespace matstack
