// What the checks on a MAT-file learn of it, before matio sees it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace matstack::detail::toolkit {

enum class MatFormat : std::uint8_t { v4, v5, hdf5 };

/// Fails if the file is of none of these.
MatFormat mat_format(std::string_view bytes);

/// Names are as MATLAB would write them: x, s.x, s(2).x or c{3}.
struct MatOutline {
  std::size_t variables = 0;
  /// The entries that matio would load for each sparse matrix.
  std::map<std::string, std::int64_t> sparse_entries;
  /// MATLAB's class for each array of version 7.3. matio drops the last letter of one from h5py.
  std::map<std::string, std::string> classes;
};

/// These count `index` from 0. A struct has an index only if it is one of several.
std::string name_of_cell(const std::string& parent, std::size_t index);
std::string name_of_field(const std::string& parent, std::size_t index, std::size_t structs,
                          std::string_view field);

/// Fails if structs and cells are this deep, since matio recurses into them.
void require_shallow(int depth, const std::string& place);

/// The memory for the list of a file's arrays. matio makes all of it, whichever array is wanted,
/// and a compressed file can describe a hundred arrays in each byte.
class ListBudget {
 public:
  explicit ListBudget(std::int64_t max_bytes) : max_bytes_(max_bytes) {}

  /// These fail once the total is over the limit.
  void spend(std::size_t bytes, const std::string& place);
  void spend_on_array(const std::string& name, const std::string& place);

 private:
  std::int64_t max_bytes_;
  std::size_t spent_ = 0;
};

}  // namespace matstack::detail::toolkit
