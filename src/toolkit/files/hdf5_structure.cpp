#include "toolkit/files/hdf5_structure.h"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <vector>

#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {
namespace {

/// Any of HDF5's identifiers. A call on one that is invalid fails, and the session hears of it.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Empty unless it is there as a string of fixed length.
std::string class_of(hid_t object) {
  if (H5Aexists(object, "MATLAB_class") <= 0) return "";
  const Handle attribute(H5Aopen(object, "MATLAB_class", H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  const Handle space(H5Aget_space(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0 ||
      H5Sget_simple_extent_npoints(space) != 1) {
    return "";
  }
  std::string name(H5Tget_size(type), '\0');
  H5Aread(attribute, type, name.data());
  return name.substr(0, name.find('\0'));
}

std::vector<std::string> members_of(hid_t group) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names);
  return names;
}

hsize_t count_of(hid_t dataset) {
  return static_cast<hsize_t>(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
}

bool holds_references(hid_t dataset) {
  return H5Tget_class(Handle(H5Dget_type(dataset))) == H5T_REFERENCE;
}

/// HDF5 inflates a chunk whole, and a chunk may be far larger than its dataset.
std::size_t chunk_bytes_beyond(hid_t dataset) {
  const Handle properties(H5Dget_create_plist(dataset));
  if (H5Pget_layout(properties) != H5D_CHUNKED) return 0;
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = H5Pget_chunk(properties, H5S_MAX_RANK, extents.data());
  hsize_t count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= extents[axis];
  return (count - std::min(count, count_of(dataset))) * H5Tget_size(Handle(H5Dget_type(dataset)));
}

class Checker {
 public:
  Checker(const MatioSession& session, std::size_t file_bytes, std::int64_t max_bytes)
      : session_(session), file_bytes_(file_bytes), budget_(max_bytes) {}

  MatOutline check_file(hid_t file) {
    const std::vector<std::string> names = members_of(file);
    require_no_error();
    for (const std::string& name : names) {
      // These hold what cells refer to, and MATLAB's own records of objects.
      if (name == "#refs#" || name == "#subsystem#") continue;
      place_ = "variable " + quote(name);
      check(Handle(H5Oopen(file, name.c_str(), H5P_DEFAULT)), name, 0);
      if (outline_.classes[name].empty()) {
        fail(place_, "expected the attribute MATLAB_class, as a string of fixed length");
      }
    }
    return outline_;
  }

 private:
  void require_no_error() const { session_.require(true, place_, "HDF5 cannot read it"); }

  void check(hid_t object, const std::string& name, int depth) {
    require_no_error();
    require_shallow(depth, place_);
    budget_.spend_on_array(name, place_);
    const std::string& kind = outline_.classes[name] = class_of(object);
    budget_.spend(kind.size(), place_);
    if (H5Iget_type(object) != H5I_GROUP) {
      check_dataset(object, depth, [&](std::size_t i) { return name_of_cell(name, i); });
    } else if (H5Aexists(object, "MATLAB_sparse") > 0) {
      check_sparse(object, name);
    } else {
      for (const std::string& field : members_of(object)) check_field(object, name, field, depth);
    }
    require_no_error();
  }

  void check_field(hid_t group, const std::string& name, const std::string& field, int depth) {
    const Handle child(H5Oopen(group, field.c_str(), H5P_DEFAULT));
    // In an array of structs, a field has no class, and refers to its value in each of them.
    if (H5Iget_type(child) == H5I_DATASET && holds_references(child) && class_of(child).empty()) {
      const std::size_t structs = count_of(child);
      check_dataset(child, depth + 1,
                    [&](std::size_t i) { return name_of_field(name, i, structs, field); });
    } else {
      check(child, name_of_field(name, 0, 1, field), depth + 1);
    }
  }

  /// `name_of` names what each element refers to, if the elements are references.
  void check_dataset(hid_t dataset, int depth, FunctionRef<std::string(std::size_t)> name_of) {
    require_room_for_chunk(dataset);
    // An empty array's elements are its shape, which matio reads in listing it.
    if (H5Aexists(dataset, "MATLAB_empty") > 0) {
      budget_.spend(stored_count(dataset) * sizeof(std::size_t), place_);
    }
    if (!holds_references(dataset)) return;
    const std::size_t count = stored_count(dataset);
    budget_.spend(count * sizeof(hobj_ref_t), place_);
    std::vector<hobj_ref_t> cells(count);
    H5Dread(dataset, H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells.data());
    for (std::size_t i = 0; i < count; ++i) {
      check(Handle(H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &cells[i])), name_of(i),
            depth + 1);
    }
  }

  void check_sparse(hid_t group, const std::string& name) {
    std::int64_t& entries = outline_.sparse_entries[name];
    for (const std::string& part : members_of(group)) {
      const Handle dataset(H5Oopen(group, part.c_str(), H5P_DEFAULT));
      const auto count = static_cast<std::int64_t>(stored_count(dataset));
      require_room_for_chunk(dataset);
      if (part != "jc") entries = std::max(entries, count);
    }
  }

  /// Only one chunk is held at a time, so only the largest counts.
  void require_room_for_chunk(hid_t dataset) {
    const std::size_t bytes = std::max(largest_chunk_, chunk_bytes_beyond(dataset));
    budget_.spend(bytes - largest_chunk_, place_);
    largest_chunk_ = bytes;
  }

  /// A dataset's count of elements. HDF5 would make up those that were never written.
  std::size_t stored_count(hid_t dataset) const {
    const hsize_t count = count_of(dataset);
    const hsize_t bytes = std::min<hsize_t>(H5Dget_storage_size(dataset), file_bytes_);
    require_no_error();
    // Each of these elements takes a byte or more.
    if (count / kMostInflation > bytes) {
      fail(place_, "a part of it claims " + std::to_string(count) + " elements, but has " +
                       std::to_string(bytes) + " bytes");
    }
    return count;
  }

  const MatioSession& session_;
  std::size_t file_bytes_;
  std::string place_ = "the list of variables";
  ListBudget budget_;
  std::size_t largest_chunk_ = 0;
  MatOutline outline_;
};

}  // namespace

MatOutline check_mat73(const std::filesystem::path& path, std::size_t file_bytes,
                       std::int64_t max_bytes, const MatioSession& session) {
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  session.require(file >= 0, "the HDF5 header",
                  "it does not describe this file of " + std::to_string(file_bytes) + " bytes");
  return Checker(session, file_bytes, max_bytes).check_file(file);
}

}  // namespace matstack::detail::toolkit
