// Compiles only if python/src/dlpack_abi.h agrees with PyTorch's copy of DLPack's header.
#include <ATen/dlpack.h>

#include "dlpack_abi.h"
#include "same.h"

using namespace matstack::python;

SAME_FIELD(DlpackTensor, data, DLTensor, data);
SAME_FIELD(DlpackTensor, device_kind, DLTensor, device.device_type);
SAME_FIELD(DlpackTensor, device_index, DLTensor, device.device_id);
SAME_FIELD(DlpackTensor, rank, DLTensor, ndim);
SAME_FIELD(DlpackTensor, type_code, DLTensor, dtype.code);
SAME_FIELD(DlpackTensor, type_bits, DLTensor, dtype.bits);
SAME_FIELD(DlpackTensor, type_lanes, DLTensor, dtype.lanes);
SAME_FIELD(DlpackTensor, shape, DLTensor, shape);
SAME_FIELD(DlpackTensor, strides, DLTensor, strides);
SAME_FIELD(DlpackTensor, byte_offset, DLTensor, byte_offset);
static_assert(sizeof(DlpackTensor) == sizeof(DLTensor));
SAME_FIELD(DlpackTable, major_version, DLPackExchangeAPI, header.version.major);
SAME_FIELD(DlpackTable, describe, DLPackExchangeAPI, dltensor_from_py_object_no_sync);

SAME_VALUE(1, DLPACK_MAJOR_VERSION);
SAME_VALUE(kDlpackCpu, kDLCPU);
SAME_VALUE(kDlpackCuda, kDLCUDA);
SAME_VALUE(kDlpackInteger, kDLInt);
SAME_VALUE(kDlpackReal, kDLFloat);
SAME_VALUE(kDlpackComplex, kDLComplex);
