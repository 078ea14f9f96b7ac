// The part that we use of the binary layout that DLPack fixes for its major version 1. Declaring it
// here keeps DLPack out of the build. tests/python/test_foreign_layouts.py holds it to the header.
#pragma once

#include <cstdint>

namespace matstack::python {

constexpr std::int32_t kDlpackCpu = 1, kDlpackCuda = 2;
constexpr int kDlpackInteger = 0, kDlpackReal = 2, kDlpackComplex = 5;

struct DlpackTensor {
  char* data;
  std::int32_t device_kind, device_index;
  std::int32_t rank;
  std::uint8_t type_code, type_bits;
  std::uint16_t type_lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t byte_offset;
};

struct DlpackTable {
  std::uint32_t major_version, minor_version;
  const void* older_table;
  void (*owning_functions[3])();
  int (*describe)(void* object, DlpackTensor* description);
};

}  // namespace matstack::python
