#include "toolkit/files/hdf5_structure.h"

#include <hdf5.h>

#include <algorithm>
#include <vector>

#include "toolkit/files/mat_structure.h"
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

class Checker {
 public:
  Checker(const MatioSession& session, std::size_t file_bytes)
      : session_(session), file_bytes_(file_bytes) {}

  MatClasses check_file(hid_t file) {
    const std::vector<std::string> names = members_of(file);
    require_no_error();
    for (const std::string& name : names) {
      // These hold what cells refer to, and MATLAB's own records of objects.
      if (name == "#refs#" || name == "#subsystem#") continue;
      place_ = "variable " + quote(name);
      check(Handle(H5Oopen(file, name.c_str(), H5P_DEFAULT)), name, 0);
      if (classes_[name].empty()) {
        fail(place_, "expected the attribute MATLAB_class, as a string of fixed length");
      }
    }
    return classes_;
  }

 private:
  void require_no_error() const { session_.require(true, place_, "HDF5 cannot read it"); }

  void check(hid_t object, const std::string& name, int depth) {
    require_no_error();
    require_shallow(depth, place_);
    classes_[name] = class_of(object);
    if (H5Iget_type(object) == H5I_GROUP) {
      const bool is_sparse = H5Aexists(object, "MATLAB_sparse") > 0;
      for (const std::string& member : members_of(object)) {
        const Handle child(H5Oopen(object, member.c_str(), H5P_DEFAULT));
        if (is_sparse) {
          stored_count(child);
        } else {
          check(child, std::string(name).append(".").append(member), depth + 1);
        }
      }
    } else if (H5Tget_class(Handle(H5Dget_type(object))) == H5T_REFERENCE) {
      std::vector<hobj_ref_t> cells(stored_count(object));
      H5Dread(object, H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells.data());
      for (const hobj_ref_t& cell : cells) {
        check(Handle(H5Rdereference2(object, H5P_DEFAULT, H5R_OBJECT, &cell)), "#cell#", depth + 1);
      }
    }
    require_no_error();
  }

  /// A dataset's count of elements. HDF5 would make up those that were never written.
  std::size_t stored_count(hid_t dataset) const {
    // Deflate shrinks by at most 1032 to 1, and each of these elements takes a byte or more.
    constexpr hsize_t kMostPerByte = 1032;
    const auto count =
        static_cast<hsize_t>(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
    const hsize_t bytes = std::min<hsize_t>(H5Dget_storage_size(dataset), file_bytes_);
    require_no_error();
    if (count / kMostPerByte > bytes) {
      fail(place_, "a part of it claims " + std::to_string(count) + " elements, but has " +
                       std::to_string(bytes) + " bytes");
    }
    return count;
  }

  const MatioSession& session_;
  std::size_t file_bytes_;
  std::string place_ = "the list of variables";
  MatClasses classes_;
};

}  // namespace

MatClasses check_mat73(const std::filesystem::path& path, std::size_t file_bytes,
                       const MatioSession& session) {
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  session.require(file >= 0, "the HDF5 header",
                  "it does not describe this file of " + std::to_string(file_bytes) + " bytes");
  return Checker(session, file_bytes).check_file(file);
}

}  // namespace matstack::detail::toolkit
