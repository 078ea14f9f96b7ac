#include "dlpack.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/dtype.h"
#include "dlpack_abi.h"

namespace matstack::python {
namespace {

/// Codes and bits, in the order of DType.
constexpr std::array<std::pair<int, int>, 5> kTypes{{{kDlpackReal, 32},
                                                     {kDlpackReal, 64},
                                                     {kDlpackComplex, 64},
                                                     {kDlpackComplex, 128},
                                                     {kDlpackInteger, 32}}};

}  // namespace

const DlpackTable* find_dlpack_table(nb::handle type) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* table = static_cast<const DlpackTable*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  return table->major_version == 1 && table->describe != nullptr ? table : nullptr;
}

std::optional<Handle> borrow_dlpack(const DlpackTable& table, nb::handle object) {
  // Filled in place, because an Array is slow to copy.
  std::optional<Handle> handle;
  DlpackTensor tensor{};
  if (table.describe(object.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return handle;
  }
  const auto* type =
      std::ranges::find(kTypes, std::pair<int, int>(tensor.type_code, tensor.type_bits));
  if (tensor.data == nullptr ||
      (tensor.device_kind != kDlpackCpu && tensor.device_kind != kDlpackCuda) ||
      type == kTypes.end() || tensor.type_lanes != 1 || tensor.rank > kMaxAxes) {
    return handle;
  }
  handle.emplace().owner = nb::borrow(object);
  Array& array = handle->array;
  array.data = tensor.data + tensor.byte_offset;
  array.dtype = static_cast<DType>(type - kTypes.begin());
  array.device =
      tensor.device_kind == kDlpackCuda ? Device::cuda(tensor.device_index) : Device::cpu();
  const int parts = detail::parts_of(array.dtype);
  array.imag_offset = parts - 1;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    array.shape.push_back(tensor.shape[axis]);
    array.strides.push_back(tensor.strides[axis] * parts);
  }
  return handle;
}

}  // namespace matstack::python
