// Reads MATLAB's files through matio.
#include <algorithm>
#include <set>

#include "toolkit/files/formats.h"
#include "toolkit/files/hdf5_structure.h"
#include "toolkit/files/mat4.h"
#include "toolkit/files/mat_structure.h"
#include "toolkit/files/mat_values.h"
#include "toolkit/files/matio_session.h"

namespace matstack::detail::toolkit {
namespace {

std::string place_of(const std::string& name) { return "variable " + quote(name); }

Dims shape_of(const matvar_t& variable, const std::string& name) {
  if (variable.dims == nullptr || variable.rank < 1 || variable.rank > 32) {
    fail(place_of(name), "expected 1 to 32 axes, found " + std::to_string(variable.rank));
  }
  Dims shape;
  for (int axis = 0; axis < variable.rank; ++axis) {
    shape.push_back(static_cast<std::int64_t>(variable.dims[axis]));
  }
  return shape;
}

/// A variable, or something within one.
struct Node {
  /// As MATLAB would write it: x, s.x, s(2).x or c{3}.
  std::string name;
  matvar_t* variable;
  const char* outermost_name;
  /// Only for a sparse matrix of version 4.
  const Mat4Variable* table = nullptr;
};

class Reader {
 public:
  Reader(const std::filesystem::path& path, std::int64_t max_bytes)
      : mapped_(path), format_(mat_format(mapped_.bytes())) {
    if (format_ == MatFormat::hdf5) {
      outline_ = check_mat73(path, mapped_.bytes().size(), max_bytes, session_);
    } else if (format_ == MatFormat::v5) {
      outline_ = check_mat5(mapped_.bytes(), max_bytes);
    } else {
      version_4_ = check_mat4(mapped_.bytes(), max_bytes);
      outline_.variables = version_4_.size();
    }
    file_.reset(Mat_Open(path.c_str(), MAT_ACC_RDONLY));
    session_.require(file_ != nullptr, at_byte(0), "matio cannot open the file");
    while (MatVariable variable{Mat_VarReadNextInfo(file_.get())}) {
      variables_.push_back(std::move(variable));
    }
    require_each_hdf5_variable();
    // The others have been checked, and matio's complaints are about classes that it does not know.
    if (format_ != MatFormat::hdf5) session_.forget_errors();
    session_.require(variables_.size() >= outline_.variables,
                     "variable number " + std::to_string(variables_.size() + 1),
                     "matio cannot read it");
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      matvar_t& variable = *variables_[i];
      // One without a name holds MATLAB's own records of objects.
      if (variable.name == nullptr || *variable.name == '\0') continue;
      const bool is_table = i < version_4_.size() && version_4_[i].is_sparse;
      collect({variable.name, &variable, variable.name, is_table ? &version_4_[i] : nullptr});
    }
  }

  [[nodiscard]] std::vector<VariableInfo> describe() const {
    std::vector<VariableInfo> arrays;
    for (const Node& node : nodes_) {
      if (const Mat4Variable* const table = node.table) {
        arrays.push_back({.name = node.name,
                          .dtype = table->is_complex ? DType::complex128 : DType::float64,
                          .shape = table->shape,
                          .is_sparse = true});
      } else if (const auto dtype = result_dtype(*node.variable)) {
        arrays.push_back({.name = node.name,
                          .dtype = *dtype,
                          .shape = shape_of(*node.variable, node.name),
                          .is_sparse = node.variable->class_type == MAT_C_SPARSE});
      }
    }
    return arrays;
  }

  Stored read(const ReadOptions& options) {
    const Node& node = choose(options.variable);
    const std::string place = place_of(node.name);
    if (node.table != nullptr) return read_mat4_sparse(*node.table, options, place);
    matvar_t& variable = *node.variable;
    const Dims shape = shape_of(variable, node.name);
    const DType dtype = *result_dtype(variable);
    const bool is_sparse = variable.class_type == MAT_C_SPARSE;
    if (is_sparse && shape.size() != 2) fail(place, "a sparse matrix must have 2 axes");
    if (!is_sparse) require_within_limit(shape, size_of(dtype), options, place);
    if (format_ == MatFormat::v5) {
      outline_ = check_mat5(mapped_.bytes(), options.max_bytes, node.outermost_name);
    }
    if (is_sparse) {
      require_within_limit({shape[1]}, kMatOffsetBytes, options, place + ", the columns' offsets");
      require_within_limit({outline_.sparse_entries[node.name]}, entry_bytes(dtype), options,
                           place);
    }
    session_.require(Mat_VarReadDataAll(file_.get(), &variable) == 0, place,
                     "matio cannot read it");
    if (is_sparse) return sparse_entries(variable, shape, dtype, options, place);
    return dense_array(variable, shape, dtype, options.context, place);
  }

 private:
  void require_each_hdf5_variable() const {
    std::set<std::string> listed;
    for (const MatVariable& variable : variables_) {
      if (variable->name != nullptr) listed.insert(variable->name);
    }
    for (const auto& [name, kind] : outline_.classes) {
      if (name.find_first_of(".({") == std::string::npos && !listed.contains(name)) {
        fail(place_of(name), "matio cannot read past this " + quote(kind) +
                                 " in version 7.3: save the file without it, or with -v7");
      }
    }
  }

  void collect(const Node& node) {
    if (const auto stated = outline_.classes.find(node.name); stated != outline_.classes.end()) {
      restore_class(*node.variable, stated->second);
    }
    nodes_.push_back(node);
    const matvar_t& variable = *node.variable;
    const bool is_struct = variable.class_type == MAT_C_STRUCT;
    if ((!is_struct && variable.class_type != MAT_C_CELL) || variable.data == nullptr) return;
    const std::size_t fields = is_struct ? Mat_VarGetNumberOfFields(node.variable) : 1;
    const auto* const children = static_cast<matvar_t* const*>(variable.data);
    const std::size_t count = fields == 0 ? 0 : variable.nbytes / sizeof(void*);
    for (std::size_t i = 0; i < count; ++i) {
      if (children[i] == nullptr) continue;
      const std::string name =
          is_struct ? name_of_field(node.name, i / fields, count / fields,
                                    Mat_VarGetStructFieldnames(&variable)[i % fields])
                    : name_of_cell(node.name, i);
      collect({name, children[i], node.outermost_name});
    }
  }

  [[nodiscard]] const Node& choose(const std::string& wanted) const {
    const std::vector<VariableInfo> arrays = describe();
    const std::string& name = wanted.empty() && arrays.size() == 1 ? arrays[0].name : wanted;
    const auto node = std::ranges::find(nodes_, name, &Node::name);
    if (node != nodes_.end() && result_dtype(*node->variable)) return *node;

    constexpr std::size_t kMostListed = 30;
    std::string choices = arrays.empty() ? "the file has no numeric array" : "the file has";
    for (std::size_t i = 0; i < std::min(arrays.size(), kMostListed); ++i) {
      choices += (i == 0 ? " " : ", ") + quote(arrays[i].name);
    }
    if (arrays.size() > kMostListed) {
      choices += " and " + std::to_string(arrays.size() - kMostListed) + " more";
    }
    if (name.empty()) fail("no variable was named", choices);
    fail(place_of(name),
         (node == nodes_.end() ? "not found; " : "not a numeric array; ") + choices);
  }

  MappedFile mapped_;
  MatFormat format_;
  MatioSession session_;
  MatOutline outline_;
  std::vector<Mat4Variable> version_4_;
  MatFile file_;
  std::vector<MatVariable> variables_;
  std::vector<Node> nodes_;
};

}  // namespace

std::vector<VariableInfo> describe_mat(const std::filesystem::path& path, std::int64_t max_bytes) {
  return Reader(path, max_bytes).describe();
}

Stored read_mat(const std::filesystem::path& path, const ReadOptions& options) {
  return Reader(path, options.max_bytes).read(options);
}

}  // namespace matstack::detail::toolkit
