// Reads MATLAB's files through matio.
#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "core/dtype.h"
#include "matstack/toolkit/making.h"
#include "toolkit/files/encoding.h"
#include "toolkit/files/formats.h"
#include "toolkit/files/hdf5_structure.h"
#include "toolkit/files/mat_structure.h"
#include "toolkit/files/matio_session.h"

namespace matstack::detail::toolkit {
namespace {

struct NumericClass {
  std::string_view name;
  matio_classes kind;
  matio_types type;
  Encoding encoding;
};

constexpr std::array<NumericClass, 11> kNumericClasses{{
    {"double", MAT_C_DOUBLE, MAT_T_DOUBLE, Encoding::float64},
    {"single", MAT_C_SINGLE, MAT_T_SINGLE, Encoding::float32},
    {"int8", MAT_C_INT8, MAT_T_INT8, Encoding::int8},
    {"uint8", MAT_C_UINT8, MAT_T_UINT8, Encoding::uint8},
    {"int16", MAT_C_INT16, MAT_T_INT16, Encoding::int16},
    {"uint16", MAT_C_UINT16, MAT_T_UINT16, Encoding::uint16},
    {"int32", MAT_C_INT32, MAT_T_INT32, Encoding::int32},
    {"uint32", MAT_C_UINT32, MAT_T_UINT32, Encoding::uint32},
    {"int64", MAT_C_INT64, MAT_T_INT64, Encoding::int64},
    {"uint64", MAT_C_UINT64, MAT_T_UINT64, Encoding::uint64},
    {"logical", MAT_C_UINT8, MAT_T_UINT8, Encoding::uint8},
}};

/// Null if there is none.
template <class Key>
const NumericClass* numeric_class(Key NumericClass::*member, Key key) {
  const auto* const found = std::ranges::find(kNumericClasses, key, member);
  return found != kNumericClasses.end() ? found : nullptr;
}

/// Nothing for what is not an array of numbers.
std::optional<DType> result_dtype(const matvar_t& variable) {
  const matio_classes kind =
      variable.class_type == MAT_C_SPARSE ? MAT_C_DOUBLE : variable.class_type;
  const NumericClass* const numeric = numeric_class(&NumericClass::kind, kind);
  if (numeric == nullptr) return std::nullopt;
  const DType dtype = decoded_dtype(numeric->encoding);
  if (variable.isComplex != 0) return complex_dtype(dtype);
  return variable.isLogical != 0 ? DType::boolean : dtype;
}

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
};

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path)
      : mapped_(path), is_hdf5_(is_hdf5_mat(mapped_.bytes())) {
    const std::size_t expected = is_hdf5_ ? 0 : check_mat5(mapped_.bytes());
    if (is_hdf5_) classes_ = check_mat73(path, mapped_.bytes().size(), session_);
    file_.reset(Mat_Open(path.c_str(), MAT_ACC_RDONLY));
    session_.require(file_ != nullptr, at_byte(0), "matio cannot open the file");
    while (MatVariable variable{Mat_VarReadNextInfo(file_.get())}) {
      variables_.push_back(std::move(variable));
    }
    require_each_hdf5_variable();
    // Version 5 has been checked, and matio's complaints are about classes that it does not know.
    if (!is_hdf5_) session_.forget_errors();
    session_.require(variables_.size() >= expected,
                     "variable number " + std::to_string(variables_.size() + 1),
                     "matio cannot read it");
    for (const MatVariable& variable : variables_) {
      // One without a name holds MATLAB's own records of objects.
      if (variable->name != nullptr && *variable->name != '\0') {
        collect({variable->name, variable.get(), variable->name});
      }
    }
  }

  [[nodiscard]] std::vector<VariableInfo> describe() const {
    std::vector<VariableInfo> arrays;
    for (const Node& node : nodes_) {
      if (const auto dtype = result_dtype(*node.variable)) {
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
    matvar_t& variable = *node.variable;
    const Dims shape = shape_of(variable, node.name);
    const DType dtype = *result_dtype(variable);
    const bool is_sparse = variable.class_type == MAT_C_SPARSE;
    if (is_sparse && shape.size() != 2) fail(place, "a sparse matrix must have 2 axes");
    if (!is_sparse) require_within_limit(shape, size_of(dtype), options, place);
    if (!is_hdf5_) check_mat5(mapped_.bytes(), node.outermost_name);
    session_.require(Mat_VarReadDataAll(file_.get(), &variable) == 0, place,
                     "matio cannot read it");
    if (is_sparse) return sparse_entries(variable, shape, dtype, options, place);

    const std::int64_t count = checked_count(shape, place);
    if (count > 0 && variable.nbytes / count < Mat_SizeOf(variable.data_type)) {
      fail(place, "there are too few values for shape " + to_string(shape));
    }
    const Tensor values = decoded(variable, variable.data, count, dtype, options.context, place);
    return Tensor(with_axes_reversed(View(values.raw_data(), dtype, reversed(shape))),
                  Device::cpu(), options.context);
  }

 private:
  void require_each_hdf5_variable() const {
    std::set<std::string> listed;
    for (const MatVariable& variable : variables_) {
      if (variable->name != nullptr) listed.insert(variable->name);
    }
    for (const auto& [name, kind] : classes_) {
      if (name.find_first_of(".#") == std::string::npos && !listed.contains(name)) {
        fail(place_of(name), "matio cannot read past this " + quote(kind) +
                                 " in version 7.3: save the file without it, or with -v7");
      }
    }
  }

  void restore_class(const Node& node) const {
    matvar_t& variable = *node.variable;
    const auto stated = classes_.find(node.name);
    if (variable.data_type != MAT_T_UNKNOWN || stated == classes_.end()) return;
    if (const auto* const numeric =
            numeric_class<std::string_view>(&NumericClass::name, stated->second)) {
      if (variable.class_type == MAT_C_EMPTY) variable.class_type = numeric->kind;
      variable.data_type = numeric->type;
      variable.isLogical = numeric->name == "logical" ? MAT_F_LOGICAL : 0;
    }
  }

  void collect(const Node& node) {
    restore_class(node);
    nodes_.push_back(node);
    const matvar_t& variable = *node.variable;
    const bool is_struct = variable.class_type == MAT_C_STRUCT;
    if ((!is_struct && variable.class_type != MAT_C_CELL) || variable.data == nullptr) return;
    const std::size_t fields = is_struct ? Mat_VarGetNumberOfFields(node.variable) : 1;
    const auto* const children = static_cast<matvar_t* const*>(variable.data);
    const std::size_t count = fields == 0 ? 0 : variable.nbytes / sizeof(void*);
    for (std::size_t i = 0; i < count; ++i) {
      if (children[i] == nullptr) continue;
      const std::string index = std::to_string(i / fields + 1);
      std::string name = node.name;
      if (is_struct) {
        if (count > fields) name += "(" + index + ")";
        name += std::string(".") + Mat_VarGetStructFieldnames(&variable)[i % fields];
      } else {
        name += "{" + index + "}";
      }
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

  /// `count` values from matio's buffer, or its pair of buffers if the variable is complex.
  static Tensor decoded(const matvar_t& variable, const void* data, std::int64_t count, DType dtype,
                        const Context& context, const std::string& place) {
    Tensor values(dtype, {count}, Device::cpu(), context);
    if (count == 0) return values;
    const NumericClass* const numeric = numeric_class(&NumericClass::type, variable.data_type);
    if (numeric == nullptr) fail(place, "the values are not numbers");
    const Encoding encoding = numeric->encoding;
    const int parts = parts_of(dtype);
    for (int part = 0; part < parts; ++part) {
      const void* from = data;
      if (parts == 2 && data != nullptr) {
        const auto& split = *static_cast<const mat_complex_split_t*>(data);
        from = part == 0 ? split.Re : split.Im;
      }
      if (from == nullptr) fail(place, "the values are missing");
      void* const to = static_cast<char*>(values.raw_data()) + part * scalar_size(dtype);
      if (decoded_dtype(encoding) == real_dtype(dtype)) {
        decode(encoding, std::endian::native, from, count, to, parts, place);
      } else {
        const Tensor stored(decoded_dtype(encoding), {count});
        decode(encoding, std::endian::native, from, count, stored.raw_data(), 1, place);
        copy(cast(stored, real_dtype(dtype), {.context = context}),
             MutableView(to, real_dtype(dtype), {count}, Dims{parts}), context);
      }
    }
    return values;
  }

  static Entries sparse_entries(const matvar_t& variable, const Dims& shape, DType dtype,
                                const ReadOptions& options, const std::string& place) {
    const auto* const sparse = static_cast<const mat_sparse_t*>(variable.data);
    if (sparse == nullptr || sparse->jc == nullptr || shape[0] < 0 || shape[1] < 0 ||
        sparse->njc != shape[1] + 1) {
      fail(place, "the column offsets do not match shape " + to_string(shape));
    }
    const auto* const offsets = sparse->jc;
    const std::int64_t count = offsets[shape[1]];
    if (offsets[0] != 0 || !std::is_sorted(offsets, offsets + sparse->njc) ||
        count > std::min(sparse->nir, sparse->ndata) || (count > 0 && sparse->ir == nullptr)) {
      fail(place, "the column offsets do not ascend from 0 to the count of entries");
    }
    require_within_limit({count}, entry_bytes(dtype), options, place);
    Entries entries{
        .shape = shape,
        .rows = {sparse->ir, sparse->ir + count},
        .cols = std::vector<std::int64_t>(count),
        .values = decoded(variable, sparse->data, count, dtype, options.context, place)};
    for (std::int64_t col = 0; col < shape[1]; ++col) {
      for (std::int64_t entry = offsets[col]; entry < offsets[col + 1]; ++entry) {
        if (entries.rows[entry] >= shape[0]) {
          fail(place, "entry " + to_string(Dims{entries.rows[entry] + 1, col + 1}) +
                          " is outside shape " + to_string(shape));
        }
        entries.cols[entry] = col;
      }
    }
    return entries;
  }

  MappedFile mapped_;
  bool is_hdf5_;
  MatioSession session_;
  MatClasses classes_;
  MatFile file_;
  std::vector<MatVariable> variables_;
  std::vector<Node> nodes_;
};

}  // namespace

std::vector<VariableInfo> describe_mat(const std::filesystem::path& path) {
  return Reader(path).describe();
}

Stored read_mat(const std::filesystem::path& path, const ReadOptions& options) {
  return Reader(path).read(options);
}

}  // namespace matstack::detail::toolkit
